"""Calls in JSON that is not strictly valid, or that names the tool itself."""

import re
from contextlib import suppress
from itertools import chain

from omni.calls.attempt import Attempt
from omni.calls.check import ARGUMENT_KEYS
from omni.calls.literals import Reader, Unreadable, read_whole
from omni.core.messages import Json
from omni.core.provider import RawCall

_NAME_KEYS = ("name", "tool", "tool_name", "function", "action", "recipient_name")
_BOOKKEEPING_KEYS = ("id", "type", "index")
_WRITTEN_NAME = re.compile(r"""["'](?:name|tool|tool_name|action)["']\s{0,9}:\s{0,9}["']([^"'\n]{1,128})["']""")
_NEXT_OBJECT = re.compile(r"[\s,;]*+(?=\{)")
_LEADING_NOISE = re.compile(r"\s*+(?:```\w*+|<[^<>\s]{1,40}>)?")
_TRAILING_NOISE = re.compile(r"(?:[\s,;}\]`]|<[^<>\s]{1,40}>)*+\Z")


def repaired(call: RawCall, cut_off: bool) -> list[Attempt]:
    """The calls in native arguments that are not one valid JSON object."""
    text = call.arguments
    with suppress(Unreadable):
        while isinstance(inner := read_whole(text), str):
            text = inner
    if text.strip() in ("", "null", "None", "[]"):
        return [Attempt(call.name, fault="cut-off" if cut_off else None)]
    reader = Reader(text)
    reader.match(_LEADING_NOISE)
    attempts = read_arguments(call.name, reader)
    if attempts[-1].fault or reader.match(_TRAILING_NOISE):
        return attempts
    # A stray quote can end a string early, and what follows is then the rest of that string.
    return [Attempt(call.name, fault="unreadable")]


def read_arguments(name: str, reader: Reader) -> list[Attempt]:
    """One call of `name` for each object at the cursor."""
    values, failure, _ = _read_values(reader)
    attempts = [Attempt(name, value) for value in values]
    if failure:
        return [*attempts, Attempt(name, fault=failure.fault)]
    return attempts or [Attempt(name)]


def read_envelopes(reader: Reader, tagged: bool) -> list[Attempt]:
    """The calls in objects that hold a name and arguments. Without a tag around them, anything else is data."""
    values, failure, failed_at = _read_values(reader)
    attempts = []
    for value in chain.from_iterable(map(_listed, values)):
        attempt = _opened(value, tagged) if isinstance(value, dict) else None
        if attempt is None and not tagged:
            return []
        attempts.append(attempt or Attempt(""))
    if failure:
        written = reader.text[failed_at : reader.at]
        name = _WRITTEN_NAME.search(written)
        if tagged or "arguments" in written or "parameters" in written:
            attempts.append(Attempt(name[1] if name else "", fault=failure.fault))
    return attempts


def _read_values(reader: Reader) -> tuple[list[object], Unreadable | None, int]:
    """Reads a list, or objects in a row. Those before a failure are whole, so they count."""
    values: list[object] = []
    start = reader.at
    try:
        if reader.take("["):
            for _ in reader.items("]"):
                start = reader.at
                values.append(reader.value())
                start = reader.at
            return values, None, start
        values.append(reader.value())
        while joint := _NEXT_OBJECT.match(reader.text, reader.at):
            start = reader.at = joint.end()
            values.append(reader.value())
    except Unreadable as failure:
        return _distinct(values), failure, start
    return _distinct(values), None, start


def _distinct(values: list[object]) -> list[object]:
    """Streams that are joined wrongly repeat an object, or pad it with empty ones."""
    by_content = {repr(sorted(value.items()) if isinstance(value, dict) else value): value for value in values}
    return [value for value in by_content.values() if value != {}]


def _listed(value: object) -> list[object]:
    calls = value.get("tool_calls") if isinstance(value, dict) else None
    return calls if isinstance(calls, list) else [value]


def _opened(envelope: Json, tagged: bool) -> Attempt | None:
    for key in ("function", "function_call", "tool_call"):
        if isinstance(envelope.get(key), dict):
            envelope = envelope[key]
    name_key = next((key for key in _NAME_KEYS if isinstance(envelope.get(key), str)), None)
    if name_key is None:
        return None
    name = envelope[name_key]
    for key in ARGUMENT_KEYS if tagged else ("arguments", "parameters"):
        if key in envelope:
            return None if not tagged and _is_definition(envelope, key) else Attempt(name, envelope[key])
    beside = {key: value for key, value in envelope.items() if key != name_key and key not in _BOOKKEEPING_KEYS}
    return Attempt(name, beside) if tagged else None


def _is_definition(envelope: Json, key: str) -> bool:
    """A tool's description has a name and `parameters` too."""
    inner = envelope[key]
    if not isinstance(inner, dict):
        return isinstance(inner, list) and bool(inner)
    is_schema = isinstance(inner.get("properties"), dict) or inner.get("type") == "object"
    is_typed = bool(inner) and all(isinstance(value, dict) and "type" in value for value in inner.values())
    return is_schema or is_typed or (key == "parameters" and "description" in envelope)
