"""Composes the widgets, and routes events to them and commands from them."""

import asyncio
import os
import signal
import time
from typing import TYPE_CHECKING, get_args

from textual.app import App, ComposeResult
from textual.worker import WorkerFailed

from omni.core import events as ev
from omni.core.commands import Interrupt, SetMode, Submit
from omni.core.errors import NoModelError, OmniError
from omni.surfaces.tui.activity import Activity
from omni.surfaces.tui.children import ChildView
from omni.surfaces.tui.composer import Composer
from omni.surfaces.tui.conversation import Conversation
from omni.surfaces.tui.entries import Prompt, Welcome
from omni.surfaces.tui.link import Link
from omni.surfaces.tui.plans import TaskPanel
from omni.surfaces.tui.queued import Queued
from omni.surfaces.tui.status import StatusLine
from omni.surfaces.tui.themes import THEMES, theme_name
from omni.surfaces.tui.transcript import Transcript
from omni.surfaces.tui.typed_ahead import typed_ahead
from omni.surfaces.wording import LONG_TURN_SECONDS

if TYPE_CHECKING:
    from omni.session.session import Session

QUIT_SECONDS = 2
_PICKED = {"/model": "model", "/models": "model", "/sessions": "sessions", "/rewind": "rewind", "/theme": "theme"}


class OmniApp(App[None], inherit_bindings=False):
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

    def __init__(self, link: Link) -> None:
        # With ANSI colours, NO_COLOR leaves the terminal's own; otherwise Textual would paint in greys.
        super().__init__(ansi_color=True if os.environ.get("NO_COLOR") else None)
        for theme in THEMES.values():
            self.register_theme(theme)
        self.link, self._ui = link, link.setup.settings.ui
        self.theme = theme_name(self._ui.theme)
        self.fault: BaseException | None = None
        self._busy = self._editing = False
        self._typed_ahead = ""
        self._leaves_on = 0  # a signal that came while the editor had the terminal
        self._quit_offered = self._last_key = 0.0
        self._activity, self._queued, self._status = Activity(), Queued(), StatusLine()
        self.transcript = Transcript(Conversation(show_thinking=self._ui.show_thinking), self._activity.show_place)
        self.transcript.add(Welcome(link.setup.paths.project))
        self.composer = Composer(link, self.submit, self.act)
        self._widgets = (self.transcript, TaskPanel(), self._activity, self._queued, self.composer, self._status)
        self._childs_transcript: Transcript | None = None  # while it is on the screen

    def compose(self) -> ComposeResult:
        yield from self._widgets

    def on_load(self) -> None:
        """The last moment before Textual takes the terminal."""
        self._typed_ahead = "" if self.is_headless else typed_ahead()

    def on_mount(self) -> None:
        if self._typed_ahead:
            self.composer.type_in(self._typed_ahead)

    def on_ready(self) -> None:
        # Textual makes the loop's tasks start eagerly. The session must run as it does under any other surface.
        asyncio.get_running_loop().set_task_factory(None)
        self.run_worker(self._route_events())

    async def _opened(self) -> "Session":
        while True:
            try:
                return await self.link.open()
            except NoModelError as error:
                from omni.surfaces.tui.first_run import FirstRun

                if not (setup := await self.push_screen_wait(FirstRun(self.link.setup, str(error)))):
                    raise
                self.link.setup = setup

    async def _route_events(self) -> None:
        session = await self._opened()
        self._status.find_sandbox(session)
        async for event in session.events():
            if isinstance(event, ev.Rewound):
                self.composer.give_back(self.transcript.conversation.prompt_of(event.turn))
            for widget in self._widgets:
                widget.take(event)
            for command in self._queued.due_after(event):
                self.transcript.add(Prompt(command))
            match event:
                case ev.SessionStart():
                    self.transcript.replay(session.transcript, Welcome(session.setup.paths.project))
                    self._status.replay(session.transcript)
                case ev.ThemeChosen():
                    self.theme = theme_name(event.name)
                case ev.ChildEvent() if self._childs_transcript:
                    self._childs_transcript.lay_out_soon()
                case ev.Question():
                    if self._childs_transcript:
                        self.screen.dismiss()
                    self._alert(event.title)
                case ev.TurnEnd():
                    self._alert(event.reason or event.answer or event.status)
                case ev.SessionIdle():
                    self._busy = False
                    if unsent := self._queued.unsent():
                        self.composer.give_back(unsent)
                case ev.SessionQuit():
                    self.exit()

    def submit(self, text: str) -> None:
        if picker := _PICKED.get(text.strip().lower()):
            return self.action_pick(picker)
        if text.strip().lower() == "/help":
            return self.act("help")
        if self.link.is_command(text):
            if not self._queued.hold(text, runs_during_a_turn=self.link.runs_during_a_turn(text)):
                self.transcript.add(Prompt(text))
        elif self._busy or not self.link.opened:
            self._queued.add(text)
        self.transcript.follow()
        self._busy, self._last_key = True, time.monotonic()
        return self.link.send(Submit(text))

    def copy(self, text: str) -> None:
        from omni.surfaces.tui.outside import copied

        async def copy() -> None:
            self._activity.hint(await copied(self, text))

        self.run_worker(copy())

    def open_child(self, child: ChildView) -> None:
        from omni.surfaces.tui.child_screen import ChildScreen

        def closed(_: None) -> None:
            self._childs_transcript = None
            self.composer.ignore_keys_briefly()

        try:
            if not child.conversation.entries and (session := self.link.opened):  # it worked in an earlier run
                child.conversation.replay(session.child_transcript(child.start.child))
        except OmniError as error:
            return self.transcript.take(ev.Notice(str(error), "warning"))
        screen = ChildScreen(child)
        self._childs_transcript = screen.transcript
        self.push_screen(screen, closed)
        return None

    def leave_on(self, number: int) -> None:
        if not self._editing:
            self.exit(None, 128 + number)
        elif number != signal.SIGINT:  # that one was meant for the editor
            self._leaves_on = number

    def act(self, action: str) -> None:
        """At once, and not through the app's queue, which the next key could overtake."""
        name, _, argument = action.partition(" ")
        getattr(self, f"action_{name}")(*[argument] * bool(argument))

    def _alert(self, text: str) -> None:
        last = max(self._last_key, self.composer.prompt.last_key_at)
        if self._ui.notify and not self._editing and time.monotonic() - last > LONG_TURN_SECONDS:
            from omni.surfaces.tui.outside import alert

            alert(self, text)

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print a traceback with every local variable, and some of those hold keys."""
        self.fault = self.fault or (error.error if isinstance(error, WorkerFailed) else error)
        super()._handle_exception(error)
        self._exit_renderables.clear()

    def action_pick(self, name: str) -> None:
        from omni.surfaces.tui.pickers import PICKERS

        self.composer.pick(PICKERS[name](self))

    def action_help(self) -> None:
        from omni.surfaces.tui.help import Help

        commands = [(f"/{one.name}", one.summary) for one in self.link.opened.commands] if self.link.opened else []
        self.push_screen(Help(commands), lambda _: self.composer.ignore_keys_briefly())

    def action_edit(self) -> None:
        from omni.surfaces.tui.outside import edited

        async def edit() -> None:
            try:
                self.composer.prompt.set_text(await edited(self, self.composer.prompt.whole_text))
            except OmniError as error:
                self.transcript.take(ev.Notice(str(error), "warning"))
            self._editing = False
            self.composer.ignore_keys_briefly()
            if self._leaves_on:
                self.composer.write("")  # into the history
                self.call_later(self.leave_on, self._leaves_on)

        if not self._editing:
            self._editing = True
            self.run_worker(edit())

    def action_interrupt(self) -> None:
        self._queued.interrupt()
        self.link.send(Interrupt())

    def action_cancel(self) -> None:
        if time.monotonic() - self._quit_offered < QUIT_SECONDS and not self.composer.prompt.text:
            return self.exit()
        if self._busy and time.monotonic() - self._quit_offered >= QUIT_SECONDS:
            self.action_interrupt()
        else:
            self.composer.write("")
        self._quit_offered = time.monotonic()
        return self._activity.hint("ctrl+c again quits", QUIT_SECONDS)

    def action_leave(self) -> None:
        if not self._busy:
            self.exit()

    def action_next_mode(self) -> None:
        if session := self.link.opened:
            modes = get_args(ev.Mode)
            session.send(SetMode(modes[(modes.index(session.state.mode) + 1) % len(modes)]))

    def action_toggle_details(self) -> None:
        self.transcript.toggle_details()

    def action_follow(self) -> None:
        self.transcript.follow()

    def action_page(self, direction: str) -> None:
        question = self.composer.question
        view = question.scroller if question.display and question.scroller.max_scroll_y else self.transcript
        lines = max(view.size.height - 1, 1)
        view.scroll_relative(y=lines if direction == "down" else -lines, animate=False, immediate=True)

    def on_text_selected(self) -> None:
        if text := self.screen.get_selected_text():
            self.copy(text)
