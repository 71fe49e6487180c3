"""The open conversations. Each runs whether or not anybody is watching."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from omni.core import events as ev
from omni.core.commands import Answer, Command, RunProtocol, Submit
from omni.core.errors import UsageError
from omni.session.queries import conversation_id
from omni.session.session import Session
from omni.session.setup import Setup, load_setup
from omni.surfaces.server.backlog import Backlog

MAX_CONVERSATIONS = 128
IDLE_SECONDS = 1800  # with no client and no work, until a saved conversation is closed
UNUSED_SECONDS = 60  # the same for one in which nothing was said
_NOT_REPLAYED = (ev.SessionStart, ev.Question, ev.Answered)


class Room:
    def __init__(self, session: Session, answer_seconds: float) -> None:
        self.session, self.backlog = session, Backlog()
        self.is_busy, self.is_asking = True, False
        self._answer_seconds = answer_seconds
        self._clients, self._last_used = 0, time.monotonic()
        self._timer: asyncio.TimerHandle | None = None
        self.is_leaving = False
        self.running = asyncio.create_task(self._run())
        self.running.add_done_callback(lambda _: self.backlog.end())  # even if closing fails
        session.send(Submit(""))  # its SessionIdle ends the opening events

    @property
    def unused_for(self) -> float:
        return 0 if self._clients or self.is_busy else time.monotonic() - self._last_used

    @contextmanager
    def watched(self) -> Iterator[None]:
        self._clients += 1
        try:
            yield
        finally:
            self._clients, self._last_used = self._clients - 1, time.monotonic()

    def send(self, command: Command) -> None:
        if not self.is_leaving:
            self.is_busy |= isinstance(command, Submit | RunProtocol)
            self.session.send(command)

    async def close(self) -> None:
        if not self.is_leaving:
            self.is_leaving = True
            self.session.emit(ev.SessionQuit())
        await asyncio.wait([self.running])

    async def _run(self) -> None:
        try:
            async for event in self.session.events():
                self._take(event)
                if isinstance(event, ev.SessionQuit):
                    break
        finally:
            self.is_leaving = True
            self._stop_timer()
            await self.session.close()

    def _take(self, event: ev.Event) -> None:
        if isinstance(event, ev.SessionStart):
            self.backlog.forget()
        self.backlog.add(event)
        match event:
            case ev.SessionStart():
                for earlier in self.session.transcript:
                    if not isinstance(earlier, _NOT_REPLAYED):
                        self.backlog.add(earlier)
            case ev.Question():
                refusal = Answer(event.id, "n", "" if event.takes_text else "nobody answered in time")
                self._timer = asyncio.get_running_loop().call_later(self._answer_seconds, self.session.send, refusal)
                self.is_asking = True
            case ev.Answered():
                self._stop_timer()
            case ev.TurnStart():
                self.is_busy = True
            case ev.SessionIdle():
                self.is_busy, self._last_used = False, time.monotonic()

    def _stop_timer(self) -> None:
        self.is_asking = False
        if self._timer:
            self._timer.cancel()


class Rooms:
    def __init__(self, setup: Setup, answer_seconds: float) -> None:
        self.setup, self._answer_seconds = setup, answer_seconds
        self._rooms: set[Room] = set()
        self._openings: dict[object, asyncio.Task[Room]] = {}  # by conversation, so that two tabs share one
        self._promised = 0  # places, to those openings that have found one

    def find(self, session: str) -> Room | None:
        return next((room for room in self._rooms if room.session.id == session), None)

    def __iter__(self) -> Iterator[Room]:
        return iter(self._rooms)

    async def enter(self, session: str) -> Room:
        """A new conversation, if `session` is empty. Raises `OmniError` or `OSError`."""
        if session and not self.find(session):
            session = conversation_id(self.setup, session)
        while room := self.find(session):
            if not room.is_leaving:
                return room
            await room.close()  # it holds the trace's lock until then
        key = session or object()
        if key not in self._openings:
            self._openings[key] = opening = asyncio.create_task(self._open(session))
            opening.add_done_callback(lambda _: self._openings.pop(key))
        return await asyncio.shield(self._openings[key])

    async def sweep(self) -> None:
        """Runs for ever."""
        while True:
            await asyncio.sleep(UNUSED_SECONDS)
            for room in list(self._rooms):
                if room.unused_for > IDLE_SECONDS or (room.unused_for > UNUSED_SECONDS and room.session.is_empty):
                    await room.close()

    async def close(self) -> None:
        await asyncio.gather(*self._openings.values(), return_exceptions=True)
        await asyncio.gather(*(room.close() for room in list(self._rooms)))

    async def _open(self, session: str) -> Room:
        while len(self._rooms) + self._promised >= MAX_CONVERSATIONS:
            oldest = max(self._rooms, key=lambda room: room.unused_for, default=None)
            if not (oldest and oldest.unused_for):
                raise UsageError(f"{MAX_CONVERSATIONS} conversations are in use. Close one, or wait for one to end.")
            await oldest.close()
            self._rooms.discard(oldest)
        # Read anew, so that a change to the config, an agent or the trust reaches the next conversation.
        setup = load_setup(replace(self.setup.options, resume=session or None), self.setup.paths.project)
        self._promised += 1
        try:
            room = Room(await Session.open(setup, attended=True), self._answer_seconds)
        finally:
            self._promised -= 1
        self._rooms.add(room)
        room.running.add_done_callback(lambda _: self._rooms.discard(room))
        return room
