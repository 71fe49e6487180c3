"""Measuring a request, and the ways to make a history smaller."""

from collections.abc import Sequence
from typing import Any

import msgspec

from omni.config.bundled import prompt
from omni.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, UserMessage
from omni.core.provider import Request
from omni.core.text import clip, one_line

BYTES_PER_TOKEN = 3.2  # a cautious guess, for when the server has not counted
IMAGE_BYTES = 6000  # as much text as costs the tokens of one image
FRAMING_BYTES = 24  # a message's role and markers
WORTH_MASKING = 200  # bytes


def size_of(message: Message) -> int:
    """In bytes, which follow tokens more closely than characters do in text that is not English."""
    if isinstance(message, AssistantMessage):
        calls = msgspec.json.encode(message.calls) if message.calls else b""
        return FRAMING_BYTES + len(message.text.encode()) + len(message.reasoning.encode()) + len(calls)
    text = message.text if isinstance(message, UserMessage) else message.output
    return FRAMING_BYTES + len(text.encode()) + IMAGE_BYTES * len(message.images)


def parts_of(request: Request) -> dict[str, int]:
    """The bytes that each kind of thing takes."""
    kinds = {UserMessage: "Prompts and notes", AssistantMessage: "Replies and calls", ToolMessage: "Tool results"}
    parts = {"System prompt": len(request.system.encode()), "Tool schemas": len(msgspec.json.encode(request.tools))}
    parts |= dict.fromkeys(kinds.values(), 0)
    for message in request.messages:
        parts[kinds[type(message)]] += size_of(message)
    return parts


def recent_start(messages: Sequence[Message], room: int) -> int:
    """Where the steps that fit in `room` begin. The last step is among them, whatever its size."""
    start, size = len(messages), 0
    for position in reversed(range(len(messages))):
        size += size_of(messages[position])
        if isinstance(messages[position], AssistantMessage):
            if size > room and start < len(messages):
                break
            start = position
    return start


def masked(message: Message) -> Message:
    """What was done stays; what can be read or made again goes."""
    if isinstance(message, AssistantMessage):
        calls = tuple(ToolCall(call.id, call.name, _shortened(call.arguments)) for call in message.calls)
        return AssistantMessage(message.text, calls=calls)
    if isinstance(message, ToolMessage) and size_of(message) > WORTH_MASKING:
        return ToolMessage(message.call_id, message.name, prompt("window/masked"))
    if isinstance(message, UserMessage) and message.images:
        return UserMessage(f"{message.text}\n{prompt('window/masked-image')}")
    return message


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    is_long = isinstance(value, str) and len(value) > WORTH_MASKING
    return f"{value[:80]} {prompt('window/masked')}" if is_long else value


def transcript(messages: Sequence[Message], room: int, detail: int = 400) -> str:
    """As plain text within `room` bytes, with `detail` of them for each result."""
    lines = []
    for message in messages:
        if isinstance(message, UserMessage):
            lines.append(f"User: {clip(message.text, room // 3)}")
        elif isinstance(message, AssistantMessage):
            lines += [f"Agent: {clip(message.text, max(detail, 1000))}"] * bool(message.text)
            lines += [f"Call: {call_line(call)}" for call in message.calls]
        elif message.output != prompt("window/masked"):
            lines.append(f"Result: {clip(message.output, detail)}")
    return clip("\n".join(lines), room)


def call_line(call: ToolCall) -> str:
    return one_line(f"{call.name} {' '.join(map(str, call.arguments.values()))}", 120)
