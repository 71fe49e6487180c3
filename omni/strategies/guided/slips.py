"""The usual one-line slips, each undone in turn. A quick check can try dozens in the time of one reply."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from tree_sitter import Node

from omni.core.checks import Failure, is_test_file
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Definition, Outline
from omni.workspace.code.syntax import descendants, source

Swap = tuple[float, Node, str]  # how common that slip is, the node, and the text to put in its place


def _both_ways(pairs: str) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for pair in pairs.split():
        one, other = pair.split(",")
        table.setdefault(one, []).append(other)
        table.setdefault(other, []).append(one)
    return table


_BOUNDS = _both_ways("<,<= >,>=")
_OPERATORS = _both_ways("<,> <=,>= ==,!= ===,!== +,- *,/ /,// and,or &&,|| ||,?? &,| &,^ =,+= +=,-= &=,^= &=,|= <<,>>")
_OPPOSITES = _both_ways(
    """True,False true,false min,max any,all some,every floor,ceil upper,lower toUpperCase,toLowerCase keys,values
    ljust,rjust lstrip,rstrip padStart,padEnd trimStart,trimEnd startswith,endswith startsWith,endsWith find,rfind
    split,rsplit partition,rpartition indexOf,lastIndexOf append,extend push,unshift pop,shift pop,popleft
    replace,replaceAll match,search match,fullmatch break,continue int,round if,while"""
)
_OPERATIONS = ("_operator", "binary_expression", "assignment", "assignment_expression")
_CONSTANTS = {True: ("None", "True", "False"), False: ("null", "undefined", "true", "false")}  # by "is it Python"
_ARGUMENTS = ("argument_list", "arguments")


def variants(
    places: Mapping[Definition, float], failures: Sequence[Failure], project: ProjectMap
) -> Iterator[tuple[Definition, str]]:
    """Each place with its file's text after one slip is undone. The likeliest come first."""
    # Almost any change to a line dodges its crash, as `*` for `/` does. That mostly wants a guard, which is no slip.
    swaps = _edge_swaps if len(failures) == 1 and _is_an_accident(failures[0], project) else _swaps
    found: list[tuple[float, Definition, Node, str]] = []
    for place, suspicion in places.items():
        file = project.outline(place.path)
        if file.language and place.kind in ("function", "variable"):
            found += [(suspicion**2 * odds, place, node, text) for odds, node, text in swaps(place, file, project)]
    for _, place, node, text in sorted(found, key=lambda one: -one[0]):
        data = project.texts[place.path].encode(errors="surrogatepass")
        before, after = (
            part.decode(errors="surrogatepass") for part in (data[: node.start_byte], data[node.end_byte :])
        )
        yield place, before + text + after


def stubs(place: Definition, project: ProjectMap) -> Iterator[str]:
    """The file with the place made to return a constant. Tests that such a stub passes can vouch for nothing."""
    file = project.outline(place.path)
    first = place.doc[1] if place.doc else place.body
    if place.kind == "function" and first < place.end:
        indent = re.sub(r"\S.*", "", next(filter(str.strip, file.lines[first : place.end]), ""))
        for constant in ("0", "1", "''", "[]", "{}", *_CONSTANTS[file.language == "python"]):
            yield "\n".join([*file.lines[:first], f"{indent}return {constant}", *file.lines[first:], ""])


def _is_an_accident(failure: Failure, project: ProjectMap) -> bool:
    """A crash in the code itself, as against a wrong value or an error that it raises on purpose."""
    if not failure.frames or is_test_file((frame := failure.frames[-1]).path):
        return False
    line = "".join(project.outline(frame.path).lines[frame.line - 1 : frame.line])
    return not re.search(r"\b(?:raise|throw)\b", line)


def _edge_swaps(place: Definition, file: Outline, project: ProjectMap) -> Iterator[Swap]:
    """Only those that move a boundary by one, and so leave what the code does elsewhere."""
    for node in _nodes_of(place, file):
        yield from _off_by_one(node)
        yield from (swap for swap in _wrong_token(node) if swap[2] in _BOUNDS.get(source(node), ()))


def _swaps(place: Definition, file: Outline, project: ProjectMap) -> Iterator[Swap]:
    nodes = _nodes_of(place, file)
    variables = sorted({*place.parameters, *(source(node) for node in nodes if _is_assigned(node))})
    for node in nodes:
        yield from _wrong_token(node)
        yield from _off_by_one(node)
        yield from _wrong_order(node)
        if node.type == "identifier" and source(node) in variables and not _is_assigned(node):
            yield from ((0.3 / len(variables), node, other) for other in variables if other != source(node))
        if node.type in _ARGUMENTS:
            yield from _forgotten_argument(node, variables, file, project)
    yield from _forgotten_line(place, nodes, file)


def _nodes_of(place: Definition, file: Outline) -> list[Node]:
    first = place.body if place.kind == "function" and place.body < place.end else place.head
    top = file.root.descendant_for_point_range((place.head, len(place.indent)), (place.end - 1, len(place.indent)))
    return [node for node in descendants(top or file.root) if first <= node.start_point[0] < place.end]


def _is_assigned(node: Node) -> bool:
    if node.type == "identifier" and node.parent and node.parent.type.endswith(("pattern_list", "_pattern")):
        return True
    parent = node.parent
    binds = parent and parent.type.startswith(("assignment", "variable_declarator", "for_"))
    return bool(node.type == "identifier" and parent and binds and parent.named_children[0] == node)


def _wrong_token(node: Node) -> Iterator[Swap]:
    text, parent = source(node), node.parent
    if not node.child_count and parent and node.type not in ("string_content", "string_fragment", "comment"):
        if parent.type.endswith(_OPERATIONS):
            yield from ((1, node, other) for other in _BOUNDS.get(text, ()))
            yield from ((0.5, node, other) for other in _OPERATORS.get(text, ()))
        yield from ((0.7, node, other) for other in _OPPOSITES.get(text, ()))
    if node.type in ("boolean_operator", "binary_expression", "comparison_operator"):
        # Both ends of a range are usually wrong together.
        for pattern, mended in ((r"([<>])=", r"\1"), (r"(?<= )([<>])(?= )", r"\1=")):
            if len(re.findall(pattern, text)) > 1:
                yield 1, node, re.sub(pattern, mended, text)
    elif node.type == "not_operator" or (node.type == "unary_expression" and text.startswith("!")):
        yield 0.5, node, source(node.named_children[-1])
    elif node.type == "regex":
        yield from ((0.6, node, text + flag) for flag in "gi" if flag not in text.rpartition("/")[2])


def _off_by_one(node: Node) -> Iterator[Swap]:
    text, parent = source(node), node.parent
    if re.fullmatch(r"[012]", text) and node.type in ("integer", "number"):
        yield from ((0.4, node, str(int(text) + step)) for step in (1, -1))
    elif node.type in ("binary_operator", "binary_expression") and re.search(r" [-+] 1$", text):
        yield 0.7, node, source(node.children[0])
    elif parent and node.type in ("identifier", "call", "member_expression"):
        called = source(parent.prev_sibling).rpartition(".")[2] if parent.type in _ARGUMENTS else ""
        is_index = parent.type.startswith("subscript") and parent.named_children[0] != node
        if is_index or parent.type == "slice" or called in ("range", "slice", "substring"):
            yield from ((0.35, node, f"{text} {sign} 1") for sign in "+-")
        elif called and node.type == "identifier":
            yield from ((0.05, node, f"{text} {sign} 1") for sign in "+-")


def _wrong_order(node: Node) -> Iterator[Swap]:
    is_list = node.type in (*_ARGUMENTS, "tuple", "expression_list")
    is_operation = node.type in ("binary_operator", "binary_expression") and source(node.children[1]) in "-/%+"
    if is_list or is_operation:
        data, base = node.text or b"", node.start_byte
        for one, other in pairwise(node.named_children):
            a, b, c, d = (at - base for at in (one.start_byte, one.end_byte, other.start_byte, other.end_byte))
            yield 0.25, node, (data[:a] + data[c:d] + data[b:c] + data[a:b] + data[d:]).decode(errors="surrogatepass")


def _forgotten_argument(arguments: Node, variables: list[str], file: Outline, project: ProjectMap) -> Iterator[Swap]:
    """One that other calls of the same function pass, or a value at hand with the name of the next parameter."""
    callee, given = source(arguments.prev_sibling), [source(one) for one in arguments.named_children]
    extras = {
        source(one.named_children[len(given)])
        for one in descendants(file.root)
        if one.type in _ARGUMENTS and len(one.named_children) > len(given) and source(one.prev_sibling) == callee
    }
    owners = {text.partition(".")[0] for text in given if re.fullmatch(r"\w+\.\w+", text)}
    for definition in project.definitions:
        if definition.name == callee.rpartition(".")[2] and len(definition.parameters) > len(given):
            name = definition.parameters[len(given)]
            extras |= {name} & set(variables) | {f"{owner}.{name}" for owner in owners}
    for extra in sorted(extras):
        yield 0.8, arguments, f"{source(arguments)[:-1].rstrip(' ,')}{', ' * bool(given)}{extra})"


def _forgotten_line(place: Definition, nodes: list[Node], file: Outline) -> Iterator[Swap]:
    """Where a sibling has the same line as this place, what the sibling does next."""
    own = {line.strip() for line in place.lines(place.body, place.end)}
    starts = {node.start_point[0]: node for node in reversed(nodes) if node.type.endswith("statement")}
    for sibling in file.members(place.parent):
        lines = sibling.lines(sibling.body, sibling.end) if sibling.kind == "function" else []
        for shared, following in pairwise(lines):
            if len(shared.strip()) > 12 and shared.strip() in own and following.strip() not in own:
                for row, node in starts.items():
                    if file.lines[row - 1].strip() == shared.strip():
                        yield 0.5, node, f"{following.strip()}\n{file.lines[row][: node.start_point[1]]}{source(node)}"
