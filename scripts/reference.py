"""Prints docs/reference.md, from the docstrings of `omni.api`: .venv/bin/python scripts/reference.py"""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import get_args

from omni import api

Function = ast.FunctionDef | ast.AsyncFunctionDef


def definition(thing: object) -> ast.ClassDef | Function:
    node = ast.parse(textwrap.dedent(inspect.getsource(inspect.unwrap(thing)))).body[0]  # type: ignore[arg-type]
    assert isinstance(node, ast.ClassDef | Function)
    return node


def fields(node: ast.ClassDef) -> str:
    return ", ".join(ast.unparse(one).replace("ev.", "") for one in node.body if isinstance(one, ast.AnnAssign))


def function(node: Function, owner: str = "") -> str:
    is_property = any(ast.unparse(one) == "property" for one in node.decorator_list)
    arguments = ast.unparse(node.args).removeprefix("self").removeprefix(", ")
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    head = f"{owner}{node.name}" + f"({arguments})" * (not is_property) + returns
    head = ("async " * isinstance(node, ast.AsyncFunctionDef) + head).replace("ev.", "events.")
    return f"```text\n{textwrap.fill(head, 110, subsequent_indent='    ')}\n```\n\n{ast.get_docstring(node)}"


def described(name: str, thing: object) -> Iterator[str]:
    yield f"## `{name}`"
    if thing is api.events:
        yield "Each is a frozen struct. `type` is its name in `--json` and on the server's wire."
        rows = ["| Event | `type` | Fields | |", "|---|---|---|---|"]
        for kind in get_args(api.events.Event):
            names, about = ", ".join(kind.__struct_fields__), " ".join((kind.__doc__ or "").split())
            rows.append(f"| `{kind.__name__}` | `{kind.__struct_config__.tag}` | {names} | {about} |")
        yield "\n".join(rows)
    elif members := get_args(thing):
        names = ", ".join(f"`{getattr(one, '__name__', one)}`" for one in members)
        yield f"One of {names}."
    elif isinstance(node := definition(thing), Function):
        yield function(node)
    else:
        yield from described_class(name, node)


def described_class(name: str, node: ast.ClassDef) -> Iterator[str]:
    attributes = [
        f"- `{ast.unparse(one)}`: {ast.literal_eval(below.value)}"
        for one, below in pairwise(node.body)
        if isinstance(one, ast.AnnAssign) and isinstance(below, ast.Expr)
    ]
    if fields(node) and not attributes:
        yield f"```text\n{textwrap.fill(f'{name}({fields(node)})', 110, subsequent_indent='    ')}\n```"
    yield from filter(None, [ast.get_docstring(node), "\n".join(attributes)])
    for one in node.body:
        if isinstance(one, Function) and ast.get_docstring(one):
            yield function(one, f"{name}.")


parts = ["# `omni.api`", "Made from the docstrings by `scripts/reference.py`. [Python](python.md) is the introduction."]
print("\n\n".join([*parts, *(part for name in api.__all__ for part in described(name, getattr(api, name)))]))
