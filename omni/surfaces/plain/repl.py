"""`omni --plain`: each line is a prompt or a slash command."""

import asyncio
import signal
import sys

from omni import __version__
from omni.core import events as ev
from omni.core.commands import Answer, Interrupt, Submit
from omni.core.text import printable
from omni.session.session import Session
from omni.surfaces.plain import EXIT_CODES
from omni.surfaces.plain.lines import Lines
from omni.surfaces.plain.printer import Printer


class _Repl:
    def __init__(self, session: Session) -> None:
        self._session, self._lines, self._printer = session, Lines(), Printer(sys.stdout)
        self._reading: asyncio.Task[None] | None = None
        self._at_prompt = self._leaving = False
        self._code = 0

    async def run(self) -> int:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGINT, self._interrupt, not self._lines.is_terminal)
        for number in (signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, self._interrupt, True)
        if self._lines.is_terminal:
            state = self._session.state
            greeting = f"omni {__version__} · {state.model} · {state.mode} mode · /help lists the commands"
            print(printable(greeting), file=sys.stderr)
        self._session.send(Submit(""))  # its SessionIdle comes after the opening notices
        async for event in self._session.events():
            self._printer.show(event)
            if isinstance(event, ev.SessionQuit) or (self._leaving and isinstance(event, ev.SessionIdle)):
                break
            self._react(event)
        return self._code

    def _react(self, event: ev.Event) -> None:
        match event:
            case ev.SessionIdle():
                self._at_prompt = True
                self._reading = asyncio.create_task(self._read_prompt())
            case ev.Question():
                self._reading = asyncio.create_task(self._read_answer(event))
            case ev.Answered() if self._reading:
                self._reading.cancel()
            case ev.TurnEnd() if not self._lines.is_terminal:
                self._code = self._code or EXIT_CODES[event.status]  # a script learns of its first failure

    def _interrupt(self, leave: bool) -> None:
        if leave:
            self._leaving, self._code = True, EXIT_CODES["interrupted"]
        if not self._at_prompt:
            self._session.send(Interrupt())
        elif leave:
            self._session.send(Submit(""))
        else:
            print("\n(/quit or Ctrl-D leaves)\n> ", end="", file=sys.stderr, flush=True)

    async def _read_prompt(self) -> None:
        line = await self._lines.read("> ")
        self._at_prompt = False
        self._session.send(Submit("/quit" if line is None else line))

    async def _read_answer(self, question: ev.Question) -> None:
        keys = {"yes": "y", "no": "n"} | {choice.key: choice.key for choice in question.choices}
        self._lines.discard_typed()
        while (line := await self._lines.read("? ")) is not None:
            word, _, reason = line.strip().partition(" ")
            key = keys.get(word.lower().rstrip(",:"))
            if key and (key == "n" or not reason):  # "a moment, please" approves nothing
                self._session.send(Answer(question.id, key, reason))
                return
            print("Type one of the letters. After n you may add a reason for the model.", file=sys.stderr)
        self._session.send(Answer(question.id, "n"))


async def run_repl(session: Session) -> int:
    return await _Repl(session).run()
