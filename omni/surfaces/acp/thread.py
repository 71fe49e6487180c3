"""One session, as a thread in the editor."""

import asyncio
import logging
import re
from contextlib import suppress

from acp import RequestError, schema
from acp.core import AgentSideConnection

from omni.core import events as ev
from omni.core.commands import Answer, Interrupt, Submit
from omni.session.session import Session
from omni.surfaces.acp import asking, commands, errors, modes
from omni.surfaces.acp.calls import Calls
from omni.surfaces.acp.narrator import Narrator
from omni.surfaces.acp.outbox import Outbox
from omni.surfaces.acp.stored import replayed

_OUT_OF_STEPS = re.compile(r"Reached the limit of [\d,]+ step")


class Thread:
    def __init__(self, session: Session, editor: AgentSideConnection, *, has_forms: bool) -> None:
        self.session, self.project = session, session.setup.paths.project
        self._editor, self._has_forms = editor, has_forms
        self._outbox = Outbox(editor, session.id)
        self._calls = Calls(self.project, self._outbox.put)
        self._narrator = Narrator(self._calls, self._outbox.put, session.state.window)
        self._mode = session.state.mode
        self._one_at_a_time, self._idle = asyncio.Lock(), asyncio.Event()
        self._idle.set()
        self._cancellations = 0
        self._end: ev.TurnEnd | None = None
        self._notices: list[ev.Notice] = []  # wait for a prompt, since some editors show no text outside one
        self._asking: asyncio.Task[None] | None = None
        self._closing: asyncio.Task[None] | None = None
        self._listening = asyncio.create_task(self._listen())
        commands.withdraw_unfit(session)

    def announce_commands(self) -> None:
        self._outbox.put(commands.available(self.session))

    async def replay(self) -> None:
        for event in replayed(self.session):
            self._narrator.retell(event)
        self._calls.abandon()
        self._narrator.take(self.session.state)
        self.announce_commands()
        await self._outbox.sent()

    async def prompt(self, submit: Submit) -> schema.StopReason:
        """A prompt that comes during another waits for it, and is cancelled with it."""
        cancellations = self._cancellations
        async with self._one_at_a_time:
            await self._idle.wait()
            if self._closing or cancellations != self._cancellations:
                return "cancelled"
            self._begin(submit)
            try:
                await self._idle.wait()
            except asyncio.CancelledError:  # the editor withdrew the request
                self.session.send(Interrupt())
                raise
            await self._outbox.sent()
            return "cancelled" if cancellations != self._cancellations else _stop_reason(self._end)

    def cancel(self) -> None:
        self._cancellations += 1
        self.session.send(Interrupt())

    async def close(self) -> None:
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        self.cancel()
        await self._idle.wait()
        await self.session.close()
        self._listening.cancel()

    def _begin(self, submit: Submit) -> None:
        self._end = None
        self._narrator.hear_prompt()
        while self._notices:
            self._narrator.take(self._notices.pop(0))
        if why := commands.why_unfit(submit):
            self._narrator.remark(why)
        else:
            self._idle.clear()
            self.session.send(submit)

    async def _listen(self) -> None:
        async for event in self.session.events():
            try:
                self._take(event)
            except Exception:  # a fault in showing one event must not leave the prompt unanswered
                logging.exception("Omni could not show an event. Please report this.")

    def _take(self, event: ev.Event) -> None:
        match event:
            case ev.Notice() if self._idle.is_set():
                self._notices.append(event)
                return
            case ev.SessionState() if event.mode != self._mode:
                self._mode = event.mode
                self._outbox.put(schema.CurrentModeUpdate(current_mode_id=event.mode))
                self._outbox.put(schema.ConfigOptionUpdate(config_options=[modes.as_option(event.mode)]))
            case ev.Question():
                self._asking = asyncio.create_task(self._ask(event))
            case ev.Answered() if self._asking:
                self._asking.cancel()
            case ev.TurnEnd():
                self._end = event
            case ev.SessionIdle():
                self._idle.set()
        self._narrator.take(event)

    async def _ask(self, question: ev.Question) -> None:
        """Anything but a clear answer is a no."""
        answer = Answer(question.id, asking.NO)
        try:
            with suppress(RequestError, ConnectionError, ValueError):
                answer = await self._answer_to(question) or answer
        finally:
            self.session.send(answer)

    async def _answer_to(self, question: ev.Question) -> Answer | None:
        if question.takes_text and self._has_forms:
            await self._outbox.sent()
            return await asking.by_form(self._editor, self.session.id, question)
        if len(question.choices) == 1:
            self._narrator.remark(f"{question.title}\n\nThis editor cannot take a written answer during a turn.")
            return None
        call = self._calls.put_question(question)
        await self._outbox.sent()
        return await asking.by_options(self._editor, self.session.id, question, call)


def _stop_reason(end: ev.TurnEnd | None) -> schema.StopReason:
    """Never `refusal`, which tells the editor that the prompt has been dropped from the conversation."""
    match end:
        case ev.TurnEnd(status="error"):
            raise errors.failed(end.reason)
        case ev.TurnEnd(status="interrupted"):
            return "cancelled"
        case ev.TurnEnd(status="unfinished") if _OUT_OF_STEPS.match(end.reason):
            return "max_turn_requests"
    return "end_turn"
