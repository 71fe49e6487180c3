"""A conversation, for a program."""

import inspect
import os
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import msgspec

from omni.config.options import Options
from omni.core import events as ev
from omni.core.commands import Answer, Interrupt, SetMode, Submit
from omni.core.errors import ConfigError, UsageError
from omni.core.messages import Image
from omni.core.plugins import Plugin
from omni.core.policy import Strategy

if TYPE_CHECKING:
    from omni.session.session import Session


class Conversation:
    """Made by `open`. It does one thing at a time."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._asked: ev.Question | None = None
        self._turn: object = None  # a mark for what was last sent, until it has been dealt with
        self._is_reading = self._is_closed = False

    @property
    def id(self) -> str:
        """For `open(resume=...)`, `omni --resume` and `omni trace`."""
        return self._session.id

    async def send(
        self, text: str, *, images: Sequence[Image] = (), command: bool = False
    ) -> AsyncGenerator[ev.Event, None]:
        """Sends a prompt, and yields the events until it has been dealt with.

        A `Question` that is not answered before the next event is taken is refused. Cancelling, or closing the
        generator, interrupts the turn. With `command`, the text may be a slash command such as `/undo`, or a `!`
        command, which runs with no approval.
        """
        await self._settle()
        self._turn = mine = object()
        self._session.send(Submit(text, literal=not command, images=tuple(images)))
        has_ended = command or not (text.strip() or images)
        try:
            while self._turn is mine and not isinstance(event := await self._next(), ev.SessionIdle):
                self._asked = event if isinstance(event, ev.Question) else None
                has_ended |= isinstance(event, ev.TurnEnd)
                yield event
                if self._asked:
                    self.answer(self._asked, "n")
        finally:
            if self._turn is mine:
                self.interrupt()
        if not has_ended:  # it was interrupted before it began
            yield ev.TurnEnd("interrupted", "Interrupted.")

    async def run(
        self, prompt: str, *, approve: Callable[[ev.Question], bool | Awaitable[bool]] | None = None
    ) -> ev.TurnEnd:
        """Sends a prompt, and returns how its turn ended. An approval is given only if `approve` returns True."""
        ends = []
        async with aclosing(self.send(prompt)) as events:
            async for event in events:
                if isinstance(event, ev.Question) and event.call and approve:
                    said = approve(event)
                    if (await said if inspect.isawaitable(said) else said) is True:
                        self.answer(event, "y")
                ends += [event] if isinstance(event, ev.TurnEnd) else []
        if not ends:
            raise UsageError("The prompt is empty. Say what is to be done.")
        return ends[-1]

    def answer(self, question: ev.Question, choice: str, text: str = "") -> None:
        """`choice` is the key of one of its choices, such as "y". With "n", `text` is the reason or the answer."""
        if choice not in (keys := [one.key for one in question.choices]):
            raise UsageError(f"{choice!r} is not a choice of this question. Use one of: {', '.join(keys)}.")
        if not self._asked or self._asked.id != question.id:
            raise UsageError("That question is closed. Answer each before you take the next event.")
        self._asked = None
        self._session.send(Answer(question.id, choice, text))

    def interrupt(self) -> None:
        """Stops the running turn. Its `TurnEnd` still comes."""
        self._session.send(Interrupt())

    def set_mode(self, mode: ev.Mode) -> None:
        """Takes effect at once, even in the middle of a turn."""
        if mode not in get_args(ev.Mode):
            raise UsageError(f"There is no mode {mode!r}. Use plan, build or auto.")
        self._session.send(SetMode(mode))

    async def _settle(self) -> None:
        if self._is_closed:
            raise UsageError("The conversation is closed. Use it inside its `async with`.")
        if self._is_reading:
            raise UsageError("The conversation is busy. Wait for its turn to end, or open another.")
        self.interrupt()
        while self._turn:
            await self._next()

    async def _next(self) -> ev.Event:
        self._is_reading = True
        try:
            event = await self._session.next_event()
        finally:
            self._is_reading = False
        if isinstance(event, ev.SessionIdle):
            self._turn = self._asked = None
        return event

    async def _close(self) -> None:
        self._is_closed = True
        await self._session.close()


@asynccontextmanager
async def open(
    project: str | os.PathLike[str] = ".",
    *,
    model: str | None = None,
    base_url: str | None = None,
    mode: ev.Mode | None = None,
    strategy: Strategy | None = None,
    check: str | None = None,
    allow: Sequence[str] = (),
    max_steps: int | None = None,
    max_time: float | None = None,
    max_cost: float | None = None,
    resume: str | None = None,
    trust_project: bool = False,
    plugins: Sequence[Plugin] = (),
) -> AsyncIterator[Conversation]:
    """Opens a conversation in a project's folder, for `async with`. Raises `OmniError` if it cannot start.

    Each keyword means what the flag of that name does. The user's config, keys and installed plugins apply as always.
    """
    from omni.session.session import Session
    from omni.session.setup import load_setup

    if not isinstance(plugins, Sequence) or not all(isinstance(one, Plugin) for one in plugins):
        raise UsageError("plugins must be a list of api.Plugin.")
    if not Path(project).is_dir():
        raise ConfigError(f"{project} is not a folder. Give the project's folder.")
    given = {
        "model": model,
        "base_url": base_url,
        "mode": mode,
        "strategy": strategy,
        "check": check,
        "allow": allow,
        "max_steps": max_steps,
        "max_time": max_time,
        "max_cost": max_cost,
        "resume": resume,
        "trust_project": trust_project,
    }
    try:
        options = msgspec.convert(given, Options)
    except msgspec.ValidationError as error:
        raise UsageError(f"{error}. Correct that argument.") from None
    session = await Session.open(load_setup(options, Path(project), plugins), attended=True)
    session.keeps_choices, conversation = False, Conversation(session)
    try:
        yield conversation
    finally:
        await conversation._close()
