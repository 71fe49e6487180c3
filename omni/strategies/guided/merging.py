"""Putting a reply's code into a file by definition, so that a short reply never deletes anything else."""

import re
import textwrap

from msgspec.structs import replace

from omni.strategies.guided.jobs import Job
from omni.strategies.guided.keeping import replacing
from omni.strategies.guided.replies import Unusable
from omni.strategies.guided.splicing import splice
from omni.workspace.code.outline import Definition, Outline, reindent
from omni.workspace.code.renaming import edited, rename_variable
from omni.workspace.code.syntax import descendants, language_of, source, syntax_error

_WRAPPER = "__Members__"


def read_code(code: str, job: Job) -> Outline:
    """A method may come bare, or in a class that was never closed."""
    options = [code]
    if language_of(job.path) == "python":
        options += [f"class {job.parent}:\n{code}"] if job.parent else []
    else:
        options += [f"{code}\n}}", f"class {job.parent or _WRAPPER} {{\n{textwrap.indent(code, '  ')}\n}}"]
    sound = next((option for option in options if not syntax_error(job.path, option)), None)
    if sound is None:
        raise Unusable(f"The code has a syntax error, {syntax_error(job.path, code)}")
    return Outline(job.path, sound)


def merge(
    file: Outline, code: str, job: Job, *, may_remove: bool, redocuments: bool = False
) -> tuple[str, list[Definition]]:
    """The new text, and the reply's imports, which are left for `imports` to judge."""
    target = file.find(job.name, job.parent)
    if not file.language or (target and target.name.startswith("line ")):
        return splice(file, target, code, may_remove), []
    reply = read_code(code, job)
    imports = [one for one in reply.definitions if one.kind == "import"]
    if not job.name:
        return _add_all(file, reply) if file.text.strip() else reply.text.strip("\n") + "\n", imports
    reply = _unfolded(reply, job.name)
    written = _written(reply, job)
    target = _twin(file, written, job)
    if target and not job.is_new and not may_remove:
        written = _with_parameters(written, [name for name in job.parameters if name in target.parameters])
    written = _as_member(written, job, file)
    if target:
        merged = _replace(file, target, replacing(target, written, may_remove=may_remove, redocuments=redocuments))
        merged = _with_members(merged, file, target, may_remove) if target.kind == "class" else merged
    else:
        merged = _place(file, written, job.parent)
    for helper in _helpers(written, reply, file, job):
        parent = job.parent if helper.parent or "self" in helper.text.partition(")")[0] else ""
        merged = _place(merged, helper, parent, before=None if parent else merged.find(job.parent or job.name))
    _check_nothing_is_lost(file, merged, job, may_remove)
    return merged.text, imports


def _check_nothing_is_lost(before: Outline, after: Outline, job: Job, may_remove: bool) -> None:
    own = tuple(filter(None, (job.parent, job.name)))
    lost = [names for names in before.declared - after.declared if not (may_remove and names[: len(own)] == own)]
    if lost or not after.find(job.name, job.parent):
        raise Unusable(f"The code must define `{min(lost, default=own)[-1]}`")


def _unfolded(reply: Outline, name: str) -> Outline:
    """`def name(): body` on two lines, so that a docstring has a place and an empty body can be seen."""
    edits = {}
    for node in descendants(reply.root):
        is_it = node.type == "function_definition" and source(node.child_by_field_name("name")) == name
        body = node.child_by_field_name("body")
        if is_it and body and (colon := body.prev_sibling) and colon.end_point[0] == body.start_point[0]:
            edits[colon] = ":\n" + " " * (node.start_point[1] + 4 - (body.start_byte - colon.end_byte))
    return Outline(reply.path, edited(reply.text, edits)) if edits else reply


def _twin(file: Outline, written: Definition, job: Job) -> Definition | None:
    """What the reply replaces. A getter and a setter have the same name."""
    twins = [one for one in reversed(file.definitions) if one.key == job.key]
    return max(twins, key=lambda one: _accessor(one) == _accessor(written), default=None)


def _accessor(one: Definition) -> list[str]:
    return re.findall(r"@property|\.setter|\.deleter|\b[gs]et (?=\w+\()", "\n".join(one.lines(one.start, one.head + 1)))


def _with_members(merged: Outline, before: Outline, cls: Definition, may_remove: bool) -> Outline:
    """A class that is written again keeps the methods that were left out or left empty, and each one's docstring."""
    methods = [one for one in before.members(cls.name) if one.kind == "function"]
    missing = [one for one in methods if not merged.find(one.name, cls.name)]
    is_meant = may_remove and 2 * len(missing) <= len(methods)
    for old in methods if merged.find(cls.name) else ():
        new = _twin(merged, old, Job.changing(old))
        if new and _accessor(new) in (_accessor(old), []):
            merged = _replace(merged, new, old.text if new.is_stub else replacing(old, new, may_remove=may_remove))
        elif not is_meant:
            merged = _place(merged, old, cls.name, is_verbatim=True)
    return merged


def _written(reply: Outline, job: Job) -> Definition:
    options = [one for one in reply.definitions if one.name == job.name]
    if not options:
        raise Unusable(f"The code must define `{job.name}`")
    written = max(reversed(options), key=lambda one: one.parent == job.parent)
    if written.is_stub:
        raise Unusable(f"`{job.name}` has no working body")
    return written


def _with_parameters(written: Definition, parameters: list[str]) -> Definition:
    """Callers rely on the parameters that it had, so a respelled one gets its name back."""
    text = written.text
    for position, name in enumerate(parameters):
        if name not in written.uses:
            if position >= len(written.parameters) or written.parameters[position] in parameters:
                raise Unusable(f"It must still take `{name}`")
            text = rename_variable(text, language_of(written.path), written.parameters[position], name)
    return replace(written, text=text)


def _as_member(written: Definition, job: Job, file: Outline) -> Definition:
    """A JavaScript method that was written as a function, or the other way round."""
    if file.language == "python" or written.kind != "function" or bool(written.parent) == bool(job.parent):
        return written
    if job.parent:
        text = re.sub(rf"(?:export )?(async )?function\*? +(?={re.escape(job.name)}\b)", r"\1", written.text, count=1)
    else:
        text = re.sub(rf"(?m)^(\s*(?:async )?)(?={re.escape(job.name)}\()", r"\1function ", written.text, count=1)
    return replace(written, text=text)


def _helpers(written: Definition, reply: Outline, file: Outline, job: Job) -> list[Definition]:
    """What else the reply defines that is new and needed. The model has not seen the rest, so may not change it."""
    needed, found = set(written.uses), []
    imported = {name for one in file.definitions if one.kind == "import" for name in one.uses}
    spare = [
        one
        for one in reply.definitions
        if one.kind in ("function", "variable", "class")
        and one.parent in ("", job.parent)
        and one.name not in (job.name, job.parent, _WRAPPER)
        and (one.parent or one.name not in imported)
        and not (file.find(one.name) or file.find(one.name, job.parent))
    ]
    while more := [one for one in spare if one.name in needed and one not in found]:
        found += more
        needed.update(*(one.uses for one in more))
    return sorted(found, key=lambda one: one.start)


def _replace(file: Outline, old: Definition, text: str) -> Outline:
    return _with_lines(file, old.lead, old.end, text.split("\n"))


def _with_lines(file: Outline, start: int, end: int, lines: list[str]) -> Outline:
    text = "\n".join([*file.lines[:start], *lines, *file.lines[end:]])
    return Outline(file.path, text + "\n" * (file.text.endswith("\n") or not file.text))


def _place(
    file: Outline, new: Definition, parent: str, before: Definition | None = None, *, is_verbatim: bool = False
) -> Outline:
    lines, gap = file.lines, [""] * (2 if file.language == "python" and not parent else 1)
    if before:
        at = max(before.lead, file.first_free_line)
        return _with_lines(file, at, at, [*reindent(new.text, "").split("\n"), *gap])
    siblings = [one for one in file.members(parent) if one.kind in ("function", "class") or parent]
    if siblings:
        at, indent = siblings[-1].end, siblings[-1].indent
    elif parent and (cls := file.find(parent)):
        at, indent = cls.body, "    "
    else:
        at, indent = next((one.lead for one in file.members("") if _is_ending(one)), len(lines)), ""
    above = gap if at and lines[at - 1].strip() else []
    below = gap if at < len(lines) and lines[at].strip() not in ("", "}") else []
    text = new.text if is_verbatim and new.indent == indent else _own_text(new, indent)
    return _with_lines(file, at, at, [*above, *text.split("\n"), *below])


def _own_text(new: Definition, indent: str) -> str:
    """Without the line comments above it, which speak of the reply ("Step 2", the file's name), not of the code."""
    return reindent(re.sub(r"\A(?:[ \t]*(?:#|//) [^\n]*\n)+", "", new.text), indent)


def _is_ending(one: Definition) -> bool:
    return one.name == "module.exports" or one.text.startswith(("if __name__", "if (require.main"))


def _add_all(file: Outline, reply: Outline) -> str:
    """Whatever the file lacks. Nothing that it has is changed."""
    before = file.text
    for one in reply.definitions:
        is_known = one.text.strip() in file.text if one.kind == "statement" else file.find(one.name, one.parent)
        if one.kind != "import" and not is_known and not _is_ending(one):
            if one.kind == "statement":
                file = Outline(file.path, f"{file.text.rstrip()}\n\n{one.text}\n")
            else:
                classes = [cls.name for cls in file.definitions if cls.kind == "class"]
                is_method = not one.parent and re.search(r"\(self\b", one.text.partition("\n")[0]) and classes
                file = _place(file, one, classes[-1] if is_method else one.parent)
    if file.text == before:
        raise Unusable("The code adds nothing new")
    return file.text
