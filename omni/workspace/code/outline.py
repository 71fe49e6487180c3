"""A file as a list of definitions. A file with no grammar is a list of blocks of text."""

import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct
from tree_sitter import Node

from omni.workspace.code.scopes import CLASSES, FUNCTIONS, TYPES, declares
from omni.workspace.code.syntax import MAX_PARSED_CHARACTERS, descendants, language_of, names_in, parse, source

Kind = Literal["function", "class", "variable", "import", "statement", "text"]
BLOCK_LINES = 40
_MAX_NESTING = 32  # of names; each link of `a = b = c` is inside the one before
_STUB = re.compile(
    r"\s*+(?:pass|\.\.\.|raise NotImplementedError.*|throw .*not implemented.*|\})?\s*+(?:(?:#|//).*)?", re.I
)

_IMPORTS = frozenset({"import_statement", "import_from_statement", "future_import_statement"})
# The node types that give a value a name, each with the fields that hold the two.
_BINDINGS = {
    "assignment": ("left", "right"),
    "assignment_expression": ("left", "right"),
    "variable_declarator": ("name", "value"),
    "field_definition": ("property", "value"),
    "public_field_definition": ("name", "value"),
}
_TRIMMINGS = ("comment", "decorator")
_WRAPPERS = frozenset(
    {"decorated_definition", "export_statement", "expression_statement", "lexical_declaration", "variable_declaration"}
)


class Definition(Struct, frozen=True, eq=False):
    """Lines count from 0. `lead` to `start` are its comments, `start` to `head` its decorators."""

    path: str
    kind: Kind
    name: str
    parent: str  # its class, if it has one
    lead: int
    start: int
    head: int
    end: int
    text: str  # from `lead`, as indented in the file
    uses: frozenset[str] = frozenset()
    parameters: tuple[str, ...] = ()
    body: int = 0  # the line after its signature
    doc: tuple[int, int] | None = None  # the lines of its docstring

    @property
    def key(self) -> tuple[str, str, str]:
        """What it is known by while the lines around it move."""
        return self.path, self.parent, self.name

    @property
    def title(self) -> str:
        return f"{self.parent}.{self.name}" if self.parent else self.name

    @property
    def indent(self) -> str:
        line = self.lines(self.start, self.start + 1)[0]
        return line[: len(line) - len(line.lstrip())]

    @property
    def signature(self) -> str:
        """As it would be called: its name and parameters, without `self`."""
        written = " ".join(line.strip() for line in self.lines(self.head, self.body))
        found = re.match(rf"(?>.*?{re.escape(self.name)})[^(]*+(\(.*\))", written)
        return self.name + (re.sub(r"^\((?:self|cls)(?:, )?", "(", found[1]) if found else "")

    @property
    def purpose(self) -> str:
        """Its docstring, or the comment above it."""
        lines = self.lines(*self.doc) if self.doc else self.lines(self.lead, self.start)
        return " ".join(line.strip(" \t\"'/*#") for line in lines).strip()

    @property
    def is_stub(self) -> bool:
        body = self.lines(self.doc[1] if self.doc else self.body, self.end)
        return self.kind == "function" and bool(body) and all(map(_STUB.fullmatch, body))

    def lines(self, start: int, end: int) -> list[str]:
        return self.text.split("\n")[start - self.lead : end - self.lead]


class Outline:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.language = language_of(path) if len(text) <= MAX_PARSED_CHARACTERS else ""
        self.lines = text.removesuffix("\n").split("\n") if text else []

    @cached_property
    def root(self) -> Node:
        return parse(self.text, self.language)

    @cached_property
    def definitions(self) -> list[Definition]:
        """In the order of the text. A class is followed by its members."""
        return list(self._read(self.root, "", -1) if self.language else self._blocks())

    @cached_property
    def declared(self) -> set[tuple[str, ...]]:
        """Every name defined outside a function, after those that it is inside. Two may share a line."""
        found: set[tuple[str, ...]] = set()
        pending: list[tuple[Node, tuple[str, ...]]] = [(self.root, ())] if self.language else []
        while pending:
            node, inside = pending.pop()
            kind, name, _ = _classify(node)
            if name and kind != "statement":
                found.add(inside := (*inside, name))
            if kind != "function" and len(inside) < _MAX_NESTING:
                pending += [(child, inside) for child in node.named_children]
        return found

    @property
    def first_free_line(self) -> int:
        """Nothing may go above a shebang or an encoding line."""
        fixed = [row for row, line in enumerate(self.lines[:2]) if re.match(r"#!|#.*coding[:=]", line)]
        return max(fixed, default=-1) + 1

    def find(self, name: str, parent: str = "") -> Definition | None:
        """The last of that name, which is the one that counts."""
        return next((d for d in reversed(self.definitions) if (d.name, d.parent) == (name, parent)), None)

    def at(self, line: int) -> Definition | None:
        """The innermost definition that holds a line, counted from 0."""
        return next((d for d in reversed(self.definitions) if d.lead <= line < d.end), None)

    def members(self, name: str) -> list[Definition]:
        return [one for one in self.definitions if one.parent == name]

    def _read(self, block: Node, parent: str, taken: int) -> Iterator[Definition]:
        """`taken` is the last line that belongs to something earlier: lines are never shared."""
        lead = start = None
        previous = taken
        for node in block.named_children:
            first, last = node.start_point[0], _last_line(node)
            if first <= taken:
                taken = previous = max(taken, last)
                continue
            if lead is None or first > previous + 1:
                lead = first if start is None else lead
            previous = last
            if node.type == "decorator" and start is None:
                start = first
            if node.type not in _TRIMMINGS:
                yield from self._define(
                    node, parent, first if lead is None else lead, first if start is None else start
                )
                lead, start, taken = None, None, last

    def _define(self, node: Node, parent: str, lead: int, start: int) -> Iterator[Definition]:
        inner = node
        while inner.type in _WRAPPERS and (parts := [c for c in inner.named_children if c.type not in _TRIMMINGS]):
            inner = parts[0]
        kind, name, value = _classify(inner)
        end = _last_line(node) + 1
        body = value.child_by_field_name("body") if kind in ("function", "class") else None
        opens = _last_line(body.prev_sibling) if body and body.prev_sibling else inner.start_point[0]
        if body and self.language == "python":
            opens = next((child.start_point[0] for child in reversed(value.children) if child.type == ":"), opens)
        yield Definition(
            path=self.path,
            kind=kind,
            name=name or f"line {start + 1}",
            parent=parent,
            lead=lead,
            start=start,
            head=inner.start_point[0],
            end=end,
            text="\n".join(self.lines[lead:end]),
            uses=names_in(node, self.language),
            parameters=_parameters(value) if kind == "function" else (),
            body=opens + 1,
            doc=_docstring(body, opens) if body and self.language == "python" else None,
        )
        if kind == "class" and body and not parent:
            yield from self._read(body, name, opens)

    def _blocks(self) -> Iterator[Definition]:
        """Cut where a line starts at the margin after a blank one, which is where most formats begin something."""
        start, total = 0, len(self.lines)
        while start < total:
            end = min(start + BLOCK_LINES, total)
            if end < total:
                cuts = (i for i in range(end, start + 5, -1) if not self.lines[i - 1] and self.lines[i][:1].strip())
                end = next(cuts, end)
            text = "\n".join(self.lines[start:end])
            uses = frozenset(re.findall(r"\w+", text))
            yield Definition(self.path, "text", f"line {start + 1}", "", start, start, start, end, text, uses)
            start = end


def _last_line(node: Node) -> int:
    row, column = node.end_point
    return row if column or row == node.start_point[0] else row - 1


def _classify(node: Node) -> tuple[Kind, str, Node]:
    """The kind, the name, and the node that holds any parameters and body."""
    name = source(node.child_by_field_name("name"))
    if node.type in FUNCTIONS:
        return "function", name, node
    if node.type in CLASSES:
        return "class", name, node
    if node.type in TYPES:
        return "variable", name, node
    if node.type in _IMPORTS:
        return "import", "", node
    if node.type not in _BINDINGS:
        return "statement", "", node
    left, value = map(node.child_by_field_name, _BINDINGS[node.type])
    if node.type == "variable_declarator" and source(value).startswith("require("):
        return "import", "", node
    if value and value.type in FUNCTIONS:
        return "function", source(left).rpartition(".")[2], value
    if value and value.type in (*CLASSES, "class"):
        return "class", source(value.child_by_field_name("name")) or source(left).rpartition(".")[2], value
    return "variable", source(left), node


def _parameters(function: Node) -> tuple[str, ...]:
    listed = function.child_by_field_name("parameters")
    nodes = listed.named_children if listed else [function.child_by_field_name("parameter")]
    firsts = (next(filter(declares, descendants(node)), None) for node in nodes if node)
    return tuple(name for name in map(source, firsts) if name not in ("", "self", "cls"))


def _docstring(body: Node, opens: int) -> tuple[int, int] | None:
    first = next((child for child in body.named_children if child.type != "comment"), None)
    inner = (
        first.named_children[0] if first and first.named_children and first.type == "expression_statement" else first
    )
    if not inner or inner.type != "string" or inner.start_point[0] <= opens:
        return None
    return inner.start_point[0], inner.end_point[0] + 1


def reindent(text: str, indent: str) -> str:
    return textwrap.indent(textwrap.dedent(text), indent)
