"""Giving merged code the imports and exports that it needs. A small model forgets them, or makes them up."""

import builtins
import posixpath
import re
import symtable
import sys
from collections.abc import Sequence

from omni.strategies.guided.replies import Unusable
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Definition, Outline
from omni.workspace.code.syntax import descendants, language_of, source

_STANDARD_NAMES = {
    name: module
    for module, names in {
        "typing": "Any Callable Dict Iterable List Optional Set Tuple Union",
        "collections": "Counter OrderedDict defaultdict deque namedtuple",
        "dataclasses": "dataclass",
        "functools": "lru_cache reduce",
        "itertools": "combinations permutations",
        "pathlib": "Path",
    }.items()
    for name in names.split()
}
_BINDERS = frozenset({"formal_parameters", "import_specifier", "import_clause", "namespace_import", "array_pattern"})
_BINDING_FIELDS = ("name", "parameter", "left", "pattern")


def with_imports(before: Outline, after: Outline, offered: Sequence[Definition], project: ProjectMap | None) -> str:
    """`offered` are the reply's own imports, used only for names that the project does not define."""
    lines = []
    for name in sorted(_unbound(after) - _unbound(before)):
        theirs = next((one.text.strip() for one in offered if _provides(one, name, after, project)), "")
        is_standard = after.language == "python" and theirs == f"import {name}" and name in sys.stdlib_module_names
        home = _home(name, after, project) if project and not is_standard else ""
        if line := import_line(after, home, name, project) if project and home else theirs:
            lines.append(line)
        elif after.language == "python" and project and name in sys.stdlib_module_names:
            lines.append(f"import {name}")
        elif after.language == "python" and project and name in _STANDARD_NAMES:
            lines.append(f"from {_STANDARD_NAMES[name]} import {name}")
        elif after.language == "python" or any(name in one.uses for one in offered):
            raise Unusable(f"`{name}` is not defined")
    return add_imports(after, list(dict.fromkeys(lines)))


def _home(name: str, file: Outline, project: ProjectMap) -> str:
    """The file of the same language that defines a name. One that is imported already is the likeliest."""
    is_python = file.language == "python"
    homes = [one.path for one in project.defining(name) if not one.parent and one.path != file.path]
    homes = [path for path in homes if (language_of(path) == "python") == is_python]
    return max(homes, key=project.imports(file.path).__contains__, default="")


def _provides(line: Definition, name: str, file: Outline, project: ProjectMap | None) -> bool:
    """A library is taken on trust. A file of the project's must exist, and have the name."""
    if name not in line.uses or _is_own(line, file):
        return False
    if not project:
        return True
    if not (paths := project.imports(file.path, line.text)):
        return not re.search(r"""from \.|['"]\.\.?/[\w./-]*(?<!\.json)['"]""", line.text)
    is_whole_module = not re.search(r"\{|^\s*from ", line.text) or " as " in line.text
    return is_whole_module or any(name in re.split("[/.]", path) or path in project.mentioning(name) for path in paths)


def _is_own(line: Definition, file: Outline) -> bool:
    """A file that imports itself."""
    stem = posixpath.splitext(posixpath.basename(file.path))[0]
    return bool(re.search(rf"""from [\w.]*\b{re.escape(stem)} import|/{re.escape(stem)}(?:\.\w+)?['"]""", line.text))


def add_imports(file: Outline, statements: Sequence[str]) -> str:
    if not statements:
        return file.text
    top = file.members("")
    present = [one for one in top if one.kind == "import"]
    if present:
        at, gap = present[-1].end, 0
    else:
        first = next((one for one in top if not re.match(r"""#!|r?['"]""", one.lines(one.start, one.end)[0])), None)
        at = max(first.lead, file.first_free_line) if first else len(file.lines)
        gap = 2 if file.language == "python" else 1
    return "\n".join([*file.lines[:at], *statements, *[""] * gap * (at < len(file.lines)), *file.lines[at:], ""])


def import_line(file: Outline, home: str, name: str, project: ProjectMap) -> str:
    folder, stem = posixpath.dirname(file.path), posixpath.splitext(home)[0]
    relative = posixpath.relpath(stem, folder or ".")
    if file.language == "python":
        if posixpath.join(folder, "__init__.py") in project.texts and not relative.startswith(".."):
            return f"from .{relative.replace('/', '.')} import {name}"
        module = relative if "/" not in relative else stem.removeprefix("src/")
        return f"from {module.replace('/', '.').removesuffix('.__init__')} import {name}"
    place = relative if relative.startswith(".") else f"./{relative}"
    spelled = re.escape(name)
    default = rf"(?m)^(?:module\.exports =|export default(?: async)?(?: function| class)?) {spelled}\b"
    binding = name if re.search(default, project.texts.get(home, "")) else f"{{ {name} }}"
    if _is_commonjs(file, project):
        return f"const {binding} = require('{place}{'.cjs' * home.endswith('.cjs')}');"
    return f"import {binding} from '{place}{posixpath.splitext(home)[1] * (file.language == 'javascript')}';"


def _is_commonjs(file: Outline, project: ProjectMap) -> bool:
    if file.language != "javascript" or file.path.endswith(".mjs") or re.search(r"(?m)^(?:import|export) ", file.text):
        return False
    return file.path.endswith(".cjs") or not re.search(r'"type":\s*"module"', project.texts.get("package.json", ""))


def with_export(file: Outline, name: str, project: ProjectMap) -> str:
    """Adds a name that the file defines or imports to what it offers."""
    listing = file.find("__all__" if file.language == "python" else "module.exports")
    if listing:
        if re.search(rf"\b{re.escape(name)}\b", listing.text) or not re.search(r"=\s*[\[({]", listing.text):
            return file.text
        lines = _with_item(listing.text, f'"{name}"' if file.language == "python" else name)
        return "\n".join([*file.lines[: listing.lead], lines, *file.lines[listing.end :], ""])
    own = file.find(name)
    if file.language == "python" or (own and re.search(r"(?m)^export |exports\.", own.text)):
        return file.text
    if _is_commonjs(file, project):
        holder = "module.exports" if "module.exports" in file.text else "exports" if "exports." in file.text else ""
        line = f"{holder}.{name} = {name};" if holder else f"module.exports = {{ {name} }};"
        return f"{file.text.rstrip()}\n\n{line}\n"
    if not own:
        return f"{file.text.rstrip()}\nexport {{ {name} }};\n"
    return "\n".join([*file.lines[: own.head], f"export {file.lines[own.head]}", *file.lines[own.head + 1 :], ""])


def _with_item(listing: str, item: str) -> str:
    """At the end of a list or an object, laid out as the other items are."""
    code = re.sub(r"(?:#|//) .*", lambda comment: " " * len(comment[0]), listing)
    closing = max(map(code.rfind, "])}"))
    end = len(code[:closing].rstrip())
    comma = "" if code[:end].endswith((",", "[", "(", "{")) else ","
    comment, newline, rest = listing[end:].partition("\n")
    if "\n" not in code[end:closing]:
        return f"{listing[:end]}{comma}{' ' * bool(comma)}{item}{listing[end:]}"
    last = code[:end].rpartition("\n")[2]
    indent = last[: len(last) - len(last.lstrip())] or "    "
    return f"{listing[:end]}{comma}{comment}\n{indent}{item},{newline}{rest}"


def _unbound(file: Outline) -> set[str]:
    """The names that a file uses and never defines."""
    if file.language == "python":
        return _unbound_in_python(file.text)
    used: set[str] = set()
    bound: set[str] = set()
    for node in descendants(file.root):
        if node.type in ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"):
            parent = node.parent
            binds = node.type.endswith("pattern") or not parent or parent.type in _BINDERS
            if parent and parent.type != "binary_expression":
                binds = binds or any(parent.child_by_field_name(field) == node for field in _BINDING_FIELDS)
            (bound if binds else used).add(source(node))
    return used - bound


def _unbound_in_python(text: str) -> set[str]:
    try:
        module = symtable.symtable(text, "<edited>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two for code nested too deep
        return set()
    if re.search(r"(?m)^from \S+ import \*", text):
        return set()
    symbols, tables = [], [module]
    for table in tables:  # grows as it is walked
        symbols += [symbol for symbol in table.get_symbols() if table is module or symbol.is_global()]
        tables += table.get_children()
    bound = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}
    used = {symbol.get_name() for symbol in symbols if symbol.is_referenced()}
    return {name for name in used - bound if not hasattr(builtins, name) and not name.startswith("__")}
