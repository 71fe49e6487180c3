"""The screen is drawn before the session is loaded. Whatever the user sends meanwhile waits here."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from omni.core.commands import Command
from omni.core.lines import is_command
from omni.session.setup import Setup

if TYPE_CHECKING:
    from omni.session.session import Session


class Link:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.session: asyncio.Future[Session] = asyncio.get_running_loop().create_future()
        self._unsent: list[Command] = []

    @property
    def opened(self) -> "Session | None":
        return self.session.result() if self.session.done() else None

    async def ready(self) -> "Session":
        return await asyncio.shield(self.session)

    async def open(self) -> "Session":
        """Raises `OmniError` if it cannot start, and may then be tried again."""
        module = await asyncio.to_thread(import_module, "omni.session.session")  # keys are drawn meanwhile
        session: Session = await module.Session.open(self.setup, attended=True)
        self.session.set_result(session)
        while self._unsent:
            session.send(self._unsent.pop(0))
        return session

    def is_command(self, text: str) -> bool:
        """Of several lines, only the session can tell."""
        if not (session := self.opened):
            return is_command(text)
        from omni.session.slash import takes_lines

        return is_command(text) or takes_lines(session, text)

    def runs_during_a_turn(self, command: str) -> bool:
        if not (session := self.opened):
            return True
        from omni.session.slash import runs_during_a_turn

        return runs_during_a_turn(session, command)

    def send(self, command: Command) -> None:
        if session := self.opened:
            session.send(command)
        else:
            self._unsent.append(command)
