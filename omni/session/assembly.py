"""Putting the main engine together: the one place that knows every part."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from omni.brain.critic import Critic
from omni.brain.planner import Planner
from omni.brain.proposing import Proposing
from omni.brain.skills import Skills
from omni.brain.tasks import TaskList
from omni.config.bundled import prompt
from omni.config.settings import CriticSettings, PlannerSettings
from omni.context import History
from omni.core.commands import RunProtocol
from omni.core.errors import UsageError
from omni.core.events import Event, Mode
from omni.core.provider import Provider
from omni.core.text import encodable
from omni.definitions.kinds import Library
from omni.engine import Engine, Executor, Hook, Toolbox, ToolSource, Turn
from omni.providers.choice import ModelChooser
from omni.safety.gate import Gate
from omni.safety.redaction import Redactor
from omni.safety.secrets import is_secret_path
from omni.session.attachments import Attachments
from omni.session.briefing import FolderInstructions, ModeNotes, standing_instructions, system_prompt
from omni.session.guarding import child_environment, make_gate
from omni.session.nursery import Nursery, detectors
from omni.session.policies import Policies
from omni.session.questions import Questions
from omni.session.record import Record
from omni.session.remembering import memory_hooks, memory_tools
from omni.session.roles import Roles
from omni.session.setup import Setup
from omni.steering.budgets import CostBudget, HarnessBudget, StepBudget, TimeBudget
from omni.steering.check import Check
from omni.steering.escalation import Escalation
from omni.steering.ladder import Ladder
from omni.steering.tracking import ChangeTracker
from omni.steering.window import Window
from omni.strategies.adapter import LEAN_TOOLS, Adapter, Fittings
from omni.subagents.delegation import Delegation
from omni.tools import BUILT_IN, AnyTool, ToolContext
from omni.tools.shell import Shell
from omni.workspace import Workspace
from omni.workspace.snapshots import Snapshots

if TYPE_CHECKING:
    from omni.steering.scripts import Scripts
    from omni.tools.mcp.servers import McpServers

MAX_LISTING_BYTES = 12_000  # of the agents in the prompt, and again of the skills


class Surroundings(Struct, frozen=True, kw_only=True):
    """What a session lends to the engine of its current conversation."""

    setup: Setup
    library: Library
    chooser: ModelChooser
    roles: Roles
    record: Record
    questions: Questions
    redactor: Redactor
    outside_tools: ToolSource | None
    sink: Callable[[Event], Event]
    set_mode: Callable[[Mode], None]
    state_changed: Callable[[], object]
    spent: float  # by this run, in the conversations that it has left


class Assembled(Struct, frozen=True, kw_only=True):
    """An engine, and the parts of it that slash commands speak to."""

    engine: Engine
    adapter: Adapter
    window: Window
    check: Check
    delegation: Delegation
    escalation: Escalation
    skills: Skills
    scripts: "Scripts | None"
    nursery: Nursery
    bookkeepers: Sequence[Hook]  # what a turn needs even if the main model has no part in it

    def for_agent(self, name: str) -> Engine:
        from omni.subagents.direct import DirectDriver

        return replace(self.engine, driver=DirectDriver(name, self.delegation, self.check), hooks=self.bookkeepers)

    def for_protocol(self, order: RunProtocol) -> Engine:
        """Raises `OmniError` if it cannot run."""
        from omni.protocols.driver import Means, ProtocolDriver
        from omni.protocols.steps import Crew

        history, setup = self.engine.history, self.nursery.setup
        if order.resume and history.unfinished_protocol != order.name:
            raise UsageError(f"This conversation has no unfinished run of {order.name}. Start a new run.")
        nursery = replace(
            self.nursery, make_check=lambda: Check(self.check.given, usual=self.check.usual, excuses=False)
        )
        crew = Crew(nursery.library, nursery.engine, nursery.make_check, self.check)
        means = Means(crew, setup.settings.agents.max_concurrency, setup.paths.outputs)
        earlier = history.protocol_run * order.resume
        return replace(self.engine, driver=ProtocolDriver(order, means, earlier), hooks=self.bookkeepers)

    async def close(self) -> None:
        if self.scripts:
            await self.scripts.end()
        self.engine.executor.context.shell.close()
        self.engine.executor.gate.sandbox.close()
        self.engine.snapshots.blobs.close()


async def assemble(around: Surroundings, provider: Provider, mode: Mode) -> Assembled:
    setup, settings, attended = around.setup, around.setup.settings, around.questions.attended
    workspace = Workspace(setup.paths.project)
    shell = Shell(workspace.root, child_environment())
    gate = make_gate(setup, mode, workspace, around.redactor)
    history = History()
    for event in around.record.earlier:
        history.apply(event)
    check, window, scripts = Check(setup.options.check, usual=settings.check), Window(), _scripts(around, shell)
    on_calls, on_turns = _plugin_hooks(setup)
    users_hooks = [*([scripts] if scripts else []), *on_calls]
    policies = Policies(setup, around.sink)
    fittings = _fittings(around, workspace, check, gate, policies)
    nursery = Nursery(
        setup,
        around.library,
        around.roles,
        fittings,
        users_hooks,
        around.record.id,
        lambda: Check(None, usual=check.usual),
    )
    delegation = Delegation(around.library.agents, nursery.engine, settings.agents.max_concurrency)
    skills = Skills(around.library.skills, routes=settings.skills.auto_route)
    toolbox, fittings = _with_own_tools(around, fittings, delegation, skills, provider.info.window)
    adapter = Adapter(fittings, around.state_changed)
    escalation = Escalation(adapter.use)
    planner = Planner(settings.agents.planner.max_steps)
    tasks = TaskList(planner)
    first = [*_budgets(setup, history, around.spent), *users_hooks, ChangeTracker(), delegation]
    briefers = [
        *(_classifier(setup), tasks, ModeNotes(gate), skills, Attachments(window, attended=attended)),
        *(FolderInstructions(), *memory_hooks(setup, around.chooser, lambda: engine.provider.info.adapter)),
    ]
    judges = [
        check,
        *on_turns,
        *detectors(),
        Critic(
            settings.agents.critic, lambda turn: _is_wanted(settings.agents.critic, adapter.policy.criticises, turn)
        ),
        Proposing(planner, tasks, lambda turn: _is_wanted(settings.agents.planner, adapter.policy.plans, turn)),
        Ladder(settings.steering.highest_rung, adapter.step_down, escalation.escalate),
    ]
    engine: Engine = Engine(
        provider=provider,
        driver=await adapter.meet(provider.info),
        executor=Executor(
            toolbox, ToolContext(workspace, shell, gate.may_search, around.redactor, around.set_mode, {}), gate
        ),
        snapshots=Snapshots(workspace, setup.paths.snapshots, _is_no_secret),
        hooks=[*first, policies, adapter, *briefers, window, *judges, escalation, around.record],
        history=history,
        sink=around.sink,
        ask_user=around.questions.ask,
        model_for=around.roles.model_for,
        seed=setup.options.seed,
        steering=deque(),
    )
    if scripts:
        scripts.start()
    return Assembled(
        engine=engine,
        adapter=adapter,
        window=window,
        check=check,
        delegation=delegation,
        escalation=escalation,
        skills=skills,
        scripts=scripts,
        nursery=nursery,
        bookkeepers=[*first, skills, check, around.record],
    )


def _fittings(around: Surroundings, workspace: Workspace, check: Check, gate: Gate, policies: Policies) -> Fittings:
    options, settings = around.setup.options, around.setup.settings
    instructions = standing_instructions(workspace, settings.system_prompt, around.sink)
    return Fittings(
        policy_of=policies.of,
        tools={name: tool.spec for name, tool in BUILT_IN.items() if around.questions.attended or name != "ask_user"},
        lean_tools=LEAN_TOOLS,
        full_system=system_prompt(workspace, instructions),
        lean_system=prompt("system/lean"),
        instructions=instructions,
        checker=check,
        may_read=gate.may_search,
        may_probe=not options.no_probe,
        may_use_text=settings.enable_react_fallback,
        database=around.setup.paths.database,
    )


def _with_own_tools(
    around: Surroundings, fittings: Fittings, delegation: Delegation, skills: Skills, window: int
) -> tuple[Toolbox, Fittings]:
    """A small prompt gains only what the user has added: their agents, skills and plugins."""
    room = min(window // 4, MAX_LISTING_BYTES)
    (agent_tools, offered), skill_tools = delegation.tools(room), skills.tools(room)
    added = {tool.spec.name: tool for tool in (*memory_tools(around.setup), *skill_tools, *agent_tools)}
    plugged = _plugin_tools(around.setup, [*BUILT_IN, *added])
    added |= plugged
    unlisted = around.library.agents.keys() - offered
    specs = {name: tool.spec for name, tool in added.items() if name not in unlisted}
    fittings = replace(
        fittings, tools={**fittings.tools, **specs}, lean_tools=[*LEAN_TOOLS, "skill", *offered, *plugged]
    )
    return Toolbox(BUILT_IN | added, around.outside_tools, unlisted), fittings


def _is_wanted(own: PlannerSettings | CriticSettings, policy: bool | None, turn: Turn) -> bool:
    """By default, not for a model that needs to be led, unless another plays the role; nor for a script."""
    if (said := policy if own.enabled is None else own.enabled) is not None:
        return said
    return bool(own.model) or (turn.engine.driver.name != "guided" and turn.engine.provider.info.adapter != "mock")


def _classifier(setup: Setup) -> Hook:
    if not setup.settings.modes.auto_classify:
        return Hook()
    from omni.brain.classifier import Classifier

    return Classifier()


def _plugin_tools(setup: Setup, taken: Sequence[str]) -> dict[str, AnyTool]:
    if not setup.plugin.tools:
        return {}
    from omni.session.plugins import plugin_tools

    return plugin_tools(setup.plugin.tools, taken)


def _plugin_hooks(setup: Setup) -> tuple[list[Hook], list[Hook]]:
    if not setup.plugin.hooks:
        return [], []
    from omni.session.plugins import CallHooks, TurnHooks

    return [CallHooks(setup.plugin.hooks)], [TurnHooks(setup.plugin.hooks)]


def _scripts(around: Surroundings, shell: Shell) -> "Scripts | None":
    if not around.setup.settings.hooks:
        return None
    from omni.steering.scripts import Scripts

    about = {"session": around.record.id, "project": encodable(str(around.setup.paths.project))}
    return Scripts(around.setup.settings.hooks, shell, about, around.sink)


def make_mcp_servers(setup: Setup, redactor: Redactor, warn: Callable[[str], object]) -> "McpServers | None":
    servers = setup.settings.mcp_servers
    if not servers:
        return None
    from omni.tools.mcp.servers import McpServers

    for server in servers.values():
        redactor.learn(server.env)
    return McpServers(servers, setup.environment, child_environment(), setup.paths, warn)


def _budgets(setup: Setup, history: History, spent: float) -> list[Hook]:
    options = setup.options
    budgets: list[Hook] = [StepBudget(options.max_steps or setup.settings.max_iterations), HarnessBudget()]
    if options.max_time:
        budgets.append(TimeBudget(options.max_time))
    if options.max_cost:
        budgets.append(CostBudget(options.max_cost, history.cost - spent))
    return budgets


def _is_no_secret(name: str) -> bool:
    return not is_secret_path(name)
