"""Putting a reply's code into a file by definition, so that a short reply never deletes anything else."""

import re
import textwrap
from difflib import SequenceMatcher

from msgspec.structs import replace

from omni.strategies.guided.jobs import Job
from omni.workspace.code.outline import Definition, Outline, reindent
from omni.workspace.code.syntax import language_of, rename, syntax_error

_WRAPPER = "__Members__"


class Unusable(Exception):
    """The reply cannot go into the file. The text says why, to the model."""


def read_code(code: str, job: Job) -> Outline:
    """A method may come bare, or in a class that was never closed."""
    options = [code]
    if not job.path.endswith((".py", ".pyi")):
        options += [f"{code}\n}}", f"class {job.parent or _WRAPPER} {{\n{textwrap.indent(code, '  ')}\n}}"]
    sound = next((option for option in options if not syntax_error(job.path, option)), None)
    if sound is None:
        raise Unusable(f"The code has a syntax error, {syntax_error(job.path, code)}")
    return Outline(job.path, sound)


def merge(file: Outline, code: str, job: Job, *, may_remove: bool) -> tuple[str, list[Definition]]:
    """The new text, and the reply's imports, which are left for `imports` to judge."""
    target = file.find(job.name, job.parent)
    if not file.language or (target and target.kind == "statement"):
        return _splice(file, target, code, may_remove), []
    reply = read_code(code, job)
    imports = [one for one in reply.definitions if one.kind == "import"]
    if not job.name:
        return _add_all(file, reply) if file.text.strip() else reply.text.strip("\n") + "\n", imports
    written = _written(reply, job)
    if not job.is_new and not may_remove:
        written = _with_parameters(written, job.parameters)
    file = _place(file, _as_member(written, job, file), job.parent, target)
    for helper in _helpers(written, reply, file, job):
        parent = job.parent if helper.parent or "self" in helper.text.partition(")")[0] else ""
        anchor = file.find(job.parent or job.name)
        file = _place(file, helper, parent, None, before=anchor if not parent else None)
    return file.text, imports


def _written(reply: Outline, job: Job) -> Definition:
    options = [one for one in reply.definitions if one.name == job.name]
    if not options:
        raise Unusable(f"The code must define `{job.name}`")
    written = max(reversed(options), key=lambda one: one.parent == job.parent)
    if written.is_stub:
        raise Unusable(f"`{job.name}` has no working body")
    return written


def _with_parameters(written: Definition, parameters: tuple[str, ...]) -> Definition:
    """Callers rely on the parameters that it had, so a respelled one gets its name back."""
    text = written.text
    for position, name in enumerate(parameters):
        if name not in written.uses:
            if position >= len(written.parameters) or written.parameters[position] in parameters:
                raise Unusable(f"It must still take `{name}`")
            text = rename(text, language_of(written.path), written.parameters[position], name)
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
    spare = [
        one
        for one in reply.definitions
        if one.kind in ("function", "variable", "class")
        and one.parent in ("", job.parent)
        and one.name not in (job.name, job.parent, _WRAPPER)
        and not (file.find(one.name) or file.find(one.name, job.parent))
    ]
    while more := [one for one in spare if one.name in needed and one not in found]:
        found += more
        needed.update(*(one.uses for one in more))
    return sorted(found, key=lambda one: one.start)


def _place(
    file: Outline, new: Definition, parent: str, old: Definition | None, before: Definition | None = None
) -> Outline:
    lines, gap = list(file.lines), [""] * (2 if file.language == "python" and not parent else 1)
    if old:
        lines[old.lead : old.end] = _replacing(old, new).split("\n")
    elif before:
        lines[before.lead : before.lead] = [*reindent(new.text, "").split("\n"), *gap]
    else:
        siblings = [one for one in file.members(parent) if one.kind in ("function", "class") or parent]
        ending = next((one for one in file.members("") if _is_ending(one)), None)
        cls = file.find(parent) if parent else None
        at = siblings[-1].end if siblings else cls.body if cls else ending.lead if ending else len(lines)
        indent = siblings[-1].indent if siblings else "    " * bool(parent)
        after = gap if at < len(lines) and lines[at].strip() not in ("", "}") else []
        lines[at:at] = [*(gap if at and lines[at - 1].strip() else []), *_own_text(new, indent).split("\n"), *after]
    return Outline(file.path, "\n".join(lines) + "\n" * (file.text.endswith("\n") or not file.text))


def _own_text(new: Definition, indent: str) -> str:
    """Without the line comments above it, which speak of the reply ("Step 2", the file's name), not of the code."""
    return reindent(re.sub(r"\A(?:[ \t]*(?:#|//) [^\n]*\n)+", "", new.text), indent)


def _is_ending(one: Definition) -> bool:
    return one.name == "module.exports" or one.text.startswith(("if __name__", "if (require.main"))


def _replacing(old: Definition, new: Definition) -> str:
    """The comments and the docstring stay the author's, and so do decorators and `export` that the reply left out."""
    head = reindent("\n".join(new.lines(new.start, new.end)), old.indent).split("\n")
    if old.doc and new.end > new.body:
        at = new.body - new.start
        body_indent = re.match(r"\s*", next(line for line in head[at:] if line.strip()))
        doc = textwrap.dedent("\n".join(old.lines(*old.doc)))
        same_indent = body_indent and old.lines(*old.doc)[0].startswith(body_indent[0] + doc[:1])
        kept = (
            old.lines(*old.doc)
            if same_indent
            else textwrap.indent(doc, body_indent[0] if body_indent else "").split("\n")
        )
        first, last = (line - new.start for line in new.doc) if new.doc else (at, at)
        head[first:last] = kept
    first_line = old.lines(old.head, old.head + 1)[0].lstrip()
    if (exported := re.match(r"export (?:default )?", first_line)) and not head[0].lstrip().startswith("export "):
        head[0] = old.indent + exported[0] + head[0].lstrip()
    return "\n".join([*old.lines(old.lead, old.start if new.head > new.start else old.head), *head])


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
                file = _place(file, one, classes[-1] if is_method else one.parent, None)
    if file.text == before:
        raise Unusable("The code adds nothing new")
    return file.text


def _splice(file: Outline, block: Definition | None, code: str, may_remove: bool) -> str:
    """For text with no grammar. Lines that the reply leaves out stay, unless the request is to remove something."""
    new = code.strip("\n").split("\n")
    if not block:
        return "\n".join([*file.lines, *[""] * bool(file.lines), *new, ""])
    old = file.lines[block.lead : block.end]
    if block.kind == "statement":
        new = reindent("\n".join(new), block.indent).split("\n")
    steps = SequenceMatcher(None, [x.strip() for x in old], [x.strip() for x in new], autojunk=False).get_opcodes()
    merged: list[str] = []
    for tag, old_start, old_end, new_start, new_end in steps:
        was, now = old[old_start:old_end], new[new_start:new_end]
        if tag == "equal" or (tag == "delete" and (not may_remove or len(was) > len(new))):
            merged += was
        elif tag == "replace" and len(was) > len(now):
            merged += _replace_likest(was, now, may_remove and len(was) <= len(new))
        else:
            merged += now
    return "\n".join([*file.lines[: block.lead], *merged, *file.lines[block.end :]]) + "\n" * file.text.endswith("\n")


def _replace_likest(was: list[str], now: list[str], may_remove: bool) -> list[str]:
    """Few lines came back for many: they stand for the run that they are most like."""
    if may_remove:
        return now
    wanted = "\n".join(now)
    likeness = [SequenceMatcher(None, "\n".join(was[i : i + len(now)]), wanted).ratio() for i in range(len(was))]
    if max(likeness) < 0.5:
        raise Unusable("The reply must repeat the text that was shown, with the change made in it")
    at = likeness.index(max(likeness))
    return [*was[:at], *now, *was[at + len(now) :]]
