"""The scrolling conversation: one widget however long it grows, which draws only the lines in view."""

from bisect import bisect_right

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip
from textual.style import Style

from omni.core import events as ev
from omni.core.text import one_line
from omni.surfaces.tui.conversation import Conversation
from omni.surfaces.tui.entries import Entry, Remark
from omni.surfaces.tui.rows import NOTHING
from omni.surfaces.wording import Line

BATCH_SECONDS = 1 / 30
PAGE_ENTRIES = 80  # this many are laid out, and as many again whenever the reader nears the top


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

    def __init__(self, *, show_thinking: bool) -> None:
        super().__init__()
        self._show_thinking = show_thinking
        self._conversation = Conversation(show_thinking=show_thinking)
        self._lines: list[Content] = []
        self._first = 0  # the first entry that is laid out
        self._starts: list[int] = []  # the line at which each entry from there begins
        self._following = True
        self._layout_due = False

    @property
    def text(self) -> str:
        return "\n".join(line.plain.rstrip() for line in self._lines)

    def take(self, event: ev.Event) -> None:
        self._conversation.take(event)
        if isinstance(event, ev.Rewound):
            self._start_afresh()
        self._lay_out_soon()

    def add(self, entry: Entry) -> None:
        self._conversation.add(entry)
        self._lay_out_soon()

    def replay(self, earlier: list[ev.Event]) -> None:
        self._conversation = Conversation(show_thinking=self._show_thinking)
        for event in earlier:
            self._conversation.take(event)
            if isinstance(event, ev.FilesUndone):  # what the command said at the time is not stored
                self._conversation.add(Remark(_undo_line(event)))
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._first, self._starts, self._lines = 0, [], []
        self.follow()

    def follow(self) -> None:
        self._following = True
        self._lay_out_soon()

    def toggle_details(self) -> None:
        self._conversation.toggle_details()
        self._lay_out()

    def on_resize(self) -> None:
        self._lay_out()

    def on_click(self, event: events.Click) -> None:
        line = self.scroll_offset.y + event.y
        if line < len(self._lines) and not self.text_selection:
            entry = self._conversation.entries[self._entry_at(line)]
            entry.expand(not entry.expanded)
            self._lay_out()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._following = new_value >= self.max_scroll_y
        if self._wants_earlier():
            self._lay_out_soon()

    def render_line(self, y: int) -> Strip:
        number = self.scroll_offset.y + y
        line = self._lines[number] if 0 <= number < len(self._lines) else NOTHING
        if self.text_selection and (span := self.text_selection.get_span(number)):
            selected = Style.from_styles(self.screen.get_component_styles("screen--selection"))
            line = line.stylize(selected, span[0], None if span[1] == -1 else span[1])
        strip = Strip(line.render_segments(self.visual_style))
        return strip.adjust_cell_length(self.size.width, self.rich_style).apply_offsets(0, number)

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        return selection.extract(self.text), "\n"

    def _entry_at(self, line: int) -> int:
        return self._first + max(bisect_right(self._starts, line) - 1, 0)

    def _wants_earlier(self) -> bool:
        return self._first > 0 and not self._following and self.scroll_y < self.size.height

    def _lay_out_soon(self) -> None:
        if not self._layout_due:
            self._layout_due = True
            self.set_timer(BATCH_SECONDS, self._lay_out)

    def _lay_out(self) -> None:
        """Keeps the end in view or, for a reader who has scrolled up, the line at the top."""
        self._layout_due = False
        if not self.size.width:
            return
        following, top = self._following or not self._starts, self._entry_at(self.scroll_offset.y)
        within = 0 if following else self.scroll_offset.y - self._starts[top - self._first]
        self._choose_first(following)
        self._collect_lines(max(self.scrollable_content_region.width - 1, 8))
        self.virtual_size = Size(0, len(self._lines))
        target = self.max_scroll_y if following else self._starts[top - self._first] + within
        self.scroll_to(y=target, animate=False, force=True, immediate=True)
        self._following = following or self.scroll_y >= self.max_scroll_y
        self.refresh()

    def _choose_first(self, following: bool) -> None:
        entries, page = self._conversation.entries, max(PAGE_ENTRIES, 2 * self.size.height)
        if following and not self.text_selection:
            first = max(len(entries) - page, 0)
            for entry in entries[self._first : first]:
                entry.changed()  # frees its lines
            self._first = first
        elif self._wants_earlier():
            self._first = max(self._first - page, 0)

    def _collect_lines(self, width: int) -> None:
        self._lines, self._starts, after_compact = [], [], False
        for entry in self._conversation.entries[self._first :]:
            if lines := entry.lines(width):
                if not (after_compact and entry.compact):
                    self._lines.append(NOTHING)
                after_compact = entry.compact
            self._starts.append(len(self._lines))
            self._lines += lines


def _undo_line(undo: ev.FilesUndone) -> Line:
    names = one_line(", ".join(change.path for change in undo.changes), 120) or "no file"
    return Line(f"{'Redid' if undo.is_redo else 'Undid'} prompt {undo.turn}: {names}")
