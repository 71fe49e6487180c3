"""The Gemini API's `generateContent`."""

import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from itertools import groupby
from typing import Any

from msgspec import Struct, field

from omni.core.errors import PassingError
from omni.core.messages import AssistantMessage, Json, Message, ToolMessage, Usage
from omni.core.provider import Chunk, Finish, ModelInfo, RawCall, Reasoning, Request, Text, Think
from omni.providers.catalog import THINKING_TOKENS, Facts, describe, listed
from omni.providers.faults import declined, decode, fault_in_stream
from omni.providers.layout import Slot, arranged, to_replay
from omni.providers.outgoing import base64, given, json_text
from omni.providers.rows import Target
from omni.providers.wire import HttpWire, Reader, endpoint_for

UNSIGNED = "skip_thought_signature_validator"  # Google's stand-in, for a call that this model did not make
LEAST_BUDGET = 128  # of a model that cannot stop thinking
_BLOCKED = r"SAFETY|RECITATION|BLOCKLIST|PROHIBITED|SPII|LANGUAGE|ESCALATION|PUP_LIMITED"
_CUT_OFF = ("MAX_TOKENS", "CONTINUATION")


class _Call(Struct):
    name: str = ""
    args: Any = None


class _Part(Struct, rename="camel"):
    text: str = ""
    thought: bool = False
    thought_signature: str | None = None
    function_call: _Call | None = None


class _Content(Struct):
    parts: list[_Part] = []


class _Candidate(Struct, rename="camel"):
    content: _Content = field(default_factory=_Content)
    finish_reason: str = ""


class _Usage(Struct, rename="camel"):
    prompt_token_count: int = 0
    candidates_token_count: int = 0
    cached_content_token_count: int = 0
    thoughts_token_count: int = 0


class _Event(Struct, rename="camel"):
    candidates: list[_Candidate] = []
    usage_metadata: _Usage | None = None
    prompt_feedback: Json = {}
    error: Any = None


class GoogleReader(Reader):
    def __init__(self, target: Target, info: ModelInfo) -> None:
        super().__init__(target, info)
        self._calls: list[RawCall] = []
        self._slots: list[Slot] = []
        self._text: Slot | None = None
        self._usage, self._reason = _Usage(), ""

    def feed(self, data: bytes) -> Iterator[Chunk]:
        event = decode(data, _Event, self._source)
        if event.error:
            raise fault_in_stream(self._target, event.error)
        if blocked := event.prompt_feedback.get("blockReason"):
            raise declined(self._target, str(blocked))
        self._usage = event.usage_metadata or self._usage
        for candidate in event.candidates[:1]:
            self._reason = candidate.finish_reason or self._reason
            for part in candidate.content.parts:
                self._place(part)
                if part.text:
                    yield Reasoning(part.text) if part.thought else Text(part.text)

    def _place(self, part: _Part) -> None:
        signed = given({"thoughtSignature": part.thought_signature})
        if call := part.function_call:
            self._calls.append(RawCall(call.name, json_text(call.args or {})))
            self._slots.append(Slot("call", signed))
        elif signed and (part.thought or not part.text):
            self._slots.append(Slot("kept", given({"text": part.text, "thought": part.thought or None}) | signed))
        elif part.text and not part.thought:
            if not self._text:
                self._text = Slot("text")
                self._slots.append(self._text)
            self._text.fields |= signed

    def end(self) -> Iterator[Chunk]:
        if not self._reason:
            raise self._stopped_short()
        if re.search(_BLOCKED, self._reason):
            raise declined(self._target, self._reason)
        if self._reason not in ("STOP", *_CUT_OFF):  # such as MALFORMED_FUNCTION_CALL
            raise PassingError(f"{self._target.model} gave no usable reply ({self._reason}).")
        yield from self._calls
        used, thought = self._usage, self._usage.thoughts_token_count
        usage = Usage(
            used.prompt_token_count, used.candidates_token_count + thought, used.cached_content_token_count, thought
        )
        yield Finish(self._reason in _CUT_OFF, usage, to_replay(self._info.label, self._slots))


class GoogleWire(HttpWire):
    def __init__(self, target: Target) -> None:
        url = target.url.strip().rstrip("/")
        endpoint = endpoint_for(target, url if re.search(r"/v\d\w*$", url) else f"{url}/v1beta")
        facts = listed(target)
        super().__init__(target, endpoint, describe(target, endpoint.url, facts))
        self._facts = facts or Facts(reasons=True)
        is_recent = not re.match(r"gemma|gemini-[12]\b", target.model)
        self._takes_level = is_recent if self._facts.takes_level is None else self._facts.takes_level

    def _reply(self, request: Request) -> AsyncGenerator[Chunk, None]:
        sampling, think = request.sampling, self._think(request)
        thinking, limit = self._thinking(think), sampling.max_tokens
        if limit and thinking:
            limit += thinking.get("thinkingBudget", THINKING_TOKENS[think])  # thoughts count against the limit
        # Not `parameters`, which takes only a subset of JSON Schema.
        tools = [
            {"name": t.name, "description": t.description, "parametersJsonSchema": t.parameters} for t in request.tools
        ]
        config = {
            "temperature": None if self._facts.takes_temperature is False else sampling.temperature,
            "seed": sampling.seed,
            "maxOutputTokens": limit,
            "stopSequences": sampling.stop or None,
            "thinkingConfig": thinking,
        }
        body = {
            "systemInstruction": {"parts": [{"text": request.system}]} if request.system else None,
            "contents": self._contents(request.messages),
            "tools": [{"functionDeclarations": tools}] if tools else None,
            "generationConfig": given(config),
        }
        path = f"/models/{self._target.model.removeprefix('models/')}:streamGenerateContent?alt=sse"
        return self._post(path, body, GoogleReader(self._target, self.info))

    def _thinking(self, think: Think | None) -> Json | None:
        facts = self._facts
        if not facts.reasons or "no think" in self._quirks:
            return None
        if think == "off" and self._takes_level:
            return {"thinkingLevel": "minimal" if facts.effort_minimal else "low"}
        if think == "off":
            return {"thinkingBudget": LEAST_BUDGET if facts.effort_none is False else 0}
        depth = {"thinkingLevel": think} if self._takes_level else {"thinkingBudget": THINKING_TOKENS[think]}
        return {"includeThoughts": True, **(depth if think else {})}

    def _contents(self, messages: Sequence[Message]) -> list[Json]:
        """The results of one reply make one turn, which holds nothing else."""
        return [
            {"role": "model" if kind is AssistantMessage else "user", "parts": [p for m in run for p in self._parts(m)]}
            for kind, run in groupby(messages, type)
        ]

    def _parts(self, message: Message) -> list[Json]:
        if isinstance(message, ToolMessage):
            result = {**self._id(message.call_id), "name": message.name, "response": {"output": message.output}}
            return [{"functionResponse": result}]
        if not isinstance(message, AssistantMessage):
            shown: list[Json] = [{"inlineData": {"mimeType": i.media_type, "data": base64(i)}} for i in message.images]
            return [{"text": message.text}, *shown] if message.text else shown
        calls: list[Json] = [
            {"functionCall": {**self._id(c.id), "name": c.name, "args": c.arguments}} for c in message.calls
        ]
        if calls and self._takes_level:
            calls[0]["thoughtSignature"] = UNSIGNED  # a real one replaces it
        return arranged(message, {"text": message.text}, calls)

    def _id(self, call_id: str) -> Json:
        """Ids came with Gemini 3, as levels did. Earlier models may refuse one, and pair by order."""
        return {"id": call_id} if self._takes_level else {}


async def connect(target: Target) -> GoogleWire:
    return GoogleWire(target)
