"""What a tool is, to the model and to the executor."""

from collections.abc import Awaitable, Callable
from enum import StrEnum
from typing import Any, Generic, TypeVar

from msgspec import Struct

from omni.core.messages import Json

Context = TypeVar("Context")


class Effect(StrEnum):
    """What a tool can do, which decides its permission and whether it may run beside others."""

    READ = "read"
    WRITE = "write"
    EXECUTE = "execute"
    FETCH = "fetch"
    EXTERNAL = "external"  # another program's tool, which may do anything
    REMEMBER = "remember"  # what it saves is shown to the model in later conversations
    DELEGATE = "delegate"  # each call of the agent is judged in its turn
    SWITCH_MODE = "switch_mode"


class ToolSpec(Struct, frozen=True):
    """The part of a tool that a model is shown. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: Json


class Tool(Struct, Generic[Context], frozen=True):
    """A spec and its function. The executor converts a call's arguments to `arguments` before `run` sees them."""

    spec: ToolSpec
    effect: Effect
    arguments: type[Struct] | type[dict[str, Any]]
    run: Callable[[Any, Context], Awaitable[str]]
    preview: Callable[[Any, Context], str] | None = None  # the diff that the call would make
