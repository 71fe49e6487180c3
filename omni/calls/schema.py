"""Gives arguments the names and types that a JSON Schema asks for. What it does not understand passes through."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from omni.calls.attempt import MAX_DEPTH, Number
from omni.calls.names import argument_names
from omni.core.messages import Json

_INTEGERS = range(-(2**63), 2**63)
_TYPES: dict[str, type | tuple[type, ...]] = {
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
    "null": type(None),
}
_BOOLEANS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
_OPEN_ENDED = ("patternProperties", "allOf", "anyOf", "oneOf", "$ref")


class Misfit(Exception):
    """Arguments do not fit. `section` names the text in prompts/calls.md, and `details` fill it in."""

    def __init__(self, section: str, **details: str) -> None:
        self.section = section
        self.details = details


def properties(schema: object) -> Json:
    found = schema.get("properties") if isinstance(schema, dict) else None
    return found if isinstance(found, dict) else {}


def required(schema: Json) -> list[str]:
    found = schema.get("required")
    return [name for name in found if isinstance(name, str)] if isinstance(found, list) else []


def types(schema: Json) -> list[str]:
    """The types that a schema allows, or none if that is not plain to see."""
    options = schema.get("anyOf") or schema.get("oneOf") or [schema]
    found: list[Any] = []
    for option in options if isinstance(options, list) else ():
        kind = option.get("type") if isinstance(option, dict) else None
        found += kind if isinstance(kind, list) else [kind]
    return found if all(isinstance(kind, str) and kind in _TYPES for kind in found) else []


def conform(value: object, schema: object, where: str = "", depth: int = 0) -> Any:
    """Returns plain data that JSON can carry, or raises `Misfit`."""
    if depth > MAX_DEPTH:
        raise Misfit("too-deep", limit=str(MAX_DEPTH))
    rules = schema if isinstance(schema, dict) else {}
    value = _typed(value, types(rules), where)
    if isinstance(value, dict):
        return _object(value, rules, where, depth)
    if isinstance(value, list):
        return [conform(item, rules.get("items"), f"{where}[{at}]", depth + 1) for at, item in enumerate(value)]
    return _scalar(value, where)


def decoded(text: str) -> object:
    """The value that a string spells, however often it was encoded; else the string."""
    from omni.calls.literals import read_whole

    value: object = text
    with suppress(ValueError):
        for _ in range(MAX_DEPTH):
            if not isinstance(value, str):
                break
            value = read_whole(value)
    return value


def _object(given: Json, schema: Json, where: str, depth: int) -> Json:
    known, needed = properties(schema), required(schema)
    prefix = f"{where[:80]}." if where else ""
    # Where any name is allowed, one that looks like an alias may be meant as it stands.
    sources = {_scalar(key, where): key for key in given} if _is_open(schema) else argument_names(given, known)
    sources |= {name: name for name in needed if name in given}
    kept = {
        name: given[key]
        for name, key in sources.items()
        if name not in known or not _is_absent(given[key], known[name], name in needed)
    }
    if missing := [prefix + name for name in needed if name not in kept]:
        raise Misfit("missing", names=", ".join(missing))
    return {name: conform(value, known.get(name), prefix + name, depth + 1) for name, value in kept.items()}


def _is_open(schema: Json) -> bool:
    default = "properties" not in schema
    return schema.get("additionalProperties", default) is not False or any(key in schema for key in _OPEN_ENDED)


def _is_absent(value: object, schema: object, is_required: bool) -> bool:
    kinds = types(schema) if isinstance(schema, dict) else []
    if is_required:
        return value is None and bool(kinds) and "null" not in kinds
    if isinstance(value, str) and kinds and "string" not in kinds:
        return value.strip() in ("", "null", "None")  # how formats without types say nothing
    return value is None


def _typed(value: object, kinds: list[str], where: str) -> object:
    if not kinds or any(_is_a(value, kind) for kind in kinds):
        return value
    if isinstance(value, str):
        value = decoded(value)
    for kind in kinds:
        converted = _CONVERSIONS[kind](value) if kind in _CONVERSIONS else value
        if _is_a(converted, kind):
            return converted
    raise Misfit("wrong-type", name=where or "arguments", type=" or ".join(kinds))


def _is_a(value: object, kind: str) -> bool:
    return kind == "boolean" if isinstance(value, bool) else isinstance(value, _TYPES[kind])


def _as_string(value: object) -> object:
    if isinstance(value, Number):
        return value.spelling
    return str(value) if type(value) is int else value


def _as_integer(value: object) -> object:
    is_exact = isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
    return int(value) if isinstance(value, float) and is_exact else value


def _as_boolean(value: object) -> object:
    return _BOOLEANS.get(str(value).strip().lower(), value) if isinstance(value, str | int) else value


def _as_array(value: object) -> object:
    return [value] if isinstance(value, dict) else value


_CONVERSIONS: dict[str, Callable[[object], object]] = {
    "string": _as_string,
    "integer": _as_integer,
    "boolean": _as_boolean,
    "array": _as_array,
}


def _scalar(value: object, where: str) -> Any:
    """Refuses what JSON cannot carry: replacing it would change the value."""
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            raise Misfit("bad-character", name=where or "arguments") from None
    elif isinstance(value, int) and value not in _INTEGERS:
        raise Misfit("bad-number", name=where)
    elif isinstance(value, float):
        is_rounded = isinstance(value, Number) and value.spelling.lstrip("-").isdigit() and abs(value) > 2**53
        if is_rounded or not math.isfinite(value):
            raise Misfit("bad-number", name=where)
        return float(value)
    return value
