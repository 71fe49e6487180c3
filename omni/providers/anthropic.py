"""Anthropic's Messages API, which MiMo also speaks."""

from collections.abc import AsyncGenerator, Iterator, Sequence
from typing import Any

from msgspec import Struct, field
from msgspec.structs import asdict

from omni.core.messages import AssistantMessage, Image, Json, Message, ToolMessage, Usage
from omni.core.provider import Chunk, Finish, ModelInfo, RawCall, Reasoning, Request, Text, Think
from omni.providers.catalog import THINKING_TOKENS, Facts, describe, listed
from omni.providers.faults import Rejected, declined, decode, fault_in_stream
from omni.providers.layout import Slot, arranged, to_replay
from omni.providers.outgoing import base64, given, json_text
from omni.providers.rows import Target
from omni.providers.wire import HttpWire, Reader, endpoint_for

MAX_TOKENS = 32_000  # a request must name a limit
_CACHED = {"cache_control": {"type": "ephemeral"}}
_NEW_CLAUDE = Facts(reasons=True, adaptive=True, always_thinks=True, takes_temperature=False)


class _Block(Struct):
    """A block, or a piece to add to one."""

    type: str = ""
    text: str = ""
    thinking: str = ""
    signature: str | None = None
    data: str = ""
    name: str = ""
    input: Any = None
    partial_json: str = ""
    stop_reason: str | None = None
    stop_details: Json | None = None


class _Details(Struct):
    thinking_tokens: int | None = None


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens_details: _Details | None = None

    def neutral(self) -> Usage:
        """Here, `input_tokens` leaves out whatever touched the cache."""
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        thought = (self.output_tokens_details or _Details()).thinking_tokens or 0
        return Usage((self.input_tokens or 0) + read + written, self.output_tokens or 0, read, thought, written)


class _Started(Struct):
    usage: _Usage | None = None


class _Event(Struct):
    type: str = ""
    index: int = 0
    message: _Started = field(default_factory=_Started)
    content_block: _Block = field(default_factory=_Block)
    delta: _Block = field(default_factory=_Block)
    usage: _Usage | None = None
    error: Any = None


class AnthropicReader(Reader):
    def __init__(self, target: Target, info: ModelInfo) -> None:
        super().__init__(target, info)
        self._blocks: dict[int, list[_Block]] = {}
        self._counts: Json = {}
        self._stop = _Block()

    def feed(self, data: bytes) -> Iterator[Chunk]:
        event = decode(data, _Event, self._source)
        if event.error:
            raise fault_in_stream(self._target, event.error)
        if usage := event.usage or event.message.usage:  # running totals, of which each event has some
            self._counts |= {name: count for name, count in asdict(usage).items() if count}
        self.has_ended = event.type == "message_stop"
        if event.type == "message_delta" and event.delta.stop_reason:
            self._stop = event.delta
        elif event.type in ("content_block_start", "content_block_delta"):
            piece = event.delta if event.type == "content_block_delta" else event.content_block
            self._blocks.setdefault(event.index, []).append(piece)
            if piece.thinking:
                yield Reasoning(piece.thinking)
            if piece.text:
                yield Text(piece.text)

    def end(self) -> Iterator[Chunk]:
        reason = self._stop.stop_reason
        if not reason:
            raise self._stopped_short()
        if reason in ("refusal", "content_filter"):
            raise declined(self._target, str((self._stop.stop_details or {}).get("explanation") or reason))
        slots = []
        for pieces in self._blocks.values():
            head = pieces[0]
            if head.type == "tool_use":
                # Not "{}" for none: the reply may have been cut off before the arguments began.
                whole = json_text(head.input) if head.input else ""
                yield RawCall(head.name, "".join(one.partial_json for one in pieces) or whole)
                slots.append(Slot("call"))
            elif head.type == "text":
                slots.append(Slot("text"))
            elif head.type == "redacted_thinking":
                slots.append(Slot("kept", {"type": head.type, "data": head.data}))
            elif signature := "".join(one.signature or "" for one in pieces):
                thinking = "".join(one.thinking for one in pieces)
                slots.append(Slot("kept", {"type": "thinking", "thinking": thinking, "signature": signature}))
        cut_off = reason in ("max_tokens", "model_context_window_exceeded")
        yield Finish(cut_off, _Usage(**self._counts).neutral(), to_replay(self._info.label, slots))


class AnthropicWire(HttpWire):
    takes_images_in_results = True

    def __init__(self, target: Target) -> None:
        url = target.url.strip().rstrip("/").removesuffix("/v1") + "/v1"  # Anthropic's own clients leave it out
        endpoint, facts = endpoint_for(target, url, {"anthropic-version": "2023-06-01"}), listed(target)
        super().__init__(target, endpoint, describe(target, endpoint.url, facts))
        self._facts = facts or (_NEW_CLAUDE if "claude" in target.model else Facts(reasons=True))

    def _reply(self, request: Request) -> AsyncGenerator[Chunk, None]:
        facts, sampling, think = self._facts, request.sampling, self._think(request)
        thinking = self._thinking(think)
        thinks = facts.always_thinks or thinking.get("thinking", {}).get("type") in ("enabled", "adaptive")
        most = min(facts.max_output_tokens or MAX_TOKENS, MAX_TOKENS)
        answer = sampling.max_tokens or min(most, self.info.window // 4)
        tools = [{"name": t.name, "description": t.description, "input_schema": t.parameters} for t in request.tools]
        body = {
            "model": self._target.model,
            "system": [{"type": "text", "text": request.system, **_CACHED}] if request.system.strip() else None,
            "messages": self._messages(request.messages),
            "tools": tools or None,
            "stream": True,
            "max_tokens": min(answer + (THINKING_TOKENS[think] if thinks else 0), most),
            "temperature": None if thinks or facts.takes_temperature is False else sampling.temperature,
            "stop_sequences": [one for one in sampling.stop if one.strip()] or None,
            **thinking,
        }
        return self._post("/messages", body, AnthropicReader(self._target, self.info))

    def _thinking(self, think: Think | None) -> Json:
        facts = self._facts
        if self._target.row.thinking_is_a_switch:
            return {"thinking": {"type": "disabled" if think == "off" else "enabled"}} if think else {}
        if not facts.reasons or "no think" in self._quirks:
            return {}
        if not facts.adaptive:
            budget = {"type": "enabled", "budget_tokens": THINKING_TOKENS[think]}
            return {"thinking": budget} if think in ("low", "high") else {}
        if think == "off":
            return {"output_config": {"effort": "low"}} if facts.always_thinks else {"thinking": {"type": "disabled"}}
        if think or facts.always_thinks or facts.thinks_unasked:
            adaptive = {"type": "adaptive", "display": "summarized"}
            return given({"thinking": adaptive, "output_config": think and {"effort": think}})
        return {}

    def _messages(self, messages: Sequence[Message]) -> list[Json]:
        turns: list[Json] = []
        for message in messages:
            role = "assistant" if isinstance(message, AssistantMessage) else "user"
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += self._content(message)
        # The last mark writes the cache. The one before reads it, however many blocks lie between the two.
        for turn in [one for one in turns if one["role"] == "user"][-2:]:
            turn["content"][-1] |= _CACHED
        return turns

    def _content(self, message: Message) -> list[Json]:
        if isinstance(message, ToolMessage):
            content = _blocks(message.output, message.images) if message.images else message.output
            return [{"type": "tool_result", "tool_use_id": message.call_id, "content": content}]
        if not isinstance(message, AssistantMessage):
            return _blocks(message.text, message.images)
        calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in message.calls]
        blocks = arranged(message, {"type": "text", "text": message.text}, calls)
        if self._target.row.replays_reasoning and not message.replay and (message.reasoning or calls):
            blocks.insert(0, {"type": "thinking", "thinking": message.reasoning or " ", "signature": ""})
        return blocks

    async def check(self) -> None:
        try:
            await super().check()
        except Rejected as error:
            if error.status != 404:  # servers that imitate this API often have no list of models
                raise


def _blocks(text: str, images: tuple[Image, ...]) -> list[Json]:
    sources = ({"type": "base64", "media_type": image.media_type, "data": base64(image)} for image in images)
    shown: list[Json] = [{"type": "image", "source": source} for source in sources]
    return [*shown, {"type": "text", "text": text}] if text else shown


async def connect(target: Target) -> AnthropicWire:
    return AnthropicWire(target)
