"""Agents as tools, one at a time or several together."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from omni.config.bundled import prompt
from omni.core.errors import ToolError
from omni.core.events import Event, TurnEnd
from omni.core.messages import ToolCall, new_id
from omni.core.signals import Signal
from omni.core.text import clip, encodable, one_line
from omni.core.tool import Effect, ToolSpec
from omni.definitions.kinds import Agent
from omni.engine import Hook, Turn
from omni.subagents.child import Child, MakeEngine
from omni.tools import AnyTool, ToolContext
from omni.tools.base import declare, tool

MAX_TASKS = 8  # in one dispatch
MANY_DELEGATIONS = 16  # in one turn
DESCRIPTION_CHARACTERS = 300
SCHEMA_BYTES = 160  # of a tool, beside its description


class TaskArgs(Struct, frozen=True):
    task: str


class Assignment(Struct, frozen=True):
    agent: str
    task: str


class DispatchArgs(Struct, frozen=True):
    tasks: list[Assignment]


class Delegation(Hook):
    def __init__(self, agents: Mapping[str, Agent], make: MakeEngine, at_once: int) -> None:
        self._agents, self._make, self._slots = agents, make, asyncio.Semaphore(at_once)
        self._kept: defaultdict[str, list[list[Event]]] = defaultdict(list)
        self._authors: dict[str, list[Child]] = {}
        self._finished: set[Child] = set()
        self._delegated = 0
        self.last_end: TurnEnd | None = None

    async def before_turn(self, turn: Turn) -> None:
        self._turn, self._authors, self._finished, self._delegated = turn, {}, set(), 0

    def tools(self, room: int) -> tuple[list[AnyTool], list[str]]:
        """Every tool, and the names of the agents that are offered as tools of their own.

        Those are the user's own, as far as `room` bytes go. The others cost a line in `dispatch_agents`.
        """
        if not self._agents:
            return [], []
        tools, offered, listed = [], [], []
        for agent in sorted(self._agents.values(), key=lambda one: ("project", "user", "shipped").index(one.origin)):
            about = one_line(agent.description, DESCRIPTION_CHARACTERS)
            tools.append(declare(agent.name, about, Effect.DELEGATE, TaskArgs, partial(self._call, agent)))
            if agent.origin != "shipped" and (room := room - len(about.encode()) - SCHEMA_BYTES) >= 0:
                offered.append(agent.name)
            listed.append(f"{agent.name}: {about}" if agent.origin == "shipped" else agent.name)

        @tool(Effect.DELEGATE)
        async def dispatch_agents(args: DispatchArgs, ctx: ToolContext) -> str:
            return await self._dispatch(args.tasks, ctx)

        spec = dispatch_agents.spec
        described = ToolSpec(spec.name, "\n".join([spec.description, *listed]), spec.parameters)
        return [*tools, replace(dispatch_agents, spec=described)], offered

    async def _call(self, agent: Agent, args: TaskArgs, ctx: ToolContext) -> str:
        child, began = Child(agent, self._turn, self._authors), set(self._finished)
        end = self.last_end = await self._run(child, args.task, ctx)
        report = "\n".join([_report(end), *self._overlaps([child], began)])
        if end.status != "done":
            raise ToolError(report)
        return report

    def _overlaps(self, children: Sequence[Child | None], earlier: Collection[Child]) -> list[str]:
        """A warning, if one of them changed a file that another changed in the same while."""
        at_once = {path: {*authors}.difference(earlier) for path, authors in self._authors.items()}
        shared = [path for path, authors in at_once.items() if len(authors) > 1 and authors.intersection(children)]
        return [prompt("agents/shared-files", names=one_line(", ".join(shared), 500))] * bool(shared)

    async def _dispatch(self, tasks: list[Assignment], ctx: ToolContext) -> str:
        if not 1 <= len(tasks) <= MAX_TASKS:
            raise ToolError(f"Give from 1 to {MAX_TASKS} tasks.")
        agents, began = [self._agents.get(one.agent) for one in tasks], set(self._finished)
        children = [Child(agent, self._turn, self._authors) if agent else None for agent in agents]

        async def run(child: Child | None, task: str) -> TurnEnd:
            if not child:
                return TurnEnd("error", f"There is no such agent. There are: {', '.join(self._agents)}.")
            if objection := await self._objection(
                ToolCall(new_id(), child.agent.name, {"task": task}, by_harness=True)
            ):
                return TurnEnd("error", objection)
            return await self._run(child, task, ctx)

        async with asyncio.TaskGroup() as group:
            running = [group.create_task(run(child, one.task)) for child, one in zip(children, tasks, strict=True)]
        ends = [one.result() for one in running]
        parts = [
            f"## {number}. {one.agent}: {one_line(one.task, 60)}\n{clip(_report(end), ctx.room // len(tasks) - 150)}"
            for number, (one, end) in enumerate(zip(tasks, ends, strict=True), 1)
        ]
        parts += self._overlaps(children, began)
        if all(end.status != "done" for end in ends):
            raise ToolError("\n\n".join(parts))
        return "\n\n".join(parts)

    async def _objection(self, call: ToolCall) -> str:
        """What would have stopped a call of the agent by its own name."""
        try:
            for hook in self._turn.engine.hooks:
                await hook.before_call(self._turn, call, False)
        except ToolError as error:
            return str(error)
        return "" if self._turn.may(call.name, call.arguments) else f"{call.name} is not allowed here."

    async def _run(self, child: Child, task: str, ctx: ToolContext) -> TurnEnd:
        turn, agent = self._turn, child.agent
        self._delegated += 1
        if self._delegated > MANY_DELEGATIONS and self._delegated % MAX_TASKS == 1:
            turn.signal(Signal("delegation", f"The model has delegated {self._delegated} tasks in this turn."))
        if not task.strip():
            return TurnEnd("error", "The task is empty.")
        async with self._slots:
            kept = self._kept[agent.name]
            end = await child.run(self._make, ctx.call_id, encodable(task), [event for one in kept for event in one])
        self._finished.add(child)
        if agent.kept_tasks:
            kept[:] = [*kept, child.events][-agent.kept_tasks :]
        if end.status == "blocked":
            turn.refusal = f"{agent.name}: {end.reason}"
        return end


def _report(end: TurnEnd) -> str:
    ending = prompt("agents/stopped", status=end.status, reason=end.reason) if end.status != "done" else ""
    changed = prompt("agents/changed", names=one_line(", ".join(end.changed), 500)) if end.changed else ""
    return "\n".join(filter(None, [end.answer, ending, changed])) or prompt("results/no-reply")
