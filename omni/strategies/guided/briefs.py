"""The prompt for one job. What stays the same between attempts comes first, so that the server reads it once."""

import re
import textwrap
from pathlib import PurePosixPath

from omni.config.bundled import prompt
from omni.core.checks import CheckRun, Failure, is_test_file
from omni.core.text import clip
from omni.core.text import fenced as as_block
from omni.strategies.guided.jobs import Job
from omni.strategies.guided.task import Task
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Definition
from omni.workspace.code.syntax import language_of

TEST_LINES = 6
TEST_CHARACTERS = 450
SHORT_FILE_CHARACTERS = 1200


def fenced(path: str, code: str) -> str:
    return as_block(code, language_of(path) or PurePosixPath(path).suffix[1:])


def evidence(run: CheckRun, project: ProjectMap) -> str:
    """The first failing test up to the line that failed, and what went wrong there."""
    if run.timed_out and not run.failures:
        return prompt("guided/hangs")
    if not run.failures:
        return prompt("guided/output", output=clip(run.output[-2000:], 600))
    failure = min(run.failures, key=lambda one: len(one.message))
    return prompt("guided/failure", test=_failing_lines(failure, project), error=failure.message)


def expectation(run: CheckRun, project: ProjectMap) -> str:
    """The failing test as a requirement, with no word of the attempt that failed it."""
    lines = _failing_lines(min(run.failures, key=lambda one: len(one.message)), project) if run.failures else ""
    return prompt("guided/expectation", test=lines) if lines.startswith("```") else ""


def _failing_lines(failure: Failure, project: ProjectMap) -> str:
    frames = [frame for frame in failure.frames if is_test_file(frame.path)]
    places = [(frame, one) for frame in frames if (one := project.outline(frame.path).at(frame.line - 1))]
    if not places:
        return failure.name
    frame, test = next((p for p in reversed(places) if "assert" in p[1].text or "expect" in p[1].text), places[0])
    *before, last = test.lines(min(test.start + 1, frame.line - 1), frame.line)
    after = test.lines(frame.line, test.end)
    while after and len(re.findall(r"[(\[{]", last)) > len(re.findall(r"[)\]}]", last)):
        last += " " + after.pop(0).strip()
    # Assertions that held say nothing of the fault, and each line costs a second.
    setup = [line for line in before if line.strip() and not re.match(r"\s*(?:self\.assert|assert|expect|#|//)", line)]
    code = textwrap.dedent("\n".join([*setup[-TEST_LINES:], last]))
    return fenced(frame.path, code if len(code) <= TEST_CHARACTERS else last.strip()[:TEST_CHARACTERS])


def brief(job: Job, target: Definition | None, known: str, task: Task, project: ProjectMap, hint: str, ask: str) -> str:
    """`target` is the code to rewrite, and `known` the facts. `ask` names the closing request for a function."""
    code = ""
    if target is None and job.name:
        call = f"{job.name}({', '.join(['self'] * _takes_self(job) + list(job.parameters))})"
        ask = prompt(
            f"guided/{ask}", kind="method" if job.parent else "function", name=call if job.parameters else job.name
        )
        ask += f" {prompt('guided/language', language=language_of(job.path))}" * (language_of(job.path) != "python")
    elif target is None:
        text = project.texts.get(job.path, "")
        is_shown = 0 < len(text) < SHORT_FILE_CHARACTERS and not is_test_file(job.path)
        code = f"{job.path}:\n{fenced(job.path, text.rstrip())}" if is_shown else ""
        ask = prompt("guided/add" if text else "guided/create-file", path=job.path)
    elif target.kind in ("text", "statement"):
        code, ask = f"{job.path}:\n{fenced(job.path, target.text)}", prompt("guided/change-text", path=job.path)
    else:
        # Under its class's first line, a method makes a small model write the class out again.
        code = fenced(job.path, textwrap.dedent(target.text))
        ask = prompt(f"guided/{'wire' if job.wires else ask}", name=job.name)
    # Told again what the new code does, a small model writes it again where it should only be named.
    asked = prompt("guided/task", task=job.wires or task.text)
    return "\n\n".join(filter(None, [known, code, asked, hint, ask]))


def _takes_self(job: Job) -> bool:
    return bool(job.parent) and language_of(job.path) == "python" and "self" not in job.parameters
