"""Turns a model's reply into valid calls.

Native calls and calls written in the text both become an `Attempt`, which `checked` holds against the tool's schema.
"""

import re
from collections.abc import Mapping

import msgspec

from omni.calls.attempt import Attempt, Number
from omni.calls.check import checked
from omni.core.messages import AssistantMessage, Json, ToolCall
from omni.core.provider import RawCall, Reply
from omni.core.text import encodable
from omni.core.tool import ToolSpec

__all__ = ["read_reply"]

# Every text format holds one of these, so other replies never load the parsers.
_MARKUP = re.compile(
    r"<\S|\{|◁|```tool|\[[A-Z_]{4,}\]|\[\s*+[\w.-]++\(|\(\s*+\w++\s*+=|(?:Action|Thought|Final [Aa]nswer)\**:"
)
_STRICT_JSON = msgspec.json.Decoder(Json, float_hook=Number)


def read_reply(reply: Reply, tools: Mapping[str, ToolSpec]) -> AssistantMessage:
    """Separates prose, reasoning and calls. A call that was attempted but must not run carries a `problem`."""
    text, reasoning = reply.text, reply.reasoning
    calls = [
        checked(attempt, tools)
        for number, call in enumerate(reply.calls, 1)
        for attempt in _native(call, reply.cut_off and number == len(reply.calls))
    ]
    if _MARKUP.search(text):
        from omni.calls.text.scanner import scan

        text, thoughts, attempts = scan(text, tools, reply.cut_off)
        reasoning = "\n\n".join(filter(None, [reasoning, *thoughts]))
        calls = _merged(calls, [checked(attempt, tools) for attempt in attempts])
    return AssistantMessage(encodable(text), encodable(reasoning), tuple(calls))


def _native(call: RawCall, cut_off: bool) -> list[Attempt]:
    try:
        return [Attempt(call.name, _STRICT_JSON.decode(call.arguments))]
    except (ValueError, RecursionError):
        from omni.calls.json_calls import repaired

        return repaired(call, cut_off)


def _merged(native: list[ToolCall], written: list[ToolCall]) -> list[ToolCall]:
    """Some servers parse a call and also leave it in the text, where it must not count again."""
    if not native or not written:
        return native or written
    parsed = {_identity(call) for call in native}
    if parsed < {_identity(call) for call in written}:
        return written  # only the text knows where the calls that the server missed belong
    working = {call.name for call in native if not call.problem}
    return native + [
        call for call in written if _identity(call) not in parsed and not (call.problem and call.name in working)
    ]


def _identity(call: ToolCall) -> bytes:
    return msgspec.json.encode((call.name, call.arguments, bool(call.problem)), order="sorted")
