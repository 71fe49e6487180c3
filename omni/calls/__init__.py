"""Turns a model's reply into valid calls."""

from collections.abc import Mapping

import msgspec

from omni.config.bundled import prompt
from omni.core.messages import AssistantMessage, Json, ToolCall, new_id
from omni.core.provider import RawCall, Reply
from omni.core.tool import ToolSpec


def read_reply(reply: Reply, tools: Mapping[str, ToolSpec]) -> AssistantMessage:
    return AssistantMessage(reply.text, reply.reasoning, tuple(_checked(call, tools) for call in reply.calls))


def _checked(call: RawCall, tools: Mapping[str, ToolSpec]) -> ToolCall:
    if call.name not in tools:
        return ToolCall(new_id(), "unknown", {}, prompt("calls/unknown-tool", tools=", ".join(tools)))
    try:
        return ToolCall(new_id(), call.name, msgspec.json.decode(call.arguments or "{}", type=Json))
    except ValueError:
        return ToolCall(new_id(), call.name, {}, prompt("calls/unreadable"))
