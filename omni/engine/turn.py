"""One prompt's run, and all that a hook or a driver may do in it."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from omni.context import History
from omni.core.changes import FileChange, net_changes
from omni.core.checks import Failure
from omni.core.commands import Answer
from omni.core.errors import UsageError
from omni.core.events import (
    CheckResult,
    Event,
    FilesChanged,
    ModelAside,
    ModelUsage,
    Note,
    Question,
    ToolResult,
    ToolStart,
    TurnSteer,
)
from omni.core.messages import Json, ToolCall, ToolMessage, Usage, UserMessage, new_id
from omni.core.provider import Provider, Reply, Request, Role
from omni.core.signals import Rung, Signal
from omni.core.tool import ToolSpec
from omni.engine.hooks import Driver, Hook, Step, Stop
from omni.engine.model import Listener, ask_model
from omni.workspace.snapshots import Snapshots

if TYPE_CHECKING:
    from omni.engine.executor import Executor

SEEDS_APART = 1000


class Engine(Struct, kw_only=True):
    """The parts that a conversation's turns share."""

    provider: Provider
    driver: Driver
    executor: "Executor"
    snapshots: Snapshots
    hooks: Sequence[Hook]
    history: History
    sink: Callable[[Event], Event]  # returns the event as it was recorded, with any secret redacted
    ask_user: Callable[[Question], Awaitable[Answer | None]]
    model_for: Callable[[Role, Provider], Awaitable[Provider]]  # given the main one, which is the default
    seed: int | None = None  # added to each request's own
    steering: deque[str]  # typed during a turn, and not yet seen by the model


class Turn:
    def __init__(self, engine: Engine, prompt: str) -> None:
        self.engine, self.history = engine, engine.history
        self.request = prompt  # with whatever the user has added since
        self.aim = prompt  # the same with what hooks add, for a driver that does not read their notes
        self.job: Literal["answer", "locate", "change"] | None = None  # for the same, so that it need not guess
        self.failures: Sequence[Failure] = ()  # of the last check, and for a child of its parent's
        self.steps = self.own_input = 0  # the latter in tokens, without those of other roles
        self.usage, self.cost = Usage(), 0.0
        self.check_passed: bool | None = None
        self.answer = ""
        self.refusal = ""  # why the turn is blocked, if an approval was refused
        self.changes: list[FileChange] = []
        self.started_calls: set[str] = set()
        self.guidance: list[str] = []  # for a driver that makes prompts of its own
        self.aborted: Stop | None = None
        self._started, self._task = time.monotonic(), asyncio.current_task()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def work(self) -> list[FileChange]:
        """How the project's files differ from when the turn began, through its own doing."""
        return [change for change in net_changes(self.changes) if change.is_work]

    @property
    def is_idle(self) -> bool:
        """The model spoke last, and nobody has anything to add."""
        return not self.history.awaits_model and not self.engine.steering

    @property
    def is_led(self) -> bool:
        """The driver makes prompts of its own, and does not show the model the history."""
        return self.engine.driver.next_request(self) is None

    def emit(self, event: Event) -> None:
        if isinstance(event, ModelUsage):
            self.usage += event.usage
            self.cost += event.cost or 0
            self.own_input += 0 if event.role else event.usage.input
        elif isinstance(event, ToolStart):
            self.started_calls.add(event.id)
        elif isinstance(event, CheckResult):
            self.check_passed = None if event.passed and event.excused else event.passed
        elif isinstance(event, TurnSteer):
            self.request += f"\n{event.text}"
            self.aim += f"\n{event.text}"
        self.history.apply(self.engine.sink(event))

    def note(self, text: str) -> None:
        """Tells the model something at the end of the prompt, where it costs the server's cache nothing."""
        self.emit(Note(text))

    def brief(self, text: str) -> None:
        """What holds for the whole turn, such as a memory or a skill."""
        if text not in self.guidance:
            self.guidance.append(text)
        self.remind(text)

    def remind(self, text: str) -> None:
        """A note, unless the model can still see it."""
        said = self.engine.executor.context.redactor.text(text)
        if not any(isinstance(one, UserMessage) and said in one.text for one in self.history.messages):
            self.note(text)

    def signal(self, signal: Signal) -> Rung:
        """Reports trouble. Returns what will be done about it, once the step is over."""
        return next(filter(None, (hook.on_signal(self, signal) for hook in self.engine.hooks)), "observe")

    def abort(self, stop: Stop) -> None:
        """Ends the turn now, in the middle of whatever it is doing."""
        if self._task and not self._task.cancelling():
            self.aborted = stop
            self._task.cancel()

    def offered(self, own: Sequence[ToolSpec]) -> list[ToolSpec]:
        """The tools to put in the next request, given a driver's own choice of the built-in ones."""
        executor, window = self.engine.executor, self.engine.provider.info.window
        return executor.toolbox.offered(own, window, is_planning=executor.gate.mode == "plan")

    async def read(self, reply: Reply) -> Step:
        return Step(await self.engine.executor.toolbox.read(reply), reply.cut_off)

    async def ask_model(self, request: Request) -> Reply:
        """The next step of the conversation, streamed to the user."""
        await self._unless_stopped(
            lambda hook: hook.before_aside(self)
        )  # a summary may have been paid for since the step began
        listener = Listener(self.emit, "Reading the prompt", self._cuts_off)
        return await ask_model(self.engine.provider, self._as_sent(request), listener)

    async def model(self, role: Role) -> Provider:
        return await self.engine.model_for(role, self.engine.provider)

    async def ask_aside(
        self, purpose: str, request: Request, enough: Callable[[str], bool] | None = None, *, role: Role | None = None
    ) -> Reply:
        """A request outside the conversation. It is stopped as soon as `enough` holds for its text."""
        provider = await self.model(role) if role else self.engine.provider
        await self._unless_stopped(lambda hook: hook.before_aside(self))
        await self._unless_stopped(lambda hook: hook.before_model(self, provider.info))
        listener = Listener(self.emit, purpose, self._cuts_off, enough, streams=False, role=role or "")
        if role:  # its faults are not the main model's, so they are no signals
            listener = msgspec.structs.replace(listener, cuts_off=lambda text: False)
        reply = await ask_model(provider, self._as_sent(request), listener)
        last = request.messages[-1]
        said = "".join([reply.text, *(f"\n{call.name} {call.arguments}" for call in reply.calls)])
        self.emit(ModelAside(purpose, last.output if isinstance(last, ToolMessage) else last.text, said))
        return reply

    async def ask_user(self, question: Question) -> Answer | None:
        """`None` when nobody is there to ask."""
        return await self.engine.ask_user(question)

    async def call_tool(
        self, name: str, arguments: Json, *, approved: bool = False, room: int = 0, stdin: str = ""
    ) -> ToolResult | None:
        """`approved` is for what the user asked for by name, and `room` for a result that the model is to see.

        `None` if the call was refused.
        """
        call = ToolCall(new_id(), name, arguments, by_harness=True)
        return await self.engine.executor.run_own(self, call, approved=approved, room=room, stdin=stdin)

    def may(self, name: str, arguments: Json) -> bool:
        """Whether a call would run without anyone being asked."""
        return self.engine.executor.would_run(ToolCall(new_id(), name, arguments))

    def revert(self, changes: Sequence[FileChange], *, set_aside: bool = False) -> list[FileChange]:
        """Takes back changes of this turn's, but for files that someone has touched since. Returns what that did."""
        made, _ = self.engine.snapshots.revert(net_changes(changes))
        if made:
            self.changes += made
            self.emit(FilesChanged(tuple(made), set_aside=set_aside))
        return made

    async def _unless_stopped(self, point: Callable[[Hook], Awaitable[Stop | None]]) -> None:
        for hook in self.engine.hooks:
            if stop := await point(hook):
                if not self.request:  # a slash command has no turn's end to give the reason
                    raise UsageError(stop.reason)
                self.abort(stop)
                await asyncio.sleep(0)  # where the cancellation lands

    def _as_sent(self, request: Request) -> Request:
        """The history is redacted already, but a driver may make a prompt of its own from the project's files."""
        redactor = self.engine.executor.context.redactor
        is_history = request.messages is self.history.messages
        messages = request.messages if is_history else [redactor.struct(message) for message in request.messages]
        sampling = request.sampling
        if self.engine.seed is not None:
            sampling = msgspec.structs.replace(
                sampling, seed=self.engine.seed * SEEDS_APART + (sampling.seed or self.steps)
            )
        return msgspec.structs.replace(
            request, system=redactor.text(request.system), messages=messages, sampling=sampling
        )

    def _cuts_off(self, text: str) -> bool:
        return any(hook.while_streaming(self, text) for hook in self.engine.hooks)
