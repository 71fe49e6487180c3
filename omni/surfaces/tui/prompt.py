"""Where the user types. It always has the focus, so keys are dealt with in the order that they came."""

import re
import time
from collections.abc import Callable

from textual import events
from textual.timer import Timer
from textual.widgets import TextArea

from omni.core.lines import is_shell
from omni.core.text import count, printable

PASTE_GAP_SECONDS = 0.02  # keys that come closer together than this were not typed
FOLDED_LINES, FOLDED_CHARACTERS = 30, 3000  # a paste with more of either is shown as a mark
PLACEHOLDER = "Ask for a change, or ? for help"
_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")  # the last two only where the terminal reports them
_PASTED = {"enter": "\n", "tab": "\t"}
_MARK = re.compile(r"\[paste \d+: [\d,]+ \w+\]")


class PromptInput(TextArea):
    DEFAULT_CSS = """
    PromptInput, PromptInput:focus {
        height: auto;
        max-height: 35vh;
        padding: 0 1;
        border: round $rule;
        background: $background;
        scrollbar-size-vertical: 1;
        & .text-area--placeholder { color: $muted; }
    }
    PromptInput:nocolor .text-area--cursor { text-style: reverse; }
    """

    def __init__(self, claim: Callable[[events.Key], bool]) -> None:
        """`claim` sees each key that is not part of a paste's white space, and says whether it used it."""
        super().__init__(placeholder=PLACEHOLDER, highlight_cursor_line=False)
        self.cursor_blink = False  # a blink would wake an idle app
        self._claim = claim
        self._last_text_at = self.last_key_at = 0.0
        self._held: tuple[events.Key, Timer] | None = None
        self._pastes: dict[str, str] = {}  # by mark

    @property
    def whole_text(self) -> str:
        return self.unfolded(self.text)

    @property
    def before_cursor(self) -> str:
        return self.get_text_range((0, 0), self.cursor_location)

    def is_at_edge(self, *, top: bool) -> bool:
        """Whether the cursor is in the first row, or in the last, as they are wrapped."""
        at_edge = self.navigator.is_first_wrapped_line if top else self.navigator.is_last_wrapped_line
        return at_edge(self.cursor_location)

    def replace_span(self, start: int, end: int, text: str) -> None:
        """The cursor, which is at or past the end, keeps its place in the text."""
        lines = [self.text[:offset].split("\n") for offset in (start, end)]
        first, last = ((len(before) - 1, len(before[-1])) for before in lines)
        self.replace(text, first, last, maintain_selection_offset=self.cursor_location != last)

    def set_text(self, text: str) -> None:
        self.clear()  # unlike assigning to `text`, this can be undone
        self.insert(printable(text))

    def folded(self, text: str, *, after: str = "") -> str:
        """A mark that stands for the text, if that is long. No part of a shell command is ever hidden."""
        lines = text.rstrip("\n").count("\n") + 1
        if (lines <= FOLDED_LINES and len(text) <= FOLDED_CHARACTERS) or is_shell((after + text).lstrip()):
            return text
        size = count(lines, "line") if lines > 1 else count(len(text), "character")
        known = (mark for mark, pasted in self._pastes.items() if pasted == text)
        mark = next(known, f"[paste {len(self._pastes) + 1}: {size}]")
        self._pastes[mark] = text
        return mark

    def unfolded(self, text: str) -> str:
        return _MARK.sub(lambda mark: self._pastes.get(mark[0], mark[0]), text)

    def paste(self, text: str) -> None:
        text = printable(text.replace("\r\n", "\n").replace("\r", "\n"))
        self._type(self.folded(text, after=self.before_cursor))

    def action_delete_left(self) -> None:
        """A mark goes whole, since part of one would stand for nothing."""
        row, column = self.cursor_location
        mark = next(filter(self.document[row][:column].endswith, self._pastes), "")
        if mark and self.selection.is_empty:
            self.delete((row, column - len(mark)), (row, column))
        else:
            super().action_delete_left()

    def on_key(self, event: events.Key) -> None:
        self.last_key_at = time.monotonic()
        is_text = event.is_printable or event.key in _PASTED
        in_paste = is_text and event.time - self._last_text_at < PASTE_GAP_SECONDS  # where pastes are not marked
        self._release(as_text=in_paste)
        if is_text:
            self._last_text_at = event.time
        if in_paste and event.key in _PASTED:
            self._type(_PASTED[event.key])
        elif event.key in _NEW_LINE_KEYS:
            self._type("\n")
        elif event.key == "enter" or (event.key == "question_mark" and not self.text):
            self._held = event, self.set_timer(PASTE_GAP_SECONDS, self._release)  # a paste may begin with it
        elif not self._claim(event):
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        self._release()
        self._claim(events.Key("paste", None))
        self.paste(event.text)

    def _release(self, *, as_text: bool = False) -> None:
        if self._held:
            (key, timer), self._held = self._held, None
            timer.stop()
            if as_text or not self._claim(key):
                self._type(_PASTED.get(key.key, "?"))

    def _type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)
