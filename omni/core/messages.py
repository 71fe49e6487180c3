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


class UserMessage(Struct, frozen=True):
    text: str


class AssistantMessage(Struct, frozen=True):
    text: str
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()


class ToolMessage(Struct, frozen=True):
    call_id: str
    name: str
    output: str


Message = UserMessage | AssistantMessage | ToolMessage


class Usage(Struct, frozen=True, omit_defaults=True):
    """Token counts. `cached` is part of `input`, and `reasoning` is part of `output`."""

    input: int = 0
    output: int = 0
    cached: int = 0
    reasoning: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cached + other.cached,
            self.reasoning + other.reasoning,
        )
