"""A subagent's whole transcript, live while it works."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen

from omni.surfaces.tui.children import ChildView
from omni.surfaces.tui.rows import styled
from omni.surfaces.tui.transcript import Transcript


class ChildScreen(ModalScreen[None]):
    DEFAULT_CSS = """
    ChildScreen {
        background: $background;
        & > Vertical { border: round $accent; border-title-color: $accent; border-subtitle-color: $muted; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+t,ctrl+c,q", "dismiss"),
        Binding("ctrl+o", "details"),
        Binding("up", "scroll(-1, 0)"),
        Binding("down", "scroll(1, 0)"),
        Binding("pageup", "scroll(0, -1)"),
        Binding("pagedown", "scroll(0, 1)"),
    ]

    def __init__(self, child: ChildView) -> None:
        super().__init__()
        self._child, self.transcript = child, Transcript(child.conversation, lambda is_following: None)

    def compose(self) -> ComposeResult:
        frame = Vertical(self.transcript)
        frame.border_title, frame.border_subtitle = styled(self._child.start.agent), "ctrl+o details · esc goes back"
        yield frame

    def action_details(self) -> None:
        self.transcript.toggle_details()

    def action_scroll(self, lines: int, pages: int) -> None:
        self.transcript.scroll_relative(
            y=lines + pages * (self.transcript.size.height - 1), animate=False, immediate=True
        )
