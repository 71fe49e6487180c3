"""Inline code, quotes and fences, which show calls far more often than they make them."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from omni.calls.attempt import Attempt
from omni.calls.json_calls import read_envelopes
from omni.calls.literals import Reader
from omni.calls.text.intent import announces, illustrates
from omni.calls.text.python_calls import read_python_calls
from omni.calls.text.source import Piece, Source

FENCE = (
    r"(?:^[ \t]{0,12}|(?<![`~])(?=```\w{1,20}\r?\n))(?P<marks>`{3,12}+|~{3,12}+)"
    r"[ \t]?(?P<language>[\w+-]{0,20})[^\n`]{0,100}+\n"
)
_CALL_LANGUAGES = ("tool_code", "tool_call", "tool_calls", "tool_use", "tool")
_DATA_LANGUAGES = ("", "json", "jsonc", "json5", "jsonl", "xml", "text")
_LINE_END = re.compile(r"\n|\Z")
_PARAGRAPH_END = re.compile(r"\n[ \t\r]*+\n|\Z")

ReadTagged = Callable[[Source], Sequence[Attempt]]


def quoted(source: Source, opener: re.Match[str]) -> Piece | None:
    """A block quote's line, or an indented block, in an answer that has already begun or is a quote itself."""
    is_indented = not opener[0].strip()
    return (
        None if is_indented and not source.lead(opener.start()) else Piece("prose", _end(source, opener, is_indented))
    )


def inline_code(source: Source, opener: re.Match[str]) -> Piece | None:
    # A stray backtick must not hide a call on a later line, so only quoted markup may span lines.
    spans_lines = source.text.startswith(("<", "[", "{", "Action", "Thought"), opener.end())
    closer = source.search(_backticks(len(opener[0])), opener.end())
    return Piece("prose", closer.end()) if closer and closer.end() <= _end(source, opener, spans_lines) else None


def fence(source: Source, opener: re.Match[str], read_tagged: ReadTagged) -> Piece | None:
    language, lead = opener["language"].lower(), source.lead(opener.start())
    if language in _CALL_LANGUAGES and not illustrates(lead):
        return _call_fence(source, opener, only_if_last=bool(lead) and not announces(lead))
    closer = source.search(_fence_end(opener["marks"]), opener.end())
    end = closer.end() if closer else len(source.text)
    if not lead or announces(lead):
        body = source.text[opener.end() : closer.start() if closer else end].strip()
        inner = Source(body, source.tools, source.cut_off and not closer)
        attempts: Sequence[Attempt] = ()
        if language in _DATA_LANGUAGES:
            attempts = _json_calls(inner) or read_tagged(inner)
        if attempts:
            return Piece("calls", end, attempts, only_if_last=True)
    return Piece("prose", end) if closer else source.unclosed(opener.end(), end)


def _call_fence(source: Source, opener: re.Match[str], only_if_last: bool) -> Piece:
    """Reads the calls before looking for the closing fence, because a string in them may hold one."""
    reader = Reader(source.text, opener.end())
    if source.text[opener.end() : opener.end() + 40].lstrip("[ \t\r\n").startswith("{"):
        attempts = read_envelopes(reader, tagged=True)
    else:
        reader = Reader(source.text, opener.end(), python=True)
        attempts = read_python_calls(reader)
    closer = source.search(_fence_end(opener["marks"]), max(reader.at - 13, opener.end()))
    if closer and closer.end() < reader.at:
        closer = source.search(_fence_end(opener["marks"]), reader.at)
    return Piece("calls", closer.end() if closer else len(source.text), attempts, only_if_last=only_if_last)


def _json_calls(body: Source) -> list[Attempt]:
    reader = Reader(body.text)
    attempts = read_envelopes(reader, tagged=False)
    return attempts if body.names_a_tool(attempts) and not reader.peek() else []


def _end(source: Source, opener: re.Match[str], of_paragraph: bool) -> int:
    found = source.search(_PARAGRAPH_END if of_paragraph else _LINE_END, opener.end())
    return found.start() if found else len(source.text)


@cache
def _backticks(count: int) -> re.Pattern[str]:
    return re.compile(rf"(?<!`)`{{{count}}}(?!`)")


@cache
def _fence_end(marks: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^[ \t]{{0,12}}|(?<=[}}\])>])){marks}{marks[0]}*+(?=[ \t\r]*+(?:$|<))", re.MULTILINE)
