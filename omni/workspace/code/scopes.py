"""Which declaration a name refers to, as far as one file's syntax tells."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from omni.workspace.code.syntax import NAME_TYPES, descendants, source

VARIABLES = ("identifier", "type_identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
FUNCTIONS = frozenset(
    {"function_definition", "function_declaration", "generator_function_declaration", "method_definition"}
    | {"arrow_function", "function_expression", "generator_function"}
)
CLASSES = frozenset({"class_definition", "class_declaration", "abstract_class_declaration"})
TYPES = frozenset({"interface_declaration", "type_alias_declaration", "enum_declaration"})
_BLOCKS = frozenset(
    {"statement_block", "catch_clause", "for_in_statement", "lambda", "generator_expression"}
    | {"list_comprehension", "set_comprehension", "dictionary_comprehension"}
)
# A name is declared if it is any child of one of these nodes, or is in the given field of one of those.
_DECLARING = frozenset(
    {"parameters", "lambda_parameters", "typed_parameter", "list_splat_pattern", "dictionary_splat_pattern"}
    | {"pattern_list", "tuple_pattern", "list_pattern", "as_pattern_target"}
    | {"formal_parameters", "array_pattern", "rest_pattern", "object_pattern", "import_clause", "namespace_import"}
)
_DECLARING_FIELD = {
    **dict.fromkeys((*FUNCTIONS, *CLASSES, *TYPES, "variable_declarator", "named_expression"), "name"),
    **dict.fromkeys(("default_parameter", "typed_default_parameter"), "name"),
    **dict.fromkeys(("assignment", "for_statement", "for_in_clause", "for_in_statement"), "left"),
    **dict.fromkeys(("assignment_pattern", "object_assignment_pattern"), "left"),
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    **dict.fromkeys(("arrow_function", "catch_clause"), "parameter"),
    "pair_pattern": "value",
    "aliased_import": "alias",
}


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def is_field(node: Node, field: str, *parents: str) -> bool:
    """Whether the node is that field of a parent of one of these types."""
    return bool(node.parent and node.parent.type in parents and node.parent.child_by_field_name(field) == node)


def is_variable(node: Node) -> bool:
    """Not an attribute, a key or the keyword of an argument."""
    is_label = is_field(node, "attribute", "attribute") or is_field(node, "name", "keyword_argument")
    return node.type in VARIABLES and not is_label


def import_around(node: Node) -> Node | None:
    """The import, `require` or re-export that a name is part of."""
    for one in ancestors(node):
        if one.type in ("import_statement", "import_from_statement") or one.child_by_field_name("source"):
            return one
        if one.type == "variable_declarator":
            is_loaded = re.match(r"require\(|await import\(", source(one.child_by_field_name("value")))
            return one if is_loaded else None
    return None


def is_module_path(node: Node) -> bool:
    """Part of the `a.b` in `from a.b import c`."""
    return any(is_field(one, "module_name", "import_from_statement") for one in ancestors(node))


def declares(node: Node) -> bool:
    if not (parent := node.parent) or not is_variable(node):
        return False
    if parent.type == "import_specifier":
        return parent.named_children[-1] == node
    if parent.type == "dotted_name":
        is_imported = parent.parent and parent.parent.type in ("import_statement", "import_from_statement")
        return bool(is_imported) and parent.named_children[0] == node and not is_module_path(node)
    return parent.type in _DECLARING or is_field(node, _DECLARING_FIELD.get(parent.type, "name"), *_DECLARING_FIELD)


def scopes_of(node: Node) -> Iterator[Node]:
    """Those that a name can see, from the innermost to the file."""
    child, is_nested = node, False
    for one in ancestors(node):
        field = next((name for name in ("name", "body") if one.child_by_field_name(name) == child), "")
        if one.type == "class_definition":
            is_scope = field == "body" and not is_nested  # a method does not see its class's names
        elif one.type == "function_definition":
            is_scope = field == "body" or (not field and declares(node))  # a default value is outside
        else:
            is_script_loop = one.type == "for_statement" and not one.child_by_field_name("left")
            is_scope = (one.type in FUNCTIONS and field != "name") or one.type in _BLOCKS or is_script_loop
        if is_scope or not one.parent:
            is_nested = True
            yield one
        child = one


class Scopes:
    def __init__(self, root: Node) -> None:
        self._root = root
        self._names: dict[str, list[Node]] = {}
        self._declared: dict[str, dict[Node, Node]] = {}
        for node in descendants(root):
            if node.type.endswith(NAME_TYPES) and not node.child_count:
                self._names.setdefault(source(node), []).append(node)

    def named(self, name: str) -> list[Node]:
        return self._names.get(name, [])

    def declarations(self, name: str) -> dict[Node, Node]:
        """For each scope that has the name as its own, the first place that gives it a value."""
        if name not in self._declared:
            nodes = self.named(name)
            passed_on = ("global_statement", "nonlocal_statement")
            outer = {next(scopes_of(node)) for node in nodes if node.parent and node.parent.type in passed_on}
            found = {next(scopes_of(node)): node for node in reversed(nodes) if declares(node)}
            self._declared[name] = {scope: node for scope, node in found.items() if scope not in outer}
        return self._declared[name]

    def declaration(self, node: Node) -> Node | None:
        """`None` for a built-in, a global of the runtime, or a name from `import *`."""
        declared = self.declarations(source(node))
        return next((declared[scope] for scope in scopes_of(node) if scope in declared), None)
