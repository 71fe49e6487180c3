"""A conversation, for a program."""

import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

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
        self._sent = self._finished = 0

    @property
    def id(self) -> str:
        """For `open(resume=...)`, `omni --resume` and `omni trace`."""
        return self._session.id

    async def send(self, text: str, *, images: Sequence[Image] = (), command: bool = False) -> AsyncIterator[ev.Event]:
        """Sends a prompt, and yields the events until it has been dealt with.

        A `Question` that is not answered before the next event is taken is refused. If you leave the loop early, the
        turn is interrupted by the next `send`, or when the conversation closes. With `command`, the text may be a
        slash command such as `/undo`, or a `!` command, which runs with no approval.
        """
        await self._settle()
        self._sent = mine = self._sent + 1
        self._session.send(Submit(text, literal=not command, images=tuple(images)))
        async for event in self._session.events():
            if isinstance(event, ev.SessionIdle):
                self._finished = mine
                return
            self._asked = event if isinstance(event, ev.Question) else None
            yield event
            if self._sent != mine:
                return
            if self._asked:
                self.answer(self._asked, "n")

    async def run(self, prompt: str, *, approve: Callable[[ev.Question], bool] | None = None) -> ev.TurnEnd:
        """Sends a prompt, and returns how its turn ended. Each approval goes to `approve`, or else is refused."""
        if not prompt.strip():
            raise UsageError("The prompt is empty. Say what is to be done.")
        end = ev.TurnEnd("interrupted", "Interrupted.")
        async for event in self.send(prompt):
            if isinstance(event, ev.Question) and event.call and approve and approve(event):
                self.answer(event, "y")
            end = event if isinstance(event, ev.TurnEnd) else end
        return end

    def answer(self, question: ev.Question, choice: str, text: str = "") -> None:
        """`choice` is the key of one of its choices, such as "y". With "n", `text` is the reason or the answer."""
        if choice not in (keys := [one.key for one in question.choices]):
            raise UsageError(f"{choice!r} is not a choice of this question. Use one of: {', '.join(keys)}.")
        self._asked = None
        self._session.send(Answer(question.id, choice, text))

    def interrupt(self) -> None:
        """Stops the running turn. Its `TurnEnd` still comes."""
        self._session.send(Interrupt())

    def set_mode(self, mode: ev.Mode) -> None:
        """Takes effect at once, even in the middle of a turn."""
        self._session.send(SetMode(_options(mode=mode).mode or mode))

    async def _settle(self) -> None:
        if self._finished != self._sent:
            self.interrupt()
            async for event in self._session.events():
                if isinstance(event, ev.SessionIdle):
                    break
            self._finished = self._sent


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

    if not Path(project).is_dir():
        raise ConfigError(f"{project} is not a folder. Give the project's folder.")
    options = _options(
        model=model,
        base_url=base_url,
        mode=mode,
        strategy=strategy,
        check=check,
        allow=allow,
        max_steps=max_steps,
        max_time=max_time,
        max_cost=max_cost,
        resume=resume,
        trust_project=trust_project,
    )
    session = await Session.open(load_setup(options, Path(project), plugins), attended=True)
    try:
        yield Conversation(session)
    finally:
        await session.close()


def _options(**given: object) -> Options:
    try:
        return msgspec.convert(given, Options)
    except msgspec.ValidationError as error:
        raise UsageError(f"{error}. Correct that argument.") from None
