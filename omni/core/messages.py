"""The conversation, in a form that belongs to no provider."""

import os
from typing import Any

from msgspec import Struct

Json = dict[str, Any]


def new_id() -> str:
    """Nine letters and digits: the one shape of call id that every provider accepts."""
    return os.urandom(5).hex()[:9]


class ToolCall(Struct, frozen=True, omit_defaults=True):
    """A call with canonical names and types. One with a `problem` is answered with that text and never runs."""

    id: str
    name: str
    arguments: Json
    problem: str = ""
    by_harness: bool = False
    by_user: bool = False


class Image(Struct, frozen=True):
    media_type: str
    data: bytes


class Replay(Struct, frozen=True):
    """What a provider needs back with a reply, such as signed reasoning. Only the wire that made it reads `data`."""

    model: str  # as ADAPTER:MODEL
    data: bytes


class UserMessage(Struct, frozen=True):
    text: str
    images: tuple[Image, ...] = ()


class AssistantMessage(Struct, frozen=True):
    text: str
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    replay: Replay | None = None


class ToolMessage(Struct, frozen=True):
    call_id: str
    name: str
    output: str
    images: tuple[Image, ...] = ()


Message = UserMessage | AssistantMessage | ToolMessage


class Usage(Struct, frozen=True, omit_defaults=True):
    """Token counts. `cached` and `cache_written` are parts of `input`, and `reasoning` is part of `output`."""

    input: int = 0
    output: int = 0
    cached: int = 0
    reasoning: int = 0
    cache_written: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cached + other.cached,
            self.reasoning + other.reasoning,
            self.cache_written + other.cache_written,
        )
