"""Where the user types. It always has the focus, so keys are dealt with in the order that they came."""

import time
from collections.abc import Callable

from textual import events
from textual.widgets import TextArea

from omni.core.text import printable

PASTE_GAP_SECONDS = 0.02  # keys that come closer together than this were not typed
PLACEHOLDER = "Ask for a change, or ? for help"
_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")  # the last two only where the terminal reports them
_PASTED = {"enter": "\n", "tab": "\t"}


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

    @property
    def before_cursor(self) -> str:
        return self.get_text_range((0, 0), self.cursor_location)

    def is_at_edge(self, *, top: bool) -> bool:
        """Whether the cursor is in the first row, or in the last, as they are wrapped."""
        at_edge = self.navigator.is_first_wrapped_line if top else self.navigator.is_last_wrapped_line
        return at_edge(self.cursor_location)

    def replace_before_cursor(self, start: int, text: str) -> None:
        kept = self.before_cursor[:start].split("\n")
        self.replace(text, (len(kept) - 1, len(kept[-1])), self.cursor_location, maintain_selection_offset=False)

    def set_text(self, text: str) -> None:
        self.clear()  # unlike assigning to `text`, this can be undone
        self.insert(printable(text))

    def on_key(self, event: events.Key) -> None:
        self.last_key_at = time.monotonic()
        in_paste = event.time - self._last_text_at < PASTE_GAP_SECONDS  # from a terminal that does not mark them
        if event.is_printable or event.key in _PASTED:
            self._last_text_at = event.time
        if in_paste and event.key in _PASTED:
            self._type(_PASTED[event.key])
        elif event.key in _NEW_LINE_KEYS:
            self._type("\n")
        elif not self._claim(event):
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        self._type(printable(event.text.replace("\r\n", "\n").replace("\r", "\n")))

    def _type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)
