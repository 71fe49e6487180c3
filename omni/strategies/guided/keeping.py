"""What a rewritten definition keeps of the old one. A small model leaves out whatever it does not have to change."""

import re
import textwrap

from omni.workspace.code.outline import Definition, reindent
from omni.workspace.code.syntax import descendants, language_of, parse

_MODIFIERS = r"(?:(?:export|default|public|private|protected|static|override|abstract) )*"


def replacing(old: Definition, new: Definition, *, may_remove: bool = False, redocuments: bool = False) -> str:
    """The comments and the docstring stay the author's, and so do decorators and `export` that the reply left out."""
    lines = _indented_like(old, new)
    if old.doc and new.end > new.body and not (redocuments and new.doc):
        first, last = new.doc or (new.body, new.body)
        lines[first - new.start : last - new.start] = _docstring(old, old.doc, lines[new.body - new.start :])
    decorators, code = lines[: new.head - new.start], lines[new.head - new.start :]
    if language_of(old.path) != "python":
        code[0] = old.indent + _declared_like(old, code[0].lstrip())
    comments = old.lines(old.lead, old.start)
    if redocuments and new.lead < new.start and not new.doc:
        comments = reindent("\n".join(new.lines(new.lead, new.start)), old.indent).split("\n")
    if not (may_remove and decorators):
        decorators = _decorators(old.lines(old.start, old.head), decorators)
    return "\n".join([*comments, *decorators, *code])


def _indented_like(old: Definition, new: Definition) -> list[str]:
    """A string that reaches left of its definition was shown as it is, so it must go back as it is."""
    lines = new.lines(new.start, new.end)
    in_strings = _rows_in_strings(new)
    is_literal = any(line.strip() and not line.startswith(one.indent) for one in (old, new) for line in _code(one))
    has_tabs = any(line.startswith("\t") for line in _code(old))
    for row, line in enumerate(lines):
        if not (is_literal and row in in_strings):
            line = line.removeprefix(new.indent)
            if has_tabs and row not in in_strings:
                line = re.sub(r"^(?: {4})+", lambda spaces: "\t" * (len(spaces[0]) // 4), line)
            lines[row] = old.indent + line if line.strip() else ""
    return lines


def _code(one: Definition) -> list[str]:
    return one.lines(one.start, one.end)


def _rows_in_strings(one: Definition) -> set[int]:
    nodes = descendants(parse("\n".join(_code(one)), language_of(one.path)))
    strings = (node for node in nodes if node.type in ("string", "template_string"))
    return {row + 1 for node in strings for row in range(node.start_point[0], node.end_point[0])}


def _docstring(old: Definition, doc: tuple[int, int], body: list[str]) -> list[str]:
    """The old one, indented as the new body is."""
    first = next(line for line in body if line.strip())
    indent, lines = first[: len(first) - len(first.lstrip())], old.lines(*doc)
    if lines[0] == indent + lines[0].lstrip():
        return lines
    return textwrap.indent(textwrap.dedent("\n".join(lines)), indent).split("\n")


def _decorators(old: list[str], new: list[str]) -> list[str]:
    """The old in their order, each as the reply has it if it does, and then the reply's own."""
    was, now = _by_name(old), _by_name(new)
    if was.keys() <= now.keys() and len(new) >= len(old):
        return new
    chosen = [lines if len(lines) > len(now.get(name, ())) else now[name] for name, lines in was.items()]
    chosen += [lines for name, lines in now.items() if name not in was]
    return [line for lines in chosen for line in lines] if new else old


def _by_name(decorators: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    name = ""
    for line in decorators:
        name = named[1] if (named := re.match(r"\s*@([\w.]+)", line)) else name
        found.setdefault(name, []).append(line)
    return found


def _declared_like(old: Definition, line: str) -> str:
    """A script's first line, with the old one's `export`, `static` or `exports.name =`."""
    was, name = old.lines(old.head, old.head + 1)[0].lstrip(), re.escape(old.name)
    if (assigned := re.match(rf"[\w$.]+\.{name} = ", was)) and not line.startswith(assigned[0]):
        return assigned[0] + re.sub(rf"^{_MODIFIERS}(?:(?:(?:const|let|var) |[\w$.]+\.){name} = )?", "", line)
    modifiers = re.findall(rf"^{_MODIFIERS}", was)[0]
    return modifiers + re.sub(rf"^{_MODIFIERS}", "", line) if modifiers else line
