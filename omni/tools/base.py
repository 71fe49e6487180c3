"""Declaring a tool: its schema comes from its arguments, and its description from `prompts/tools.md`."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from msgspec import Struct
from msgspec.structs import fields, replace

from omni.config.bundled import prompt
from omni.core.commands import Answer
from omni.core.events import Mode, Question
from omni.core.messages import Image, Json
from omni.core.system import Launch
from omni.core.tool import Effect, Tool, ToolSpec
from omni.safety.redaction import Redactor
from omni.tools.shell import Shell
from omni.workspace import Workspace

Arguments = TypeVar("Arguments", bound=Struct)
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


class Sight(Struct, frozen=True):
    """What the model has seen of a file: a hash of that version, and its first line that was never shown, if any."""

    version: int
    unread: int | None = None


async def _ask_nobody(question: Question) -> None:
    return None


class ToolContext(Struct, frozen=True):
    workspace: Workspace
    shell: Shell
    may_read: Callable[[str], bool]  # whether a search may look in a file that the call did not name
    redactor: Redactor
    set_mode: Callable[[Mode], None]
    seen: dict[Path, Sight]
    launch: Launch | None = None  # the confinement that the executor has chosen
    room: int = 50_000  # the bytes that this call's result may take
    attach: Callable[[Image], None] | None = None  # adds an image to the result; `None` if the model takes none
    show: Callable[[str], None] = lambda text: None  # live output, for the user
    ask: Callable[[Question], Awaitable[Answer | None]] = _ask_nobody
    call_id: str = ""
    stdin: str = ""  # for a command of the harness's


AnyTool = Tool[ToolContext]


def tool(
    effect: Effect, preview: Callable[[Any, ToolContext], str] | None = None
) -> Callable[[Callable[[Arguments, ToolContext], Awaitable[str]]], AnyTool]:
    def decorate(run: Callable[[Arguments, ToolContext], Awaitable[str]]) -> AnyTool:
        name = run.__name__
        return replace(
            declare(name, prompt(f"tools/{name}"), effect, run.__annotations__["args"], run), preview=preview
        )

    return decorate


def declare(
    name: str,
    description: str,
    effect: Effect,
    arguments: type[Arguments],
    run: Callable[[Arguments, ToolContext], Awaitable[str]],
) -> AnyTool:
    return Tool(ToolSpec(name, description, _schema(arguments)), effect, arguments, run)


def _schema(kind: Any) -> Json:
    """Inline and bare: many chat templates drop `$ref`, and every byte here is read on each first request."""
    if kind in _JSON_TYPES:
        return {"type": _JSON_TYPES[kind]}
    if get_origin(kind) is list:
        return {"type": "array", "items": _schema(get_args(kind)[0])}
    members = fields(kind)
    return {
        "type": "object",
        "properties": {member.name: _schema(member.type) for member in members},
        "required": [member.name for member in members if member.required],
    }
