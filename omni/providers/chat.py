"""The Chat Completions format: its messages, and its stream. Both the `openai` and the `litellm` wire use it."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from omni.core.messages import AssistantMessage, Json, Message, ToolMessage, Usage
from omni.core.provider import Chunk, Finish, ModelInfo, RawCall, Reasoning, Request, Text
from omni.providers.faults import declined, decode, fault_in_stream
from omni.providers.layout import Slot, slots_of, to_replay
from omni.providers.outgoing import data_url, function_tools, given, json_text
from omni.providers.rows import Target
from omni.providers.wire import Reader


def chat_body(request: Request, *, replays_reasoning: bool) -> Json:
    system = [{"role": "system", "content": request.system}] if request.system else []
    return {
        "messages": [*system, *(_message(one, replays_reasoning) for one in request.messages)],
        "tools": function_tools(request.tools) or None,
        "stream": True,
        "stream_options": {"include_usage": True},
        "temperature": request.sampling.temperature,
        "seed": request.sampling.seed,
        "stop": list(request.sampling.stop) or None,
    }


def _message(message: Message, replays_reasoning: bool) -> Json:
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.output}
    if not isinstance(message, AssistantMessage):
        images = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
        text = [{"type": "text", "text": message.text}] if message.text else []
        return {"role": "user", "content": [*text, *images] if images else message.text}
    slots = slots_of(message)
    extras = (slot.fields for slot in slots if slot.kind == "call")
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json_text(call.arguments)}}
        | next(extras, {})
        for call in message.calls
    ]
    # A call that came with no reasoning, perhaps from another model, is refused unless the field holds something.
    reasoning = message.reasoning or (" " if calls else "")
    return given(
        {
            "role": "assistant",
            "content": message.text,
            "reasoning_content": reasoning if replays_reasoning else None,
            "thinking_blocks": [slot.fields for slot in slots if slot.kind == "kept"] or None,
            "tool_calls": calls or None,
        }
    )


class _Function(Struct):
    name: str | None = None
    arguments: Any = None  # a string by the spec; some servers send the object


class _CallPiece(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None  # a thought signature, from Gemini behind a gateway
    provider_specific_fields: Any = None  # the same, from litellm


class _Delta(Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    thinking_blocks: list[Json] | None = None  # Claude's, from litellm
    tool_calls: list[_CallPiece] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None  # from a server that ignores `stream`
    finish_reason: str | None = None


class TokenDetails(Struct, frozen=True):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_creation_tokens: int | None = None
    reasoning_tokens: int | None = None


def usage_of(input: int | None, output: int | None, read: TokenDetails | None, made: TokenDetails | None) -> Usage:
    read, made = read or TokenDetails(), made or TokenDetails()
    written = read.cache_write_tokens or read.cache_creation_tokens
    return Usage(input or 0, output or 0, read.cached_tokens or 0, made.reasoning_tokens or 0, written or 0)


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: TokenDetails | None = None
    completion_tokens_details: TokenDetails | None = None


class _Event(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


class _Draft(Struct):
    id: str | None
    name: str = ""
    arguments: list[str] = []
    extras: Json = {}

    def has_head(self, id: str | None, name: str) -> bool:
        return bool(id) and (id, name) == (self.id, self.name)


class ChatReader(Reader):
    def __init__(self, target: Target, info: ModelInfo) -> None:
        super().__init__(target, info)
        self._drafts: list[_Draft] = []
        self._open: dict[int | None, _Draft] = {}
        self._signed: list[Slot] = []
        self._usage = Usage()
        self._reason = ""
        self._refusal: list[str] = []
        self._unsigned: list[str] = []

    def feed(self, data: bytes) -> Iterator[Chunk]:
        event = decode(data, _Event, self._source)
        if event.error:
            raise fault_in_stream(self._target, event.error)
        if used := event.usage:
            details = (used.prompt_tokens_details, used.completion_tokens_details)
            self._usage = usage_of(used.prompt_tokens, used.completion_tokens, *details)
        for choice in event.choices or ():
            self._reason = choice.finish_reason or self._reason
            delta = choice.delta or choice.message or _Delta()
            if delta.refusal:
                self._refusal.append(delta.refusal)
            if thought := delta.reasoning_content or delta.reasoning:
                yield Reasoning(thought)
            if delta.content:
                yield Text(delta.content)
            for block in delta.thinking_blocks or ():
                self._add_thinking(block)
            for piece in delta.tool_calls or ():
                self._add_call(piece)

    def end(self) -> Iterator[Chunk]:
        if self._reason == "error" or not (self._reason or self.has_ended):
            raise self._stopped_short()
        if self._refusal or self._reason in ("content_filter", "refusal"):
            raise declined(self._target, "".join(self._refusal) or self._reason)
        for draft in self._drafts:
            yield RawCall(draft.name, "".join(draft.arguments))
        slots = [*self._signed, *(Slot("call", draft.extras) for draft in self._drafts)]
        cut_off = self._reason in ("length", "model_length")  # the second is Mistral's
        yield Finish(cut_off, self._usage, to_replay(self._info.label, slots))

    def _add_thinking(self, block: Json) -> None:
        text = str(block.get("thinking") or "")
        if block.get("type") == "redacted_thinking":
            self._signed.append(Slot("kept", block))
        elif block.get("signature"):  # comes last, with either the rest of the text or all of it again
            before = "".join(self._unsigned)
            whole = text if text == before else before + text
            self._signed.append(Slot("kept", {"type": "thinking", "thinking": whole, "signature": block["signature"]}))
            self._unsigned.clear()
        else:
            self._unsigned.append(text)

    def _add_call(self, piece: _CallPiece) -> None:
        function = piece.function or _Function()
        draft = self._open.get(piece.index)
        # Some servers give every call index 0, so a name starts a new one, unless it repeats the open call's head.
        if not draft or (function.name and draft.name and not draft.has_head(piece.id, function.name)):
            draft = self._open[piece.index] = _Draft(piece.id)
            self._drafts.append(draft)
        draft.name = draft.name or function.name or ""
        extras = {"extra_content": piece.extra_content, "provider_specific_fields": piece.provider_specific_fields}
        draft.extras |= {key: value for key, value in extras.items() if value}
        if (arguments := function.arguments) is not None:
            draft.arguments.append(arguments if isinstance(arguments, str) else json_text(arguments))
