"""The prompt for one job. What stays the same between attempts comes first, so that the server reads it once."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import PurePosixPath

from omni.config.bundled import prompt
from omni.core.checks import CheckRun, Failure, is_test_file
from omni.core.text import clip
from omni.strategies.guided.jobs import Job, named_definitions
from omni.strategies.guided.task import Task
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Definition
from omni.workspace.code.syntax import language_of

TEST_LINES = 6
TEST_CHARACTERS = 450
SHORT_FILE_CHARACTERS = 1200


def fenced(path: str, code: str) -> str:
    marks = "`" * max(3, *(len(run) + 1 for run in re.findall(r"`+", code + "`")))
    return f"{marks}{language_of(path) or PurePosixPath(path).suffix[1:]}\n{code}\n{marks}"


def shown(definitions: Sequence[Definition], project: ProjectMap, sketched: Sequence[Definition] = ()) -> str:
    """By file, in the order of the text, each member under the first line of its class."""
    blocks = []
    for path in dict.fromkeys(one.path for one in definitions):
        outline, parts, parent = project.outline(path), [], ""
        for one in sorted((one for one in definitions if one.path == path), key=lambda one: one.start):
            if parent and one.parent != parent and outline.language != "python":
                parts[-1] += "\n}"
            text = _sketch(one) if one in sketched else one.text
            if one.parent and one.parent != parent and (cls := outline.find(one.parent)):
                text = "\n".join([*cls.lines(cls.head, cls.body), text])
            parts.append(text)
            parent = one.parent
        closing = "\n}" if parent and outline.language != "python" else ""
        blocks.append(f"{path}:\n{fenced(path, (chr(10) * 2).join(parts) + closing)}")
    return "\n".join(blocks)


def _sketch(one: Definition) -> str:
    """Its signature and what it says of itself."""
    if one.kind != "function":
        return one.text
    if one.doc:
        return "\n".join(one.lines(one.lead, one.doc[1]))
    signature = "\n".join(one.lines(one.lead, one.body))
    return f"{signature} ..." if signature.endswith(":") else f"{signature} ... }}"


def surroundings(job: Job, done: Sequence[Job], task: Task, project: ProjectMap, room: int) -> str:
    """The other code that the job most needs, within `room` characters."""
    target = project.current(job.key)
    earlier = [one for other in done if other.key != job.key and (one := project.current(other.key))]
    if job.is_new:
        wanted = _for_new_code(job, task, project)
    else:
        wanted = _for_a_change(target, task, project) if target and not job.wires else []
    chosen, sketched = list(earlier), [one for one in earlier if job.wires or len(one.text) > 400]
    for one in wanted:
        is_long = len(one.text) > min(room, 450)
        size = len(_sketch(one) if is_long else one.text)
        if one.key != job.key and one not in chosen and size <= room:
            chosen.append(one)
            sketched += [one] * is_long
            room -= size + 20
    return shown(chosen, project, sketched)


def _records(project: ProjectMap) -> list[Definition]:
    """The classes that are mostly fields, whose names cannot be guessed."""
    return [
        one
        for one in project.definitions
        if one.kind == "class"
        and not is_test_file(one.path)
        and len(one.text) < 450
        and any(member.kind == "variable" for member in project.outline(one.path).members(one.name))
    ]


def _for_a_change(target: Definition, task: Task, project: ProjectMap) -> list[Definition]:
    if target.kind != "function":
        return []
    said = set(re.findall(r"\w+", task.text))
    named = [one for mention, one in named_definitions(task, project).items() if mention.is_reference]
    records = [one for one in _records(project) if (one.uses - {"str", "int", "self", one.name}) & said - target.uses]
    tables = [
        one
        for one in project.outline(target.path).definitions
        if one.kind == "variable" and not one.parent and (one.name in target.uses or one.uses & said)
    ]
    return [*named, *(one for one in tables if one.name not in ("module.exports", "__all__")), *records]


def _for_new_code(job: Job, task: Task, project: ProjectMap) -> list[Definition]:
    """An example that takes the same arguments, the records, and what the request's words point to."""
    named = [one for one in named_definitions(task, project).values() if one.kind != "class"]
    if is_test_file(job.path):
        own = project.outline(job.path).definitions
        return [*named, *(one for one in own if one.kind == "import"), *[o for o in own if o.kind != "class"][-1:]]
    functions = [one for one in project.definitions if one.kind == "function" and not is_test_file(one.path)]
    records = _records(project)
    fit = project.rank(f"{task.text} {job.name}", [*functions, *records])
    first = job.parameters[:1]
    alike = [f for f in functions if f.parent == job.parent and (job.parent or (first and f.parameters[:1] == first))]
    example = max(alike, key=lambda one: fit[one] + 0.3 * (one.path == job.path), default=None)
    if not example and not any(word in task.text.lower() for word in {one.name.lower() for one in records}):
        return named  # it stands alone
    used = example.uses if example else frozenset()
    record = max(records, key=fit.__getitem__, default=None)
    members = [one for one in functions if one.parent and not one.name.startswith("_") and fit[one] > 0.25]
    members.sort(key=lambda one: -(fit[one] + 0.4 * (one.name in used)))
    return [*named, *filter(None, [example, record if record and fit[record] > 0.2 else None]), *members[:2]]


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


def brief(
    job: Job, target: Definition | None, around: str, task: Task, project: ProjectMap, trouble: str, *, mends: bool
) -> str:
    """`target` is the code to rewrite. `trouble` is what is known to be wrong with it, if anything."""
    code = shown([target], project) if target else ""
    kind = "method" if job.parent else "function"
    if target is None and job.name:
        call = f"{job.title}({', '.join(job.parameters)})" if job.parameters else job.title
        ask = prompt("guided/create", kind=kind, name=call, path=job.path)
    elif target is None:
        text = project.texts.get(job.path, "")
        code = f"{job.path}:\n{fenced(job.path, text.rstrip())}" if 0 < len(text) < SHORT_FILE_CHARACTERS else ""
        ask = prompt("guided/add" if text else "guided/create-file", path=job.path)
    elif target.kind in ("text", "statement"):
        ask = prompt("guided/change-text", path=job.path)
    elif job.wires:
        ask = prompt("guided/wire", name=job.title, step=job.wires)
    else:
        ask = prompt("guided/fix" if task.is_bug or mends else "guided/change", name=job.title)
    return "\n\n".join(filter(None, [around, code, prompt("guided/task", task=task.text), trouble, ask]))
