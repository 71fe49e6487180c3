"""Rewriting a history, at send time, into one that a server takes.

A message's new form depends on no later message, so that each request still begins with the one before it.
"""

import re
from binascii import b2a_base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any
from zlib import crc32

import msgspec
from msgspec.structs import replace

from omni.config.bundled import prompt
from omni.core.messages import AssistantMessage, Image, Json, Message, ToolMessage, UserMessage
from omni.core.tool import ToolSpec

_PORTABLE_ID = re.compile(r"[A-Za-z0-9]{9}")
_COMBINATORS = ("anyOf", "oneOf", "allOf")


def given(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def json_text(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def base64(image: Image) -> str:
    return b2a_base64(image.data, newline=False).decode()


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{base64(image)}"


def function_tools(tools: Sequence[ToolSpec]) -> list[Json]:
    return [{"type": "function", "function": tool} for tool in tools]


def with_object_schema(tool: ToolSpec) -> ToolSpec:
    """Hosted services want a plain object at the top of a schema. An MCP server's may be a union, or empty."""
    schema = tool.parameters
    branches = [one for key in _COMBINATORS for one in schema.get(key, ()) if isinstance(one, dict)]
    properties = {name: value for one in (*branches, schema) for name, value in (one.get("properties") or {}).items()}
    rest = {key: value for key, value in schema.items() if key not in (*_COMBINATORS, "$schema", "not", "enum")}
    return replace(tool, parameters=rest | {"type": "object", "properties": properties})


def with_portable_ids(messages: Iterable[Message]) -> Iterator[Message]:
    """Gives each call an id that is unique, and of the one shape that every provider takes."""
    used: set[str] = set()
    renamed: dict[str, list[str]] = {}
    for message in messages:
        if isinstance(message, AssistantMessage) and message.calls:
            renamed, calls = {}, []
            for call in message.calls:
                new = call.id
                while new in used or not _PORTABLE_ID.fullmatch(new):
                    new = f"c{crc32(f'{len(used)} {new}'.encode()):08x}"
                used.add(new)
                renamed.setdefault(call.id, []).append(new)
                calls.append(call if new == call.id else replace(call, id=new))
            message = replace(message, calls=tuple(calls))
        elif isinstance(message, ToolMessage) and renamed.get(message.call_id):
            message = replace(message, call_id=renamed[message.call_id].pop(0))
        yield message


def without_images(messages: Iterable[Message], excuse: Callable[[Image], str]) -> Iterator[Message]:
    """Puts its excuse in the place of each image that has one."""
    for message in messages:
        if not isinstance(message, AssistantMessage) and any(excuses := [*map(excuse, message.images)]):
            images = tuple(image for image, why in zip(message.images, excuses, strict=True) if not why)
            if isinstance(message, UserMessage):
                message = replace(message, text=_joined(message.text, *excuses), images=images)
            else:
                message = replace(message, output=_joined(message.output, *excuses), images=images)
        yield message


def with_images_after_results(messages: Iterable[Message]) -> Iterator[Message]:
    """For wires whose results hold only text. Nothing may come between the results of one reply."""
    moved: list[UserMessage] = []
    for message in messages:
        if not isinstance(message, ToolMessage):
            yield from moved
            moved = []
        elif message.images:
            moved.append(UserMessage(prompt("providers/images-of", name=message.name), message.images))
            message = replace(message, images=())
        yield message
    yield from moved


def with_calls_as_text(messages: Iterable[Message]) -> Iterator[Message]:
    """For a request with no tools: some services refuse calls in one, and others answer it with a call."""
    for message in messages:
        if isinstance(message, ToolMessage):
            yield UserMessage(prompt("providers/result", name=message.name, output=message.output), message.images)
        elif isinstance(message, AssistantMessage) and message.calls:
            calls = (prompt("providers/called", name=c.name, arguments=json_text(c.arguments)) for c in message.calls)
            yield AssistantMessage(_joined(message.text, *calls))
        else:
            yield message


def without_blanks(messages: Iterable[Message]) -> Iterator[Message]:
    for message in messages:
        if isinstance(message, ToolMessage):
            yield message if message.output.strip() else replace(message, output=prompt("providers/no-output"))
        elif message.text.strip():
            yield message
        elif message.calls if isinstance(message, AssistantMessage) else message.images:
            yield replace(message, text="")


def alternating(messages: Iterable[Message]) -> list[Message]:
    """For chat templates in which the user may speak only after the model."""
    result: list[Message] = []
    for message in messages:
        last = result[-1] if result else None
        if isinstance(message, UserMessage) and isinstance(last, UserMessage):
            result[-1] = UserMessage(_joined(last.text, message.text), last.images + message.images)
        elif isinstance(message, UserMessage) and isinstance(last, ToolMessage):
            result += [AssistantMessage(prompt("providers/results-read")), message]
        else:
            result.append(message)
    return result


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
