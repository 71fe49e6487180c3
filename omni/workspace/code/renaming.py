"""Renaming one thing, and nothing else that is spelled the same."""

import re
from collections.abc import Callable, Collection, Iterable
from pathlib import PurePosixPath

from tree_sitter import Node

from omni.workspace.code.map import ProjectMap
from omni.workspace.code.scopes import (
    FUNCTIONS,
    Scopes,
    ancestors,
    import_around,
    is_field,
    is_module_path,
    is_variable,
    scopes_of,
)
from omni.workspace.code.syntax import descendants, parse, source
from omni.workspace.code.words import PYTHON_MEMBERS, SCRIPT_MEMBERS

Edits = dict[Node, str]
_ACCESSES = ("attribute", "member_expression")
_LITERALS = ("string", "template_string", "list", "array", "dictionary", "set", "tuple", "regex")
_ASSIGNMENTS = ("assignment", "assignment_expression", "variable_declarator")


class Unsure(Exception):
    """Syntax alone cannot tell whether a use is of the renamed thing. The text says where it is."""


def edited(text: str, edits: Edits) -> str:
    data = bytearray(text.encode(errors="surrogatepass"))
    for node in sorted(edits, key=lambda node: -node.start_byte):
        data[node.start_byte : node.end_byte] = edits[node].encode()
    return data.decode(errors="surrogatepass")


def rename_variable(text: str, language: str, old: str, new: str) -> str:
    """Every variable of that name in a piece of code. Attributes, keys, strings and comments stay."""
    nodes = Scopes(parse(text, language)).named(old)
    return edited(text, {node: _keeping_key(node, new) for node in nodes if is_variable(node)})


def _keeping_key(node: Node, new: str) -> str:
    """In `{ name }`, the name is both a variable and a key."""
    return f"{source(node)}: {new}" if node.type.startswith("shorthand") else new


def _receiver(node: Node) -> Node | None:
    """The `a.b` of `a.b.name`."""
    is_member = is_field(node, "attribute", "attribute") or is_field(node, "property", "member_expression")
    return node.parent.child_by_field_name("object") if node.parent and is_member else None


def _origin(node: Node) -> Node:
    """The `a` of `a.b(c).d`."""
    while node.type in (*_ACCESSES, "call", "call_expression", "new_expression", "await", "await_expression"):
        if source(node.named_children[0]) == "require":
            break
        node = node.named_children[0]
    return node


def _callee(keyword: Node) -> str:
    """The name of what is called, if the node is the keyword of an argument."""
    if not is_field(keyword, "name", "keyword_argument"):
        return ""
    call = next((one for one in ancestors(keyword) if one.type == "call"), None)
    return source(call and call.child_by_field_name("function")).rpartition(".")[2]


def _is_exported_key(node: Node) -> bool:
    """A key of the object in `module.exports = { ... }`."""
    entry = node.parent if node.parent and node.type == "property_identifier" else node
    return bool(entry.parent and entry.parent.type == "object") and bool(
        re.match(r"module\.exports\s*=", source(entry.parent and entry.parent.parent))
    )


class Renaming:
    """In one file. `homes` are the files that define the name."""

    def __init__(self, project: ProjectMap, path: str, old: str, new: str, homes: Collection[str]) -> None:
        self._project, self._old, self._new, self._homes = project, old, new, homes
        self._file = project.outline(path)
        self._scopes = Scopes(self._file.root)
        self._nodes = self._scopes.named(old)

    def of_a_global(self) -> Edits:
        edits = {}
        for node in filter(self._is_the_global, self._nodes):
            is_public = import_around(node) or _is_exported_key(node)
            edits[node] = self._new if is_public else _keeping_key(node, self._new)
        if edits and (listing := self._file.find("__all__")):
            for node in descendants(self._file.root):
                is_listed = node.type == "string_content" and listing.start <= node.start_point[0] < listing.end
                if is_listed and source(node) == self._old:
                    edits[node] = self._new
        self._avoid_clashes(edits)
        return edits

    def of_a_member(self, classes: Collection[str], *, is_keyword: bool) -> Edits:
        """With no `classes`, it is a key of plain objects. `is_keyword` is for a field that a constructor takes."""
        edits: Edits = {}
        for node in self._nodes:
            if receiver := _receiver(node):
                edits |= {node: self._new} if self._may_be_ours(receiver, classes) else {}
            elif node.type.startswith("shorthand"):
                is_ours = not import_around(node) and (node.type.endswith("pattern") or not classes)
                edits |= {node: f"{self._new}: {self._old}"} if is_ours else {}
            elif node.type == "property_identifier":
                edits |= {} if classes and is_field(node, "key", "pair") else {node: self._new}
            elif self._is_in_class(node) or (is_keyword and _callee(node) in classes):
                edits[node] = self._new
        return edits

    def locals(self) -> dict[Node, str]:
        """Each declaration of the name inside a function, with the name of the outermost such function."""
        found = {}
        for node in self._scopes.declarations(self._old).values():
            is_inside = any(one.type in FUNCTIONS for one in scopes_of(node))
            if is_inside and not import_around(node) and (place := self._file.at(node.start_point[0])):
                found[node] = place.name
        return found

    def of_locals(self, declarations: Collection[Node]) -> Edits:
        uses = [node for node in self._nodes if is_variable(node) and self._scopes.declaration(node) in declarations]
        edits = {node: _keeping_key(node, self._new) for node in uses}
        self._avoid_clashes(edits)
        return edits

    def of_keywords(self, functions: Collection[str]) -> Edits:
        return {node: self._new for node in self._nodes if _callee(node) in functions}

    def _is_the_global(self, node: Node) -> bool:
        if statement := import_around(node):
            is_alias = is_field(node, "alias", "aliased_import", "import_specifier", "export_specifier")
            return self._is_own(statement) and not is_alias and not self._names_a_module(node, statement)
        if receiver := _receiver(node):
            is_export = source(receiver) in ("exports", "module.exports") and self._file.path in self._homes
            return is_export or (receiver.type != "call" and self._is_imported(receiver, self._is_own))
        if not is_variable(node):
            return _is_exported_key(node)
        if not (declaration := self._scopes.declaration(node)):
            return self._file.language != "python" or " import *" in self._file.text
        if import_around(declaration):
            return self._is_the_global(declaration)
        return self._file.path in self._homes and not next(scopes_of(declaration)).parent

    def _names_a_module(self, node: Node, statement: Node) -> bool:
        return self._file.language == "python" and (statement.type == "import_statement" or is_module_path(node))

    def _is_own(self, statement: Node) -> bool:
        """An import that leads into the project. One through a path alias is known by the name that it ends with."""
        if self._project.imports(self._file.path, source(statement)):
            return True
        module = statement.child_by_field_name("module_name") or statement.child_by_field_name("source") or statement
        places = {part for home in map(PurePosixPath, self._homes) for part in (home.stem, home.parent.name)}
        return bool(places.intersection(re.findall(r"[\w-]+", source(module))[-1:]))

    def _is_imported(self, value: Node, how: Callable[[Node], bool]) -> bool:
        origin = _origin(value)
        if source(origin).startswith("require("):
            return how(origin)
        declaration = self._scopes.declaration(origin) if origin.type == "identifier" else None
        return bool(declaration and (statement := import_around(declaration)) and how(statement))

    def _is_in_class(self, node: Node) -> bool:
        declaration = self._scopes.declaration(node) if is_variable(node) else None
        return bool(declaration and next(scopes_of(declaration)).type == "class_definition")

    def _may_be_ours(self, receiver: Node, classes: Collection[str]) -> bool:
        if source(receiver) in ("self", "cls", "this", "super", "super()"):
            return True
        values = [receiver, *self._assigned(receiver)]
        if any(source(_origin(value)) in classes and value.type not in _ACCESSES for value in values):
            return True
        if any(map(self._is_foreign, values)):
            return False
        if self._old in (PYTHON_MEMBERS if self._file.language == "python" else SCRIPT_MEMBERS):
            raise Unsure(f"`.{self._old}` at {self._place(receiver)} may be the language's own")
        return True

    def _assigned(self, receiver: Node) -> list[Node]:
        """The values that the file gives to a variable or an attribute."""
        name, found = source(receiver), []
        for node in self._scopes.named(name.rpartition(".")[2]):
            left = node.parent if node.parent and _receiver(node) else node
            is_same = left != node or self._scopes.declaration(node) == self._scopes.declaration(receiver)
            if is_same and source(left) == name and left.parent and left.parent.type in _ASSIGNMENTS:
                found += [value for value in left.parent.named_children[-1:] if value != left]
        return found

    def _is_foreign(self, value: Node) -> bool:
        """A literal, or something from a library or from the runtime."""
        origin = _origin(value)
        if origin.type == "identifier" and not self._scopes.declaration(origin):
            return self._file.language != "python" and source(origin)[:1].isupper()
        return value.type in _LITERALS or self._is_imported(value, lambda statement: not self._is_own(statement))

    def _avoid_clashes(self, edits: Iterable[Node]) -> None:
        """The new name must neither be hidden where it is put, nor hide something that is in use."""
        uses = [node for node in edits if is_variable(node)]
        taken = self._scopes.declarations(self._new)
        homes = {next(scopes_of(found)) for node in uses if (found := self._scopes.declaration(node))}
        clashes = [taken[scope] for node in uses for scope in scopes_of(node) if scope in taken]
        for node in filter(is_variable, self._scopes.named(self._new)):
            if not self._scopes.declaration(node) and not import_around(node) and homes.intersection(scopes_of(node)):
                clashes.append(node)
        if clashes:
            raise Unsure(f"`{self._new}` already means something else at {self._place(clashes[0])}")

    def _place(self, node: Node) -> str:
        return f"{self._file.path}:{node.start_point[0] + 1}"
