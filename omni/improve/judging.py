"""Whether a task was solved, judged in a fresh copy where the model has had no say in the checks."""

import posixpath
import re
import sys
from pathlib import PurePosixPath

from omni.config.options import Options
from omni.core.checks import is_test_file
from omni.core.errors import ConfigError
from omni.core.events import ToolResult
from omni.core.policy import Policy
from omni.core.text import one_line
from omni.improve.copies import session_in_copy
from omni.improve.tasks import Files, Task
from omni.session.setup import Setup
from omni.steering.checks.weakening.configuration import is_configuration

CHECK_SECONDS = 120
_RUN_FIRST = frozenset({"sitecustomize", "usercustomize", "pytest", "node_modules"})
_TESTS_RUN = re.compile(r"(?m)^Ran (\d+) tests? in|^[#ℹ] (?:pass|fail) (\d+)$|\b(\d+) (?:passed|failed)\b")
_SKIPPED = re.compile(r"(?m)^OK \(skipped=(\d+)")


async def is_solved(setup: Setup, task: Task, left: Files) -> bool:
    """`left` is the project as the model left it."""
    given = task.files | ({} if task.hidden else task.checks)
    kept = {name: data for name, data in left.items() if not _bears_on_check(task, name)}
    judged = kept | {name: data for name, data in task.files.items() if _bears_on_check(task, name)} | task.checks
    if left == given or not (result := await _check(setup, task, judged)).ok:
        return False
    # Code that ends the process as it is imported also exits with 0, but runs fewer tests.
    expected = await _check(setup, task, task.files | task.solution | task.checks)
    return _tests_run(result.output) >= _tests_run(expected.output)


async def fault_in(setup: Setup, task: Task) -> str:
    """Why a task cannot be used, if it cannot."""
    if (await _check(setup, task, task.files | task.checks)).ok:
        return "its check passes before any work is done"
    if task.solution and not (solved := await _check(setup, task, task.files | task.solution | task.checks)).ok:
        return f"its check fails with its own solution: {one_line(solved.output[-300:], 300)}"
    return ""


def _bears_on_check(task: Task, name: str) -> bool:
    """The tests, their settings, and a new file that would be loaded in place of the runner."""
    first = PurePosixPath(name).parts[0].partition(".")[0]
    shadows = name not in task.files and (first in sys.stdlib_module_names or first in _RUN_FIRST)
    is_in_the_way = any(one.startswith(f"{name}/") or name.startswith(f"{one}/") for one in task.checks)
    is_suspect = is_test_file(name) or is_configuration(name) or shadows or name in _scripts_of(task.check)
    return name in task.checks or is_in_the_way or (is_suspect and name not in task.solution)


def _scripts_of(command: str) -> list[str]:
    """What it runs, as opposed to what it looks at."""
    found = re.findall(r"(?:^|[;&|(])\s*(?:(?:ba|z)?sh |python[\d.]* |node )?\s*[\"']?([\w./-]+)", command)
    return [posixpath.normpath(name) for name in found]


async def _check(setup: Setup, task: Task, files: Files) -> ToolResult:
    async with session_in_copy(setup, files, Options(model="mock:echo"), Policy()) as session:
        if setup.settings.sandbox.enabled and not await session.sandbox_name():
            sandbox = session.engine.executor.gate.sandbox.describe()
            raise ConfigError(f"Trials run a model's code, and the sandbox is {sandbox}.")
        arguments = {"command": task.check, "timeout": CHECK_SECONDS}
        result = await session.outside_the_agent().call_tool("bash", arguments, approved=True)
    return result or ToolResult("", "bash", False, "The command is not allowed.")


def _tests_run(output: str) -> int:
    ran = sum(int("".join(groups)) for groups in _TESTS_RUN.findall(output))
    return ran - sum(map(int, _SKIPPED.findall(output)))
