"""Putting an engine together: the one place that knows every part."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from omni.context import History
from omni.core.events import Event, Mode
from omni.core.provider import Provider
from omni.engine import Engine, Executor, Hook, Toolbox, ToolSource
from omni.safety.redaction import Redactor
from omni.safety.secrets import is_secret_path
from omni.session.attachments import Attachments
from omni.session.briefing import ModeNotes, standing_instructions, system_prompt
from omni.session.guarding import child_environment, make_gate
from omni.session.questions import Questions
from omni.session.record import Record
from omni.session.setup import Setup
from omni.steering.budgets import CostBudget, HarnessBudget, StepBudget, TimeBudget
from omni.steering.check import Check
from omni.steering.detectors import EmptyWords, Faults, Repeats, Runaway
from omni.steering.ladder import Ladder
from omni.steering.tracking import ChangeTracker
from omni.steering.window import Window
from omni.strategies.adapter import Adapter, Fittings
from omni.tools import BUILT_IN, ToolContext
from omni.tools.shell import Shell
from omni.workspace import Workspace
from omni.workspace.snapshots import Snapshots

if TYPE_CHECKING:
    from omni.tools.mcp.servers import McpServers


class Surroundings(Struct, frozen=True):
    """What a session lends to the engine of its current conversation."""

    setup: Setup
    record: Record
    questions: Questions
    redactor: Redactor
    outside_tools: ToolSource | None
    sink: Callable[[Event], Event]
    set_mode: Callable[[Mode], None]
    state_changed: Callable[[], object]
    spent: float  # by this run, in the conversations that it has left


async def assemble(around: Surroundings, provider: Provider, mode: Mode) -> tuple[Engine, Adapter, Window]:
    setup, record = around.setup, around.record
    options, settings, attended = setup.options, setup.settings, around.questions.attended
    workspace = Workspace(setup.paths.project)
    shell = Shell(workspace.root, child_environment())
    gate = make_gate(setup, mode, workspace, around.redactor)
    context = ToolContext(workspace, shell, _is_no_secret, around.redactor, around.set_mode, {})
    executor = Executor(Toolbox(BUILT_IN, around.outside_tools), context, gate)
    history = History()
    for event in record.earlier:
        history.apply(event)
    check = Check(options.check)
    instructions = standing_instructions(workspace, settings.system_prompt, around.sink)
    fittings = Fittings(
        policy=msgspec.structs.replace(settings.policy, strategy=options.strategy or settings.policy.strategy),
        tools={name: tool.spec for name, tool in BUILT_IN.items() if attended or name != "ask_user"},
        full_system=system_prompt(workspace, instructions),
        instructions=instructions,
        checker=check,
        may_read=_is_no_secret,
        may_probe=not options.no_probe,
        may_use_text=settings.enable_react_fallback,
        database=setup.paths.database,
    )
    adapter = Adapter(fittings, around.state_changed)
    detectors = [Repeats(), Runaway(), Faults(), EmptyWords()]
    ladder = Ladder(settings.steering.highest_rung, adapter.step_down)
    notes, window = ModeNotes(gate), Window()
    budgets = _budgets(setup, history.cost - around.spent)
    engine = Engine(
        provider=provider,
        driver=await adapter.meet(provider.info),
        executor=executor,
        snapshots=Snapshots(workspace, setup.paths.snapshots, _is_no_secret),
        hooks=[
            *budgets,
            ChangeTracker(),
            adapter,
            notes,
            Attachments(window, attended=attended),
            window,
            check,
            *detectors,
            ladder,
            record,
        ],
        history=history,
        sink=around.sink,
        ask_user=around.questions.ask,
        steering=deque(),
    )
    return engine, adapter, window


def make_mcp_servers(setup: Setup, redactor: Redactor, warn: Callable[[str], object]) -> "McpServers | None":
    servers = setup.settings.mcp_servers
    if not servers:
        return None
    from omni.tools.mcp.servers import McpServers

    for server in servers.values():
        redactor.learn(server.env)
    return McpServers(servers, setup.environment, child_environment(), setup.paths, warn)


def _budgets(setup: Setup, cost_before_run: float) -> list[Hook]:
    options = setup.options
    budgets: list[Hook] = [StepBudget(options.max_steps or setup.settings.max_iterations), HarnessBudget()]
    if options.max_time:
        budgets.append(TimeBudget(options.max_time))
    if options.max_cost:
        budgets.append(CostBudget(options.max_cost, cost_before_run))
    return budgets


def _is_no_secret(name: str) -> bool:
    return not is_secret_path(name)
