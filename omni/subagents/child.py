"""One task of one agent: a child engine, tied to its parent's turn."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from omni.config.bundled import prompt
from omni.core import events as ev
from omni.core.commands import Answer
from omni.core.errors import OmniError, ToolError
from omni.core.messages import ToolCall
from omni.core.tool import Effect
from omni.definitions.kinds import Agent
from omni.engine import Engine, Hook, Stop, Turn, run_turn
from omni.engine.tenure import Tenure, tenure_of
from omni.store.trace import new_session_id


class Ties(Struct, frozen=True):
    """What a child engine is made with, beside its agent."""

    id: str
    parent: Turn
    hook: Hook
    hear: Callable[[ev.Event], None]
    ask_user: Callable[[ev.Question], Awaitable[Answer | None]]


MakeEngine = Callable[[Agent, Ties], AbstractAsyncContextManager[Engine]]


class Child(Hook):
    tenure: Tenure  # while it runs

    def __init__(self, agent: Agent, parent: Turn, authors: dict[str, list["Child"]]) -> None:
        """`authors` are the children that have changed each file in the parent's turn."""
        self.agent, self.id = agent, new_session_id()
        self.events: list[ev.Event] = []  # kept only for an agent that remembers its tasks
        self._parent, self._authors = parent, authors

    async def run(self, make: MakeEngine, call: str, task: str, earlier: list[ev.Event]) -> ev.TurnEnd:
        parent, end = self._parent, ev.TurnEnd("interrupted", "Interrupted.")
        parent.emit(ev.ChildStart(self.id, call, self.agent.name, task))
        try:
            ties = Ties(self.id, parent, self, self._hear, self._ask_user)
            async with tenure_of(parent.engine.executor.alone) as self.tenure, make(self.agent, ties) as engine:
                for event in earlier:
                    engine.history.apply(event)
                # In a task of its own, so that stopping itself does not stop its parent.
                end = await asyncio.create_task(run_turn(engine, task))
        except OmniError as error:
            end = ev.TurnEnd("error", str(error))
        finally:
            parent.emit(ev.ChildEnd(self.id, end.status, end.reason, end.steps, end.seconds))
        if (current := asyncio.current_task()) and current.cancelling():
            raise asyncio.CancelledError  # the child took it as its own interruption
        return end

    def _hear(self, event: ev.Event) -> None:
        parent = self._parent
        parent.emit(ev.ChildEvent(self.id, event))
        if self.agent.kept_tasks and not isinstance(event, ev.TRANSIENT):
            self.events.append(event)
        if isinstance(event, ev.ModelUsage):
            parent.emit(replace(event, role=self.agent.name))
        elif isinstance(event, ev.FilesChanged):
            parent.emit(event)
            parent.changes += event.changes
            for change in event.changes:
                if change.is_work and self not in (authors := self._authors.setdefault(change.path, [])):
                    authors.append(self)
        elif isinstance(event, ev.Notice) and event.level != "info":
            parent.emit(replace(event, text=f"{self.agent.name}: {event.text}"))

    async def _ask_user(self, question: ev.Question) -> Answer | None:
        return await self._parent.ask_user(replace(question, title=f"{self.agent.name} asks: {question.title}"))

    async def before_request(self, turn: Turn) -> Stop | None:
        may_edit = "edit" in turn.engine.executor.tools and turn.job in (None, "change")
        if may_edit and turn.is_led:
            # Such a driver tries changes out and takes them back, so nobody else may change anything meanwhile.
            await self.tenure.keep()
        return await self.before_aside(turn)

    async def before_aside(self, turn: Turn) -> Stop | None:
        for hook in self._parent.engine.hooks:
            if stop := await hook.before_aside(self._parent):
                return stop
        return None

    async def before_call(self, turn: Turn, call: ToolCall, only_reads: bool) -> None:
        executor = turn.engine.executor
        if executor.tools[call.name].effect is Effect.WRITE and not self.tenure.is_kept:
            path = executor.context.workspace.resolve(call.arguments["path"])
            others = [one for one in self._authors.get(executor.context.workspace.name(path), ()) if one is not self]
            if others and path.exists() and not _is_seen(turn, path):
                raise ToolError(prompt("agents/changed-by-sibling", name=others[-1].agent.name))


def _is_seen(turn: Turn, path: Path) -> bool:
    context = turn.engine.executor.context
    return path in context.seen and context.seen[path].version == hash(context.workspace.read(path).text)
