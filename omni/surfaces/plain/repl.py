"""`omni --plain`: each line is a prompt, a slash command or a `!` command."""

import asyncio
import signal
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial

from omni import __version__
from omni.core import events as ev
from omni.core.commands import Answer, Command, Interrupt, Submit
from omni.core.lines import is_command
from omni.core.system import ending_signals, on_signal
from omni.core.text import one_line, printable
from omni.session.session import Session
from omni.session.slash import takes_lines
from omni.surfaces import wording
from omni.surfaces.plain import EXIT_CODES
from omni.surfaces.plain.answers import answer_from, how_to_answer
from omni.surfaces.plain.editor import Editor
from omni.surfaces.plain.lines import PipedLines
from omni.surfaces.plain.repl_printer import ReplPrinter
from omni.surfaces.plain.terminal import Terminal


class _Repl(ABC):
    """Prints the events, while one reader at a time has the input."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._printer = ReplPrinter(show_thinking=session.setup.settings.ui.show_thinking)
        self._reading: asyncio.Task[None] | None = None
        self._failure: Exception | None = None
        self._leaving = False
        self._code = 0

    async def run(self) -> int:
        on_signal(signal.SIGINT, self._on_ctrl_c)
        for number in ending_signals():
            on_signal(number, self._leave)
        self._session.send(Submit(""))  # its SessionIdle comes after the opening notices
        try:
            async for event in self._session.events():
                self._show(event)
                if isinstance(event, ev.SessionQuit) or (self._leaving and isinstance(event, ev.SessionIdle)):
                    break
                self._react(event)
        finally:
            self._leaving = True
            if self._reading:
                self._reading.cancel()
                await asyncio.wait([self._reading])
        if self._failure:
            raise self._failure
        return self._code

    def _show(self, event: ev.Event) -> None:
        self._printer.show(event)

    @abstractmethod
    def _react(self, event: ev.Event) -> None: ...

    def _on_ctrl_c(self) -> None:
        self._leave()

    def _leave(self) -> None:
        self._leaving, self._code = True, EXIT_CODES["interrupted"]
        if self._reading:
            self._reading.cancel()
        self._session.send(Interrupt())
        self._session.send(Submit(""))  # for a SessionIdle, even if nothing was running

    def _read_with(self, reader: Callable[[], Awaitable[None]]) -> None:
        """Readers tidy up without awaiting, so the last one has let go before this one starts."""

        async def read() -> None:
            try:
                await reader()
            except Exception as error:  # or Omni would wait for ever, with nobody reading
                self._failure = error
                self._leave()

        if self._reading:
            self._reading.cancel()
        if not self._leaving:
            self._reading = asyncio.create_task(read())


class _PipedRepl(_Repl):
    """Reads only when the session is idle, so a line never steers or answers."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._lines = PipedLines()

    def _react(self, event: ev.Event) -> None:
        match event:
            case ev.SessionIdle():
                self._read_with(self._read_line)
            case ev.TurnEnd():
                self._code = self._code or EXIT_CODES[event.status]  # a script learns of its first failure

    async def _read_line(self) -> None:
        line = await self._lines.read()
        self._session.send(Submit("/quit" if line is None else line))


class _TerminalRepl(_Repl):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._terminal = Terminal()
        self._editor = Editor(session, self._terminal)
        self._at_prompt = False
        self._busy_since = time.monotonic()

    def _greet(self) -> None:
        state = self._session.state
        self._printer.tell(f"omni {__version__} · {state.model} · {state.mode} mode · /help lists the commands")

    async def run(self) -> int:
        self._greet()
        try:
            self._terminal.mark_pastes(True)
            return await super().run()
        finally:
            self._terminal.restore_modes()
            self._terminal.mark_pastes(False)

    def _show(self, event: ev.Event) -> None:
        if self._at_prompt and isinstance(event, ev.Notice):  # such as an MCP server's, which comes at any time
            self._terminal.write("\n")
        super()._show(event)

    def _react(self, event: ev.Event) -> None:
        match event:
            case ev.SessionIdle():
                self._at_prompt = True
                self._read_with(self._read_prompt)
            case ev.Question():
                self._at_prompt = False
                self._ring_if_long()
                self._read_with(partial(self._read_answer, event))
            case ev.TurnStart() | ev.Answered():
                self._read_with(self._read_steering)
            case ev.TurnEnd() if event.status != "interrupted":
                self._ring_if_long()

    def _ring_if_long(self) -> None:
        is_long = time.monotonic() - self._busy_since >= wording.LONG_TURN_SECONDS
        if is_long and self._session.setup.settings.ui.notify:
            self._terminal.ring()

    def _on_ctrl_c(self) -> None:
        self._terminal.drop_typed()
        if self._at_prompt:
            self._terminal.write("\n(/quit or Ctrl-D leaves)\n")
            self._read_with(self._read_prompt)
        else:
            self._session.send(Interrupt())

    async def _read_prompt(self) -> None:
        message = await self._editor.read()
        self._at_prompt, self._busy_since = False, time.monotonic()
        if message is None:
            self._quit()
        else:
            self._submit(message)
            await self._read_steering()

    async def _read_steering(self) -> None:
        self._at_prompt = False
        while (message := await self._terminal.read()) is not None:
            self._queue(message)
        self._quit()

    async def _read_answer(self, question: ev.Question) -> None:
        await self._queue_typed_ahead()
        if question.takes_text:
            self._printer.tell(how_to_answer(question))
        self._terminal.write("? ")
        while (line := await self._terminal.read()) is not None:
            if self._names_a_command(line):
                self._queue(line)
            elif answer := answer_from(line, question):
                self._session.send(answer)
                return
            else:
                self._printer.tell(how_to_answer(question))
            self._terminal.write("? ")
        self._terminal.write("\n")
        self._session.send(Answer(question.id, "n"))

    async def _queue_typed_ahead(self) -> None:
        """A line begun before a question is a message to its end: the "y" that finishes "read" is no approval."""
        terminal, draft = self._terminal, self._terminal.draft
        while True:
            terminal.collect_typed()
            while (message := draft.take_message()) is not None:
                self._queue(message)
            if not (draft.text or draft.is_mid_paste):
                return
            self._printer.tell("First finish the message that you were typing. Enter queues it, and Ctrl-D drops it.")
            terminal.write(f"> {printable(draft.text)}")
            if (message := await terminal.read()) is None:
                draft.clear()
                terminal.write("\n")
            else:
                self._queue(message)

    def _names_a_command(self, line: str) -> bool:
        """Only a known one, since /tmp may well be an answer."""
        is_known = is_command(line) and line.split()[0][1:].lower() in self._session.command_table
        return is_known or takes_lines(self._session, line)

    def _queue(self, message: str) -> None:
        if message.strip():
            self._printer.tell(f"Queued: {one_line(message, 80)}")
            self._submit(message)

    def _submit(self, message: str) -> None:
        self._session.typed.add(message)
        self._session.send(Submit(message))

    def _quit(self) -> None:
        self._terminal.write("\n")
        self._session.send(Interrupt())  # or /quit would wait behind a ! command
        self._session.send(Submit("/quit"))


class _Errand(_TerminalRepl):
    """One job, with a person at hand to answer its questions."""

    def __init__(self, session: Session, job: Command) -> None:
        super().__init__(session)
        self._job: Command | None = job

    def _greet(self) -> None:
        """There is no prompt to introduce."""

    def _react(self, event: ev.Event) -> None:
        if isinstance(event, ev.TurnEnd):
            self._code = EXIT_CODES[event.status]
        if isinstance(event, ev.SessionIdle):
            self._session.send(self._job or Submit("/quit"))
            self._job = None
        else:
            super()._react(event)


async def run_errand(session: Session, job: Command) -> int:
    return await _Errand(session, job).run()


async def run_repl(session: Session) -> int:
    is_terminal = sys.stdin and sys.stdin.isatty()
    return await (_TerminalRepl if is_terminal else _PipedRepl)(session).run()
