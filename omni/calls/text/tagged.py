"""Calls behind a tag or a special token: Hermes, Granite, Llama, Mistral, DeepSeek, Kimi and Gemma."""

import re

from omni.calls.attempt import Attempt
from omni.calls.json_calls import read_arguments, read_envelopes
from omni.calls.literals import Reader
from omni.calls.text.python_calls import CALL, read_python_calls
from omni.calls.text.source import CLOSING_TAG, NAME, Piece, Source

SEPARATOR = r"\[ARGS\]|<[｜|]tool[▁_ ]sep[｜|]>|<\|tool_call_argument_begin\|>"
_FENCE = r"(?P<fence>```\w{0,20}\s*+)?"
JSON_BODY = rf"{_FENCE}(?=\{{|\[\s*+\{{)"
PYTHON_BODY = rf"{_FENCE}(?=\[?\s*+{CALL})"
NAMED_BODY = (
    rf"(?:function\s?(?:{SEPARATOR})(?=\w))?(?P<name>{NAME})(?:\[CALL_ID\][\w-]{{0,64}})?\s*+"
    rf"(?P<separator>{SEPARATOR})?\s*+{_FENCE}(?=\{{|{CLOSING_TAG}|\Z)"
)
_FENCE_END = re.compile(r"\s*+```")
_SURPLUS_BRACES = re.compile(rf"[\s}};]*+(?={CLOSING_TAG}|\Z)")


def json_body(source: Source, opener: re.Match[str]) -> Piece | None:
    reader = Reader(source.text, opener.end())
    return _piece(source, opener, read_envelopes(reader, tagged=True) or [Attempt("")], reader.at)


def python_body(source: Source, opener: re.Match[str]) -> Piece | None:
    reader = Reader(source.text, opener.end(), python=True)
    return _piece(source, opener, read_python_calls(reader), reader.at)


def named_body(source: Source, opener: re.Match[str]) -> Piece | None:
    """The tool's name and then its arguments, with or without a token between them."""
    name, reader = opener["name"], Reader(source.text, opener.end())
    if reader.peek() == "{":
        return _piece(source, opener, read_arguments(name, reader), reader.at)
    if not opener["separator"] and not source.schema(name) and not source.cut_off:
        return None  # a word between two tags that prose mentions
    if reader.peek():
        return _piece(source, opener, [Attempt(name)], reader.at)
    return (
        Piece("calls", reader.at, [Attempt(name, fault="cut-off")]) if source.cut_off or opener["separator"] else None
    )


def _piece(source: Source, opener: re.Match[str], attempts: list[Attempt], end: int) -> Piece:
    if rest := (_FENCE_END if opener["fence"] else _SURPLUS_BRACES).match(source.text, end):
        end = rest.end()
    return source.calls(attempts, end)
