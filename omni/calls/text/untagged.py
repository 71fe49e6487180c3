"""JSON and Python with no call tag, which is a call only by its shape and its place in the reply."""

import re

from omni.calls.json_calls import read_envelopes
from omni.calls.literals import Reader
from omni.calls.text.intent import illustrates
from omni.calls.text.python_calls import read_python_calls
from omni.calls.text.source import CLOSING_TAG, Piece, Source

_CLOSED = re.compile(rf"\s*+(?:{CLOSING_TAG})")
_ENDS_LINE = re.compile(r"[ \t\r]*+(?:\n|\Z)")


def bare_json(source: Source, opener: re.Match[str]) -> Piece | None:
    reader = Reader(source.text, opener.start())
    attempts = read_envelopes(reader, tagged=False)
    if attempts and _CLOSED.match(source.text, reader.at):
        return source.calls(attempts, reader.at)
    if source.names_a_tool(attempts) and not source.lead(opener.start()):
        return Piece("calls", reader.at, attempts, only_if_last=True)
    return _data(source, opener, reader)


def json_behind_token(source: Source, opener: re.Match[str]) -> Piece | None:
    """Small models put their calls behind whichever special token comes to mind."""
    reader = Reader(source.text, opener.end())
    attempts = read_envelopes(reader, tagged=False)
    return source.calls(attempts, reader.at) if attempts else _data(source, opener, reader)


def bare_python(source: Source, opener: re.Match[str]) -> Piece | None:
    lead, is_list = source.lead(opener.start()), opener[0].startswith("[")
    if lead and not is_list:
        return None
    reader = Reader(source.text, opener.start(), python=True)
    attempts = read_python_calls(reader)
    if not source.names_a_tool(attempts) or any(attempt.positional for attempt in attempts if lead):
        return _data(source, opener, reader)
    if _CLOSED.match(source.text, reader.at):
        return source.calls(attempts, reader.at)
    if illustrates(lead):
        return _data(source, opener, reader)
    opens_reply = is_list and not lead and _ENDS_LINE.match(source.text, reader.at)
    return Piece("calls", reader.at, attempts, only_if_last=not opens_reply)


def _data(source: Source, opener: re.Match[str], reader: Reader) -> Piece:
    """Skips what was read, since markup inside the strings of data is data too."""
    return source.unclosed(opener.end(), max(reader.at, opener.end()))
