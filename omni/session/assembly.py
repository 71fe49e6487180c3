"""Putting an engine together: the one place that knows every part."""

import os
from collections import deque
from collections.abc import Callable

from omni.context import History
from omni.core.events import Event, Mode
from omni.core.provider import Provider
from omni.engine import Engine, Executor
from omni.safety.gate import Gate
from omni.safety.secrets import is_provider_key
from omni.session.briefing import ModeNotes, standing_instructions, system_prompt
from omni.session.questions import Questions
from omni.session.record import Record
from omni.session.setup import Setup
from omni.steering.budgets import StepBudget
from omni.strategies.native import NativeDriver
from omni.tools import BUILT_IN, ToolContext
from omni.tools.shell import Shell
from omni.workspace import Workspace


def assemble(
    setup: Setup, provider: Provider, mode: Mode, record: Record, questions: Questions, sink: Callable[[Event], None]
) -> Engine:
    options, settings = setup.options, setup.settings
    workspace = Workspace(setup.paths.project)
    shell = Shell(workspace.root, {name: value for name, value in os.environ.items() if not is_provider_key(name)})
    gate = Gate(workspace.root, mode, settings.permissions, options.allow)
    history = History()
    for event in record.earlier:
        history.apply(event)
    instructions = standing_instructions(workspace, settings.system_prompt)
    return Engine(
        provider=provider,
        driver=NativeDriver("full", system_prompt(workspace, instructions)),
        executor=Executor(BUILT_IN, ToolContext(workspace, shell, {}), gate),
        hooks=[StepBudget(options.max_steps or settings.max_iterations), ModeNotes(gate, record.earlier), record],
        history=history,
        sink=sink,
        ask_user=questions.ask,
        steering=deque(),
    )
