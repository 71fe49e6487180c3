"""A call as the model wrote it, before its name and arguments are checked."""

from typing import Literal

from msgspec import Struct

MAX_DEPTH = 32  # levels of nesting in a call's arguments; deeper ones are refused

Fault = Literal["cut-off", "unreadable"]  # sections of prompts/calls.md


class Attempt(Struct, frozen=True):
    name: str
    arguments: object = None
    positional: tuple[object, ...] = ()
    fault: Fault | None = None


class Number(float):
    """A number that remembers its spelling, so that `1.10` is still "1.10" where a string is wanted."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling
