"""What a job needs to know of the rest of the project. Given as code, a small model would write it all out again."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from omni.config.bundled import prompt
from omni.core.checks import is_test_file
from omni.core.text import one_line
from omni.strategies.guided.jobs import Job, named_definitions
from omni.strategies.guided.task import Task
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Definition
from omni.workspace.code.words import words

SHORT = 350  # characters of code that are worth showing whole


def facts(job: Job, done: Sequence[Job], task: Task, project: ProjectMap, room: int) -> str:
    """The most useful first, within `room` characters."""
    target = project.current(job.key)
    earlier = [one for other in done if other.key != job.key and (one := project.current(other.key))]
    found = [prompt("facts/done", what=one.signature, path=one.path) for one in earlier if one.kind == "function"]
    named = [one for mention, one in named_definitions(task, project).items() if mention.is_reference]
    if is_test_file(job.path):
        more = _for_a_test(job, task, project)
    elif job.is_new:
        more = _for_new_code(job, named, task, project)
    else:
        more = _for_a_change(target, named, earlier, task, project) if target and not job.wires else iter(())
    for fact in more:
        if fact and len(fact) <= room:
            found.append(fact)
            room -= len(fact)
    return "\n".join(found)


def _listed(heading: str, functions: Sequence[Definition]) -> str:
    lines = [f"- {one.signature}: {one_line(one.purpose, 90)}".removesuffix(": ") for one in functions]
    return "\n".join([heading, *lines]) if lines else ""


def _source(project: ProjectMap) -> list[Definition]:
    return [one for one in project.definitions if not is_test_file(one.path)]


def _records(project: ProjectMap) -> dict[Definition, list[str]]:
    """The types that are mostly fields, whose names cannot be guessed."""
    records = {}
    for one in _source(project):
        if one.kind == "class" and len(one.text) < 4 * SHORT:
            fields = [
                member.name for member in project.outline(one.path).members(one.name) if member.kind == "variable"
            ]
            fields += re.findall(r"\b(?:self|this)\.([a-z]\w*) =", one.text)
        elif one.kind == "variable" and (listed := re.search(r"namedtuple\([^,]+,(.*)", one.text, re.DOTALL)):
            fields = re.findall(r"\w+", listed[1])
        else:
            fields = re.findall(r"(\w+)\??:", one.text) if re.search(r"\b(?:interface|type) ", one.text[:30]) else []
        if len(fields) > 1 and not one.parent and not one.name.endswith(("Error", "Exception")):
            records[one] = list(dict.fromkeys(fields))
    return records


def _fields(used: frozenset[str], task: Task, project: ProjectMap) -> Iterator[str]:
    """Of the record that the request and the code say most about."""
    said, records = set(words(task.text)), _records(project)

    def fit(one: Definition) -> float:
        spoken = sum(set(words(field)) <= said for field in records[one] if words(field))
        return spoken + 1.5 * (set(words(one.name)) <= said) + 0.7 * len(used.intersection(records[one]))

    if (best := max(records, key=fit, default=None)) and fit(best) >= 1.4:
        yield prompt("facts/fields", name=best.name, fields=", ".join(records[best]))


def _for_a_change(
    target: Definition, named: list[Definition], earlier: list[Definition], task: Task, project: ProjectMap
) -> Iterator[str]:
    if target.kind == "text":
        spoken = [one for one in _source(project) if one.kind == "function" and _is_spoken(one.name, task)]
        yield _listed(prompt("facts/helpers"), spoken[:4])
    if target.kind != "function":
        return
    file = project.outline(target.path)
    yield from _fields(target.uses, task, project)
    called = set(re.findall(r"(?:(?<![\w.])|\bself\.|\bthis\.)(\w+)\(", target.text)) - {target.name}
    helpers = [one for one in _source(project) if one.kind == "function" and one.name in called]
    helpers = [one for one in helpers if one.parent in ("", target.parent) and one not in earlier]
    yield _listed(prompt("facts/helpers"), list(dict.fromkeys([*named, *helpers]))[:4])
    if target.parent and (lines := _where_set(target, file.members(target.parent))):
        yield prompt("facts/elsewhere", lines="\n".join(lines))
    yield from _constants(file.members(""), target.uses, task)


def _constants(neighbours: list[Definition], used: frozenset[str], task: Task) -> Iterator[str]:
    said = set(words(task.text))
    for one in neighbours:
        is_wanted = one.name in used or (one.name.isupper() and said.intersection(words(one.name)))
        if one.kind == "variable" and is_wanted and len(one.text) < SHORT and "namedtuple" not in one.text:
            yield prompt("facts/constant", code=one.text)


def _where_set(target: Definition, members: list[Definition]) -> list[str]:
    """One line for each attribute that the target reads, to show what kind of value it holds."""
    lines = []
    others = [line.strip() for one in members if one.key != target.key for line in one.lines(one.body, one.end)]
    for name in dict.fromkeys(re.findall(r"\b(?:self|this)\.(\w+)\b(?!\()", target.text)):
        sets = re.compile(rf"(?:self|this)\.{name}(?:\[.*\] [-+]?= |\.(?:push|append|add|set)\(| = (?![\[{{][\]}}]))")
        lines += [line for line in others if sets.match(line) and len(line) < 140][-1:]
    return lines[:3]


def _for_new_code(job: Job, named: list[Definition], task: Task, project: ProjectMap) -> Iterator[str]:
    neighbours = [one for one in project.outline(job.path).members("") if one.key != job.key]
    spoken = [one for one in neighbours if one.kind == "function" and _is_spoken(one.name, task)]
    yield _listed(prompt("facts/helpers"), list(dict.fromkeys([*named, *spoken]))[:4])
    yield from _constants(neighbours, frozenset(), task)
    functions = [one for one in _source(project) if one.kind == "function" and one.key != job.key]
    fit = project.rank(f"{task.text} {job.name}", functions)
    subject = "" if job.parent else next(iter(job.parameters), "")
    if job.parent:
        alike = [one for one in functions if one.parent == job.parent and one.name not in ("__init__", "constructor")]
    else:
        alike = [one for one in functions if not one.parent and one.parameters[:1] == (subject,)]
    example = max(alike, key=lambda one: fit[one] + (one.path == job.path), default=None)
    asked = {name for one in alike for name in re.findall(rf"\b{re.escape(subject or 'self')}\.(\w+)", one.text)}
    if cls := job.parent or _class_of(subject, asked, functions):
        members = [one for one in functions if one.parent == cls and not one.name.startswith(("_", "constructor"))]
        members.sort(key=lambda one: -fit[one] - 0.4 * (one.name in asked) - 0.4 * _is_spoken(one.name, task))
        heading = prompt("facts/members", name=cls) if job.parent else prompt("facts/type", subject=subject, name=cls)
        yield _listed(heading, members[:3])
    if cls or example:
        yield from _fields(example.uses if example else frozenset(), task, project)
    if example and example.path == job.path and len(example.text) < SHORT:
        yield prompt("facts/sibling", code=textwrap.dedent(example.text))
    elif example and subject:
        yield prompt("facts/usage", subject=subject, lines=_usage(example, subject, task))


def _is_spoken(name: str, task: Task) -> bool:
    return re.search(rf"(?i)\b{re.escape(name.replace('_', ' '))}\b", task.text) is not None


def _class_of(subject: str, asked: set[str], functions: list[Definition]) -> str:
    """The class that is named like a parameter, or that has the methods which other code calls on it."""
    votes = [one.parent for one in functions if one.parent and (one.name in asked or one.parent.lower() == subject)]
    return max(votes, key=votes.count, default="")


def _usage(example: Definition, subject: str, task: Task) -> str:
    said = set(words(task.text))
    lines = [
        line for line in example.lines(example.body, example.end) if re.search(rf"\b{re.escape(subject)}[.\[]", line)
    ]
    best = sorted(lines, key=lambda line: -len(said.intersection(words(line))))[:2]
    return textwrap.dedent("\n".join(line for line in lines if line in best))


def _for_a_test(job: Job, task: Task, project: ProjectMap) -> Iterator[str]:
    for one in named_definitions(task, project).values():
        code = textwrap.dedent(one.text) if len(one.text) < 2 * SHORT else one.signature
        yield prompt("facts/subject", path=one.path, code=code)
    tests = [one for one in project.outline(job.path).definitions if one.kind in ("function", "statement")]
    for one in [one for one in tests if len(one.text) < SHORT and "test" in one.text][-1:]:
        yield prompt("facts/sibling", code=textwrap.dedent(one.text))
