"""Parsing source files, and finding their syntax errors."""

import json
import warnings
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser, Query, QueryCursor

MAX_PARSED_CHARACTERS = 1_000_000
NAME_TYPES = ("identifier", "identifier_pattern")  # how the type of each node that is a name ends
_GRAMMARS = {
    "python": ("tree_sitter_python", "language"),
    "javascript": ("tree_sitter_javascript", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
}
_LANGUAGES = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
}


def language_of(path: str) -> str:
    """Empty for a file that Omni has no grammar for."""
    return _LANGUAGES.get(PurePosixPath(path).suffix.lower(), "")


@cache
def _grammar(language: str) -> Language:
    module, function = _GRAMMARS[language]
    return Language(getattr(import_module(module), function)())


def parse(text: str, language: str) -> Node:
    return Parser(_grammar(language)).parse(text.encode(errors="surrogatepass")).root_node


def source(node: Node | None) -> str:
    return (node.text or b"").decode(errors="surrogatepass") if node else ""


def descendants(node: Node) -> Iterator[Node]:
    """In the order of the text, without recursion."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending.extend(reversed(current.children))


def names_in(node: Node, language: str) -> frozenset[str]:
    return frozenset(map(source, QueryCursor(_name_query(language)).captures(node).get("name", ())))


@cache
def _name_query(language: str) -> Query:
    grammar = _grammar(language)
    kinds = {grammar.node_kind_for_id(one) for one in range(grammar.node_kind_count) if grammar.node_kind_is_named(one)}
    return Query(grammar, " ".join(f"({kind}) @name" for kind in kinds if kind and kind.endswith(NAME_TYPES)))


def syntax_error(path: str, text: str) -> str:
    """The first error, as "line N: what", or nothing if the text is sound or cannot be judged."""
    if len(text) > MAX_PARSED_CHARACTERS:
        return ""
    language = language_of(path)
    if language == "python":
        return _python_error(text)
    if language:
        root = parse(text, language)
        bad = next((n for n in descendants(root) if n.is_error or n.is_missing), None) if root.has_error else None
        if not bad:
            return ""
        what = f"missing {bad.type}" if bad.is_missing else f"cannot read {source(bad)[:40]!r}"
        return f"line {bad.start_point[0] + 1}: {what}"
    return _data_error(path, text)


def _python_error(text: str) -> str:
    """The compiler is exact where the grammar is forgiving, about indentation above all."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text.encode(errors="replace").decode(), "<edited>", "exec", dont_inherit=True)
    except SyntaxError as error:
        # The project may use a newer Python than Omni does; the grammar knows the newer syntax.
        may_be_newer = error.msg.startswith(("f-string", "expected '('", "invalid syntax"))
        if not (may_be_newer and not parse(text, "python").has_error):
            return f"line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError, MemoryError):
        pass
    return ""


def _data_error(path: str, text: str) -> str:
    import tomllib

    try:
        if path.endswith(".toml"):
            tomllib.loads(text)
        elif path.endswith(".json") and "//" not in text.replace("://", "") and "/*" not in text:
            json.loads(text or "0")
    except (ValueError, RecursionError) as error:
        return str(error)
    return ""
