"""Composes the widgets, and routes events to them and commands from them."""

import asyncio
import os
from functools import partial
from pathlib import Path
from typing import ClassVar, get_args

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.timer import Timer

from omni.core import events as ev
from omni.core.commands import Interrupt, Submit
from omni.core.lines import is_command
from omni.session.session import Session
from omni.surfaces.tui.completions import slash_completions
from omni.surfaces.tui.composer import Composer
from omni.surfaces.tui.entries import Prompt, Welcome
from omni.surfaces.tui.status import Activity, Queued, StatusLine
from omni.surfaces.tui.themes import THEMES
from omni.surfaces.tui.transcript import Transcript

QUIT_SECONDS = 2


class OmniApp(App[None]):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "PromptInput"
    CSS = """
    Screen { overflow: hidden; }
    Transcript, PromptInput, VerticalScroll {
        scrollbar-color: $rule;
        scrollbar-color-hover: $muted;
        scrollbar-color-active: $muted;
        scrollbar-background: $background;
        scrollbar-background-hover: $background;
        scrollbar-background-active: $background;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "interrupt", "Interrupt"),
        Binding("ctrl+c", "cancel", "Interrupt or clear; twice, quit", priority=True),
        Binding("shift+tab", "next_mode", "Change the mode", priority=True),
        Binding("ctrl+o", "toggle_details", "Show or fold the details", priority=True),
        Binding("pageup", "page(-1)", "Scroll up", priority=True),
        Binding("pagedown", "page(1)", "Scroll down", priority=True),
    ]

    def __init__(self, session: Session) -> None:
        # With ANSI colours, NO_COLOR leaves the terminal's own; otherwise Textual would paint in greys.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        ui = session.setup.settings.ui
        for theme in THEMES.values():
            self.register_theme(theme)
        self.theme = THEMES.get(ui.theme, THEMES["dark"]).name
        self._session, self._busy = session, False
        self._quit_offer: Timer | None = None
        self._transcript = Transcript(show_thinking=ui.show_thinking)
        self._activity, self._queued, self._status = Activity(), Queued(), StatusLine(session.state)
        self._composer = Composer(partial(slash_completions, session), session.send)

    def compose(self) -> ComposeResult:
        yield from (self._transcript, self._activity, self._queued, self._composer, self._status)

    def on_mount(self) -> None:
        # Textual makes the loop's tasks start eagerly. The session must run as it does under any other surface.
        asyncio.get_running_loop().set_task_factory(None)
        self.run_worker(self._route_events())

    async def _route_events(self) -> None:
        async for event in self._session.events():
            for widget in (self._transcript, self._activity, self._queued, self._composer, self._status):
                widget.take(event)
            match event:
                case ev.SessionStart(resumed=True):
                    self._replay(self._session.transcript)
                case ev.SessionStart():
                    self._replay([])
                    self._transcript.add(Welcome(Path(event.project).name))
                case ev.SessionIdle():
                    self._busy = False
                case ev.SessionQuit():
                    self.exit()

    def _replay(self, earlier: list[ev.Event]) -> None:
        self._transcript.replay(earlier)
        if usage := next((event for event in reversed(earlier) if isinstance(event, ev.ModelUsage)), None):
            self._status.take(usage)

    def on_composer_submitted(self, message: Composer.Submitted) -> None:
        if is_command(message.text):
            self._transcript.add(Prompt(message.text))
        elif self._busy:
            self._queued.add(message.text)
        self._transcript.follow()
        self._busy = True
        self._session.send(Submit(message.text))

    def action_interrupt(self) -> None:
        self._session.send(Interrupt())

    def action_cancel(self) -> None:
        if self._quit_offer:
            self.exit()
            return
        if self._busy:
            self.action_interrupt()
        else:
            self._composer.prompt.clear()
        self._activity.hint("ctrl+c again quits")
        self._quit_offer = self.set_timer(QUIT_SECONDS, self._withdraw_quit_offer)

    def _withdraw_quit_offer(self) -> None:
        self._quit_offer = None
        self._activity.hint("")

    def action_next_mode(self) -> None:
        modes = get_args(ev.Mode)
        self._session.send(Submit(f"/{modes[(modes.index(self._session.state.mode) + 1) % len(modes)]}"))

    def action_toggle_details(self) -> None:
        self._transcript.toggle_details()

    def action_page(self, direction: int) -> None:
        question = self._composer.question
        view = question.scroller if question.display and question.scroller.max_scroll_y else self._transcript
        view.scroll_relative(y=direction * max(view.size.height - 1, 1), animate=False, immediate=True)

    def on_text_selected(self) -> None:
        if text := self.screen.get_selected_text():
            self.copy_to_clipboard(text)
