"""Putting a child engine together."""

import sys
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from msgspec import Struct
from msgspec.structs import replace

from omni.brain.skills import as_told
from omni.config.bundled import prompt
from omni.context import History
from omni.core.events import Event, Notice, SessionStart, SessionState
from omni.core.provider import Provider
from omni.core.system import SHELL
from omni.core.text import encodable
from omni.definitions.kinds import Agent, Library
from omni.engine import Engine, Executor, Hook
from omni.session.briefing import FolderInstructions, ModeNotes
from omni.session.record import Record
from omni.session.roles import Roles
from omni.session.setup import Setup
from omni.steering.budgets import HarnessBudget, StepBudget
from omni.steering.check import Check
from omni.steering.detectors import EmptyWords, Faults, Repeats, Runaway
from omni.steering.ladder import Ladder
from omni.steering.tracking import ChangeTracker
from omni.steering.window import Window
from omni.strategies.adapter import LEAN_TOOLS, Adapter, Fittings
from omni.subagents.child import Ties
from omni.tools import BUILT_IN

CHILD_STEPS = 30


def detectors() -> list[Hook]:
    return [Repeats(), Runaway(), Faults(), EmptyWords()]


class Nursery(Struct, frozen=True):
    """Makes child engines. Each shares its parent's project, shell, sandbox and snapshots, and nothing else."""

    setup: Setup
    library: Library
    roles: Roles
    fittings: Fittings
    users_hooks: Sequence[Hook]
    parent_id: str
    make_check: Callable[[], Check]  # for a child that is led

    @asynccontextmanager
    async def engine(self, agent: Agent, ties: Ties) -> AsyncIterator[Engine]:
        parent, record = ties.parent.engine, Record(self.setup, ties.id, is_child=True)

        def sink(event: Event) -> Event:
            record.add(event := parent.executor.context.redactor.struct(event))
            ties.hear(event)
            return event

        def tell_state() -> None:
            info = engine.provider.info
            sink(SessionState(info.label, executor.gate.mode, engine.driver.name, info.window, info.endpoint))

        try:
            sink(SessionStart(ties.id, encodable(str(self.setup.paths.project)), parent=self.parent_id))
            provider, executor = await self._model(agent, parent.provider, sink), _executor(agent, parent.executor)
            adapter = Adapter(self._fittings(agent, executor, parent, provider), tell_state)
            most = agent.max_steps or min(CHILD_STEPS, self.setup.settings.max_iterations)
            steps = StepBudget(min(most, self.setup.options.max_steps or most), is_agents=True)
            engine = replace(
                parent,
                provider=provider,
                driver=await adapter.meet(provider.info),
                executor=executor,
                hooks=[
                    *(steps, HarnessBudget(), *self.users_hooks, ChangeTracker(saves=False), adapter, ties.hook),
                    *(ModeNotes(executor.gate), FolderInstructions(), Window(), *detectors()),
                    *(Ladder(self.setup.settings.steering.highest_rung, adapter.step_down, None), record),
                ],
                history=History(),
                sink=sink,
                ask_user=ties.ask_user,
                steering=deque(),
            )
            tell_state()
            yield engine
        finally:
            await record.close()

    async def _model(self, agent: Agent, main: Provider, sink: Callable[[Event], Event]) -> Provider:
        # A file that was written for another tool is no consent to send this project to another provider.
        if agent.model_is_optional and not agent.model.startswith(f"{main.info.adapter}:"):
            sink(Notice(f"{agent.model} is of another provider, so {main.info.label} stands in."))
            return main
        return await self.roles.named(agent.model, main)

    def _fittings(self, agent: Agent, executor: Executor, parent: Engine, provider: Provider) -> Fittings:
        usual, skills = self.fittings, self.library.skills
        told = [as_told(skills[name], agent.skill_resources) for name in agent.skills if name in skills]
        own = "\n\n".join([agent.body, *told])
        project = f"{self.setup.paths.project.as_posix()} ({sys.platform}, {SHELL})"
        system = encodable(prompt("agents/system", prompt=own, project=project))
        tools = {name: tool.spec for name, tool in executor.tools.items() if name in usual.tools and name in BUILT_IN}
        return replace(
            usual,
            is_main=provider is parent.provider,
            tools=tools,
            lean_tools=[*tools] if agent.limits.tools else LEAN_TOOLS,
            full_system=f"{system}\n\n{usual.instructions}".strip(),
            lean_system=system,
            role=own,
            checker=self.make_check(),
            may_read=executor.context.may_read,
        )


def _executor(agent: Agent, parent: Executor) -> Executor:
    gate = parent.gate.narrowed(agent.name, agent.limits)
    toolbox = parent.toolbox.narrowed(BUILT_IN, agent.limits.has)
    return Executor(toolbox, replace(parent.context, may_read=gate.may_search, seen={}), gate)
