"""One prompt's run, and all that a hook or a driver may do in it."""

import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from omni.context import History
from omni.core.commands import Answer
from omni.core.events import Event, ModelUsage, Note, Question
from omni.core.messages import Usage
from omni.core.provider import Provider, Reply, Request
from omni.engine.hooks import Driver, Hook
from omni.engine.model import ask_model

if TYPE_CHECKING:
    from omni.engine.executor import Executor


class Engine(Struct, kw_only=True):
    """The parts that a conversation's turns share."""

    provider: Provider
    driver: Driver
    executor: "Executor"
    hooks: Sequence[Hook]
    history: History
    sink: Callable[[Event], None]
    ask_user: Callable[[Question], Awaitable[Answer | None]]
    steering: deque[str]  # typed during a turn, and not yet seen by the model


class Turn:
    def __init__(self, engine: Engine, prompt: str) -> None:
        self.engine, self.prompt = engine, prompt
        self.history = engine.history
        self.steps = 0
        self.usage = Usage()
        self.answer = ""
        self.refusal = ""  # why the turn is blocked, if an approval was refused
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def emit(self, event: Event) -> None:
        if isinstance(event, ModelUsage):
            self.usage += event.usage
        self.history.apply(event)
        self.engine.sink(event)

    def note(self, text: str) -> None:
        """Tells the model something at the end of the prompt, where it costs the server's cache nothing."""
        self.emit(Note(text))

    async def ask_model(self, request: Request) -> Reply:
        return await ask_model(self.engine.provider, request, self.emit)

    async def ask_user(self, question: Question) -> Answer | None:
        """`None` when nobody is there to ask."""
        return await self.engine.ask_user(question)
