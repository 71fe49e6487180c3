"""Giving a server's tools names and schemas that every provider takes."""

import re
from collections.abc import Container
from hashlib import sha256
from itertools import count
from typing import Any

from omni.core.messages import Json
from omni.core.text import encodable, one_line

MAX_NAME = 64
MAX_SLUG = 24
MAX_DESCRIPTION = 400
MAX_ARGUMENT_DESCRIPTION = 160
_MAX_DEPTH = 12
_MAX_REFERENCES = 100  # inlining can grow a schema exponentially
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")
_NOISE = frozenset({"$schema", "$id", "$comment", "$defs", "definitions", "$ref", "title", "examples"})
_CHOICES = ("allOf", "anyOf", "oneOf")
_SUBSCHEMAS = frozenset({"items", "prefixItems", "additionalProperties", "not", "if", "then", "else", *_CHOICES})


def server_slug(name: str, taken: Container[str]) -> str:
    """Never holds `__`, so that the prefix of a tool's name says whose it is."""
    return _unique(re.sub("_+", "_", _UNSAFE.sub("_", name)).strip("_") or "server", name, MAX_SLUG, taken)


def tool_name(slug: str, name: str, taken: Container[str]) -> str:
    return _unique(f"mcp__{slug}__{_UNSAFE.sub('_', name)}", name, MAX_NAME, taken)


def is_plain(name: str) -> bool:
    return not _UNSAFE.search(name)


def _unique(wanted: str, original: str, limit: int, taken: Container[str]) -> str:
    if len(wanted) <= limit and wanted not in taken:
        return wanted
    marks = (sha256(ascii((original, attempt)).encode()).hexdigest()[:6] for attempt in count())
    return next(name for mark in marks if (name := f"{wanted[: limit - 7]}-{mark}") not in taken)


def short(description: str, limit: int = MAX_DESCRIPTION) -> str:
    return encodable(one_line(description, limit))


def object_schema(schema: Json) -> Json:
    """Providers refuse a root that is a choice, and many chat templates drop `$ref`."""
    root = _Inliner(schema).tidy(schema, ())
    properties, required = root.get("properties", {}), root.get("required", [])
    choices = {key: root[key] for key in _CHOICES if isinstance(root.get(key), list)}
    merged: Json = {}
    for option in reversed([option for options in choices.values() for option in options]):
        merged |= option.get("properties", {})
    properties = merged | properties
    required += [name for option in choices.get("allOf", ()) for name in option.get("required", ())]
    kept: Json = {key: root[key] for key in ("additionalProperties", "patternProperties") if key in root}
    needed = {"required": list(dict.fromkeys(required))} if required else {}
    return {"type": "object", "properties": properties, **needed, **kept}


class _Inliner:
    def __init__(self, root: Json) -> None:
        self._root, self._references = root, 0

    def tidy(self, schema: object, within: tuple[str, ...], depth: int = 0) -> Json:
        """What cannot be shown becomes `{}`, which allows anything. The server still checks the call."""
        if not isinstance(schema, dict) or depth > _MAX_DEPTH:
            return {}
        tidied: Json = {}
        if isinstance(reference := schema.get("$ref"), str) and reference not in within:
            self._references += 1
            if self._references <= _MAX_REFERENCES:
                tidied = self.tidy(self._target(reference), (*within, reference), depth + 1)
        for key, value in schema.items():
            if key in ("properties", "patternProperties"):
                members = value.items() if isinstance(value, dict) else ()
                tidied[key] = {name: self.tidy(member, within, depth + 1) for name, member in members}
            elif key in _SUBSCHEMAS and isinstance(value, list):
                tidied[key] = [self.tidy(member, within, depth + 1) for member in value]
            elif key in _SUBSCHEMAS and isinstance(value, dict):
                tidied[key] = self.tidy(value, within, depth + 1)
            elif key == "required":
                tidied[key] = [name for name in value if isinstance(name, str)] if isinstance(value, list) else []
            elif key == "description":
                tidied[key] = short(str(value), MAX_ARGUMENT_DESCRIPTION)
            elif key not in _NOISE:
                tidied[key] = value
        if tidied.get("type") == "array":
            tidied.setdefault("items", {})  # OpenAI refuses an array without
        return tidied

    def _target(self, reference: str) -> object:
        start, *steps = reference.split("/")
        found: Any = self._root if start == "#" else None
        for step in steps:
            found = found.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
        return found
