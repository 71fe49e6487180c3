"""What can be doubted in new code without running it. Where no test can tell drafts apart, this does."""

import re
from collections.abc import Iterator, Sequence

from omni.config.bundled import prompt
from omni.strategies.guided.jobs import Job
from omni.strategies.guided.task import Task
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Definition
from omni.workspace.code.words import PYTHON_MEMBERS, SCRIPT_MEMBERS


def doubts(
    job: Job, old: Definition | None, new: Definition, done: Sequence[Job], task: Task, project: ProjectMap
) -> list[str]:
    """Each is a sentence for the model. It is empty for a changed parameter or lost code: a fresh start is best."""
    code = _code(new)
    found = [prompt("doubts/invented", name=name) for name in _invented(code, new, project)]
    found += [prompt("doubts/unused", name=name) for name in new.parameters if _is_new_and_unused(name, old, code)]
    found += [prompt("doubts/keyword", signature=one.signature) for one in _miscalled(code, new, project)]
    if new.path.endswith(".py"):
        found += [prompt("doubts/shadowed", name=name) for name in re.findall(r"(?m)^\s*(\w+) = \1\(", code)]
    for earlier in done:
        found += _ignores(earlier, job, old, new, project)
    if old and not old.is_stub and old.kind == "function" and not task.removes:
        declared = old.signature.removesuffix(")")
        found += [""] * bool(old.parameters and not re.match(rf"{re.escape(declared)}[,)]", new.signature))
        lost = set() if task.is_bug else set(_tokens(_code(old))) - set(_tokens(new.text))
        lost = {token for token in lost if not token.isdigit() and token not in _tokens(task.text)}
        found += ["" for line in _code(old).split("\n") if lost.intersection(_tokens(line))]
    return found


def _code(one: Definition) -> str:
    """Its body, with no docstring or comments."""
    first = one.doc[1] if one.doc else one.body if one.body < one.end and one.kind == "function" else one.head
    return re.sub(r"(?m)(?:^|\s)(?:#|//) .*", "", "\n".join(one.lines(first, one.end)))


def _tokens(code: str) -> list[str]:
    return re.findall(r"\w+", code)


def _invented(code: str, new: Definition, project: ProjectMap) -> Iterator[str]:
    """Members of its own values that neither the language nor anything in the project has."""
    built_in = PYTHON_MEMBERS if new.path.endswith(".py") else SCRIPT_MEMBERS
    bare = re.sub(r"""(?<![fF])(["'])(?:\\.|(?!\1)[^\\\n])*\1""", '""', code)
    values = {"", "self", "this", *new.parameters, *re.findall(r"\bfor \(?(?:const |let )?(\w+)", bare)}
    for owner, name, after in dict.fromkeys(re.findall(r"(\w*)\.(?=([A-Za-z_]\w*)(\(| = |))", bare)):
        if owner in values and name not in built_in and after != " = ":
            known = re.compile(rf"\b{name}\(" if after else rf"\b{name}\b")
            if not any(name in text and known.search(text) for text in project.texts.values()):
                yield name


def _miscalled(code: str, new: Definition, project: ProjectMap) -> Iterator[Definition]:
    """The project's Python functions that are given a keyword which they do not take."""
    for name, arguments in re.findall(r"(?:(?<![\w.])|self\.)(\w+)\((?=([^()]*)\))", code * new.path.endswith(".py")):
        keywords = set(re.findall(r"(\w+)=(?!=)", arguments))
        options = [one for one in project.defining(name) if one.kind == "function"] if keywords else []
        is_taken = any(keywords <= {*one.parameters} or "**" in one.signature for one in options)
        if options and name != new.name and not is_taken:
            yield options[0]


def _is_new_and_unused(name: str, old: Definition | None, code: str) -> bool:
    return not (old and name in old.parameters) and name not in _tokens(code)


def _ignores(earlier: Job, job: Job, old: Definition | None, new: Definition, project: ProjectMap) -> list[str]:
    """A job that comes after another is there to use what that one made."""
    made = project.current(earlier.key)
    if not made or earlier.key == job.key or made.kind != "function":
        return []
    if job.wires and earlier.is_new and made.name not in new.uses:
        return [prompt("doubts/not-wired", name=made.name)]
    added = [name for name in made.parameters if name not in earlier.parameters]
    calls = re.compile(rf"\b{re.escape(made.name)}\([^()]*\)?")
    if added and old and calls.findall(old.text) and calls.findall(old.text) == calls.findall(new.text):
        return [prompt("doubts/not-passed", name=made.name, parameter=added[0])]
    return []
