"""OpenAI's Responses API, with nothing stored on the server: reasoning travels with the history, encrypted."""

from collections.abc import AsyncGenerator, Iterator
from hashlib import sha256
from typing import Any

from msgspec import Struct, field

from omni.core.messages import AssistantMessage, Image, Json, Message, ToolMessage, Usage
from omni.core.provider import Chunk, Finish, ModelInfo, RawCall, Reasoning, Request, Text
from omni.providers.catalog import THINKING_TOKENS, Facts, describe, listed
from omni.providers.chat import TokenDetails, usage_of
from omni.providers.faults import declined, decode, fault_in_stream
from omni.providers.layout import Slot, arranged, to_replay
from omni.providers.outgoing import data_url, given, json_text
from omni.providers.rows import Target
from omni.providers.wire import HttpWire, Reader, endpoint_for

MIN_OUTPUT_TOKENS = 16


class _Item(Struct):
    type: str = ""
    id: str = ""
    name: str = ""
    arguments: str | Json | None = None
    phase: str | None = None
    summary: list[Json] | None = None
    encrypted_content: str | None = None


class _Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_details: TokenDetails | None = None
    output_tokens_details: TokenDetails | None = None


class _Response(Struct):
    usage: _Usage | None = None
    incomplete_details: Json | None = None
    error: Any = None


class _Event(Struct):
    type: str = ""
    delta: str | None = None
    item: _Item = field(default_factory=_Item)
    response: _Response = field(default_factory=_Response)
    error: Any = None
    code: Any = None
    message: Any = None


class ResponsesReader(Reader):
    def __init__(self, target: Target, info: ModelInfo) -> None:
        super().__init__(target, info)
        self._calls: list[RawCall] = []
        self._slots: list[Slot] = []
        self._last: _Response | None = None
        self._refusal: list[str] = []

    def feed(self, data: bytes) -> Iterator[Chunk]:
        event = decode(data, _Event, self._source)
        if event.error or event.type in ("error", "response.failed"):
            error = event.error or event.response.error or {"code": event.code, "message": event.message}
            raise fault_in_stream(self._target, error)
        match event.type.removeprefix("response."):
            case "output_text.delta":
                yield Text(event.delta or "")
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                yield Reasoning(event.delta or "")
            case "reasoning_summary_part.done":
                yield Reasoning("\n\n")
            case "refusal.delta":
                self._refusal.append(event.delta or "")
            case "output_item.done":
                self._add(event.item)
            case "completed" | "incomplete":
                self._last, self.has_ended = event.response, True

    def _add(self, item: _Item) -> None:
        if item.type == "function_call":
            arguments = item.arguments or ""
            self._calls.append(RawCall(item.name, arguments if isinstance(arguments, str) else json_text(arguments)))
            self._slots.append(Slot("call"))
        elif item.type == "message":
            self._slots.append(Slot("text", given({"phase": item.phase})))
        elif item.type == "reasoning" and item.encrypted_content:
            kept = {"type": "reasoning", "id": item.id, "summary": item.summary or []}
            self._slots.append(Slot("kept", kept | {"encrypted_content": item.encrypted_content}))

    def end(self) -> Iterator[Chunk]:
        if not self._last:
            raise self._stopped_short()
        reason = (self._last.incomplete_details or {}).get("reason")
        if self._refusal or reason == "content_filter":
            raise declined(self._target, "".join(self._refusal) or str(reason))
        yield from self._calls
        usage = Usage()
        if used := self._last.usage:
            details = (used.input_tokens_details, used.output_tokens_details)
            usage = usage_of(used.input_tokens, used.output_tokens, *details)
        yield Finish(bool(reason), usage, to_replay(self._info.label, self._slots))


class ResponsesWire(HttpWire):
    takes_images_in_results = True

    def __init__(self, target: Target) -> None:
        endpoint, facts = endpoint_for(target), listed(target)
        super().__init__(target, endpoint, describe(target, endpoint.url, facts))
        self._facts = facts or Facts(reasons=True)  # a model that the table lacks is a new one

    def _reply(self, request: Request) -> AsyncGenerator[Chunk, None]:
        facts, think, limit = self._facts, self._think(request), request.sampling.max_tokens
        effort = facts.least_effort() if think == "off" else think
        if limit and facts.reasons and effort != "none":
            limit += THINKING_TOKENS[think]  # reasoning counts against the limit
        tools = [
            {"type": "function", "name": t.name, "description": t.description, "parameters": t.parameters}
            | {"strict": False}  # or every optional argument becomes required
            for t in request.tools
        ]
        body: Json = {
            "model": self._target.model,
            "instructions": request.system or None,
            "input": [item for message in request.messages for item in _items(message)],
            "tools": tools or None,
            "stream": True,
            "store": False,
            "prompt_cache_key": sha256(request.system.encode(errors="replace")).hexdigest()[:32],
            "max_output_tokens": limit and max(limit, MIN_OUTPUT_TOKENS),
            "temperature": None if facts.reasons else request.sampling.temperature,
        }
        if facts.reasons:
            body["include"] = None if "no think" in self._quirks else ["reasoning.encrypted_content"]
            summary = None if think == "off" or self._quirks & {"no summaries", "no think"} else "auto"
            body["reasoning"] = given({"effort": effort, "summary": summary}) or None
        return self._post("/responses", body, ResponsesReader(self._target, self.info))


def _items(message: Message) -> list[Json]:
    if isinstance(message, ToolMessage):
        output = _content(message.output, message.images)
        return [{"type": "function_call_output", "call_id": message.call_id, "output": output}]
    if not isinstance(message, AssistantMessage):
        return [{"role": "user", "content": _content(message.text, message.images)}]
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": json_text(call.arguments)}
        for call in message.calls
    ]
    items = arranged(message, {"role": "assistant", "content": message.text}, calls)
    while items and items[-1].get("type") == "reasoning":  # refused without the item that it led to
        items.pop()
    return items


def _content(text: str, images: tuple[Image, ...]) -> str | list[Json]:
    if not images:
        return text
    shown = [{"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in images]
    return [{"type": "input_text", "text": text}, *shown] if text else shown


async def connect(target: Target) -> ResponsesWire:
    return ResponsesWire(target)
