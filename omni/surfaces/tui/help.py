"""The help screen."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from omni.surfaces.tui.keys import SHORTCUTS, TYPING, key_name
from omni.surfaces.tui.rows import styled


class Help(ModalScreen[None]):
    DEFAULT_CSS = """
    Help {
        background: $background;
        & > VerticalScroll {
            padding: 0 1;
            border: round $rule;
            border-title-color: $primary;
            border-subtitle-color: $muted;
            scrollbar-size-vertical: 1;
        }
    }
    """
    AUTO_FOCUS = "VerticalScroll"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,f1,q,enter,ctrl+c,question_mark", "dismiss")]

    def __init__(self, commands: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self._commands = commands

    def compose(self) -> ComposeResult:
        keys = [(key_name(one.key), one.help) for one in SHORTCUTS]
        parts = [
            *_section("Typing", TYPING, 11),
            *_section("Keys", keys, 11),
            *_section("Commands", self._commands, 16),
        ]
        page = VerticalScroll(Static(Content("\n").join(parts[1:]), markup=False))
        page.border_title, page.border_subtitle = "Help", "↑↓ scroll · esc closes"
        yield page


def _section(title: str, rows: Sequence[tuple[str, str]], width: int) -> list[Content]:
    lines = [styled(f"{name:<{width - 2}}  ", "$secondary") + styled(text) for name, text in rows]
    return [Content(""), styled(title, "bold $primary"), *lines]
