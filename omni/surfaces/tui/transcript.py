"""The scrolling conversation: one widget however long it grows, which lays out only the entries near the view."""

import re
import textwrap
import time
from bisect import bisect_right
from collections.abc import Callable

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip
from textual.style import Style

from omni.core import events as ev
from omni.surfaces.tui.conversation import Conversation, Match
from omni.surfaces.tui.entries import Entry
from omni.surfaces.tui.rows import NOTHING

BATCH_SECONDS = 1 / 20
MARGIN_SCREENS = 3  # that are laid out above and below the view


class Transcript(ScrollView, can_focus=False):
    DEFAULT_CSS = """
    Transcript {
        height: 1fr;
        padding-left: 1;
        overflow: hidden scroll;
        background: $background;
        scrollbar-size-vertical: 1;
    }
    """

    def __init__(self, conversation: Conversation, on_place: Callable[[bool], None]) -> None:
        """`on_place` hears whether the view follows the end."""
        super().__init__()
        self.conversation, self._on_place = conversation, on_place
        self._lines: list[Content] = []
        self._laid_out: list[Entry] = []
        self._first = 0  # the position of the first of those in the conversation
        self._starts: list[int] = []  # the line at which each begins
        self._following = True
        self._layout_due = self._is_placing = False
        self._batch_seconds = BATCH_SECONDS
        self._sought: re.Pattern[str] | None = None
        self._strips: dict[int, tuple[Content, Strip]] = {}  # by line, since a stream scrolls far more than it changes

    @property
    def text(self) -> str:
        return "\n".join(line.plain.rstrip() for line in self._lines)

    def take(self, event: ev.Event) -> None:
        self.conversation.take(event)
        if isinstance(event, ev.Rewound):
            self.follow()
        self.lay_out_soon()

    def add(self, entry: Entry) -> None:
        self.conversation.add(entry)
        self.lay_out_soon()

    def replay(self, earlier: list[ev.Event], opening: Entry) -> None:
        self.conversation = self.conversation.emptied()
        self.conversation.add(opening)
        self.conversation.replay(earlier)
        self.follow()

    def follow(self) -> None:
        self._following, self._sought = True, None
        self._lay_out()

    def bookmark(self) -> Callable[[], None]:
        """What brings the view back to where it is now."""
        if self._following or not self._starts:
            return self.follow
        place = self._top()

        def go_back() -> None:
            self._following, self._sought = False, None
            self._place(*place)

        return go_back

    def reveal(self, match: Match, sought: str) -> None:
        """Shows a line that a search found, and marks what was sought until the view follows the end again."""
        entry, self._sought = self.conversation.entries[match.entry], re.compile(re.escape(sought), re.IGNORECASE)
        if not entry.expanded and entry.folds:
            entry.expand(True)
        shown = [number for number, line in enumerate(entry.lines(self._width)) if self._sought.search(line.plain)]
        line = shown[min(match.earlier, len(shown) - 1)] if shown else 0
        self._following = False
        self._place(match.entry, line - self.size.height // 3)

    def toggle_details(self) -> None:
        self.conversation.toggle_details()
        self._lay_out()

    def on_resize(self) -> None:
        self._strips.clear()
        self._lay_out()

    def on_click(self, event: events.Click) -> None:
        line = self.scroll_offset.y + event.y
        if line < len(self._lines) and not self.text_selection:
            entry = self._laid_out[self._at(line)]
            if entry.folds:
                entry.expand(not entry.expanded)
                self._lay_out()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._is_placing:
            self._note_place()
            if not self.size.height <= new_value <= self.max_scroll_y - self.size.height:
                self.lay_out_soon()

    def render_line(self, y: int) -> Strip:
        number = self.scroll_offset.y + y
        line = self._lines[number] if 0 <= number < len(self._lines) else NOTHING
        for found in self._sought.finditer(line.plain) if self._sought else ():
            line = line.stylize(Style(reverse=True), *found.span())
        if self.text_selection and (span := self.text_selection.get_span(number)):
            selected = Style.from_styles(self.screen.get_component_styles("screen--selection"))
            line = line.stylize(selected, span[0], None if span[1] == -1 else span[1])
        drawn = self._strips.pop(number, None)
        if not drawn or drawn[0] is not line:
            strip = Strip(line.render_segments(self.visual_style))
            drawn = line, strip.adjust_cell_length(self.size.width, self.rich_style).apply_offsets(0, number)
        self._strips[number] = drawn
        if len(self._strips) > 2 * self.size.height:
            del self._strips[next(iter(self._strips))]
        return drawn[1]

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        """Without the margin, so that code can be pasted as it is."""
        margin = " " * selection.start.x if selection.start else ""
        return textwrap.dedent(margin + selection.extract(self.text)), "\n"

    @property
    def _width(self) -> int:
        return max(self.scrollable_content_region.width - 1, 8)

    def _at(self, line: int) -> int:
        return max(bisect_right(self._starts, line) - 1, 0)

    def _top(self) -> tuple[int, int]:
        """The entry at the top of the view, and how far into it that is."""
        top = self._at(self.scroll_offset.y)
        return self._first + top, self.scroll_offset.y - self._starts[top]

    def _note_place(self) -> None:
        has_end = self._first + len(self._laid_out) >= len(self.conversation.entries)
        self._following = (has_end or self._following) and self.scroll_y >= self.max_scroll_y
        self._on_place(self._following)

    def lay_out_soon(self) -> None:
        if not self._layout_due and self.is_mounted:
            self._layout_due = True
            self.set_timer(self._batch_seconds, self._lay_out)

    def _lay_out(self) -> None:
        """Keeps the end in view or, for a reader who has scrolled up or is selecting, the line at the top."""
        self._layout_due, started = False, time.monotonic()
        if not self.size.width:
            return
        if self._following or not self._starts:
            self._place(len(self.conversation.entries), 0)
        else:
            self._place(*self._top())
        self._batch_seconds = min(max(BATCH_SECONDS, 4 * (time.monotonic() - started)), 0.5)  # leaves time for keys

    def _place(self, anchor: int, within: int) -> None:
        """Puts this line of this entry at the top. Past the last entry, it shows the end."""
        entries = self.conversation.entries
        anchor, margin = min(anchor, len(entries)), self.size.height * MARGIN_SCREENS
        first = self._reach(range(anchor - 1, -1, -1), margin + self.size.height * (anchor == len(entries)))
        last = self._reach(range(anchor, len(entries)), within + self.size.height + margin)
        if self.text_selection:  # it is held as line numbers, which must go on meaning the same lines
            first = min(self._first, anchor)
        self._collect(first, entries[first : last + 1])
        self._is_placing = True
        self.virtual_size = Size(0, len(self._lines))
        target = self._starts[anchor - first] + within if anchor < len(entries) else self.max_scroll_y
        self.scroll_to(y=target, animate=False, force=True, immediate=True)
        self._is_placing = False
        self._note_place()
        self.refresh()

    def _reach(self, positions: range, lines: int) -> int:
        """The position by which the entries have come to this many lines, or else the last."""
        for position in positions:
            if (lines := lines - len(self.conversation.entries[position].lines(self._width))) <= 0:
                return position
        return positions.stop - positions.step

    def _collect(self, first: int, entries: list[Entry]) -> None:
        for entry in set(self._laid_out).difference(entries):
            entry.changed()  # frees its lines
        self._first, self._laid_out = first, entries
        self._lines, self._starts, after_compact = [], [], False
        for entry in entries:
            if lines := entry.lines(self._width):
                if not (after_compact and entry.compact):
                    self._lines.append(NOTHING)
                after_compact = entry.compact
            self._starts.append(len(self._lines))
            self._lines += lines
