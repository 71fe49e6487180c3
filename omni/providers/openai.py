"""The Chat Completions wire, which OpenAI, llama.cpp, vLLM, LM Studio and most gateways speak."""

from collections.abc import AsyncGenerator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from omni.core.errors import ConfigError, PassingError
from omni.core.messages import AssistantMessage, Json, Message, ToolMessage, Usage
from omni.core.provider import Chunk, Finish, ModelInfo, RawCall, Reasoning, Request, Text
from omni.core.tool import ToolSpec
from omni.providers.faults import accepted, decode, fault_in_stream, query
from omni.providers.http import Endpoint, Response
from omni.providers.rows import Target

UNKNOWN_WINDOW = 32_768


class _Function(Struct):
    name: str | None = None
    arguments: Any = None  # a string by the spec; some servers send the object


class _CallPiece(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Delta(Struct):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_CallPiece] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None  # from a server that ignores `stream`
    finish_reason: str | None = None


class _Details(Struct):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None

    def neutral(self) -> Usage:
        cached = (self.prompt_tokens_details or _Details()).cached_tokens
        reasoning = (self.completion_tokens_details or _Details()).reasoning_tokens
        return Usage(self.prompt_tokens or 0, self.completion_tokens or 0, cached or 0, reasoning or 0)


class _Event(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


class _Model(Struct):
    id: str


class _Models(Struct):
    data: list[_Model] = []


class _Draft(Struct):
    id: str | None
    name: str = ""
    arguments: list[str] = []

    def has_head(self, id: str | None, name: str) -> bool:
        return bool(id) and (id, name) == (self.id, self.name)


class _Calls:
    """Puts streamed pieces of calls together."""

    def __init__(self) -> None:
        self._drafts: list[_Draft] = []
        self._open: dict[int | None, _Draft] = {}

    def add(self, piece: _CallPiece) -> None:
        function = piece.function or _Function()
        draft = self._open.get(piece.index)
        # Some servers give every call index 0, so a name starts a new one, unless it repeats the open call's head.
        if not draft or (function.name and draft.name and not draft.has_head(piece.id, function.name)):
            draft = self._open[piece.index] = _Draft(piece.id)
            self._drafts.append(draft)
        draft.name = draft.name or function.name or ""
        if (arguments := function.arguments) is not None:
            draft.arguments.append(arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode())

    def whole(self) -> list[RawCall]:
        return [RawCall(draft.name, "".join(draft.arguments)) for draft in self._drafts]


def function_tools(tools: Sequence[ToolSpec]) -> list[Json]:
    return [{"type": "function", "function": tool} for tool in tools]


class OpenAIWire:
    def __init__(self, target: Target, endpoint: Endpoint) -> None:
        self._target, self._endpoint = target, endpoint
        window = target.window or (target.row.window if target.is_own_service else UNKNOWN_WINDOW)
        self.info = ModelInfo(
            target.row.name, target.model, endpoint.url, window, price=target.prices.get(target.model)
        )

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        calls, usage, reason, done = _Calls(), Usage(), None, False
        async with accepted(self._target, self._endpoint, "/chat/completions", self._body(request)) as response:
            streamed = "json" not in response.headers.get("content-type", "")
            async for data in _sse_data(response) if streamed else _whole(response):
                if data == b"[DONE]":
                    done = True
                    continue
                event = decode(data, _Event, self._endpoint)
                if event.error:
                    raise fault_in_stream(self._target, event.error)
                usage = event.usage.neutral() if event.usage else usage
                for choice in event.choices or ():
                    reason = choice.finish_reason or reason
                    delta = choice.delta or choice.message or _Delta()
                    if thought := delta.reasoning_content or delta.reasoning:
                        yield Reasoning(thought)
                    if delta.content:
                        yield Text(delta.content)
                    for piece in delta.tool_calls or ():
                        calls.add(piece)
        if reason == "error" or not (reason or done):
            raise PassingError(f"The reply from {self._endpoint.url} stopped short.")
        for call in calls.whole():
            yield call
        yield Finish(reason in ("length", "content_filter"), usage)

    def _body(self, request: Request) -> Json:
        target, sampling = self._target, request.sampling
        system = [{"role": "system", "content": request.system}] if request.system else []
        body = {
            "model": target.model,
            "messages": [*system, *map(self._message, request.messages)],
            "tools": function_tools(request.tools) or None,
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": sampling.temperature,
            "seed": sampling.seed,
            "stop": sampling.stop or None,
            target.row.max_tokens_field if target.is_own_service else "max_tokens": sampling.max_tokens,
            "reasoning_effort": "none" if target.think == "off" else target.think,
        }
        return {key: value for key, value in body.items() if value is not None}

    def _message(self, message: Message) -> Json:
        if isinstance(message, ToolMessage):
            return {"role": "tool", "tool_call_id": message.call_id, "content": message.output}
        if not isinstance(message, AssistantMessage):
            return {"role": "user", "content": message.text}
        wire: Json = {"role": "assistant", "content": message.text}
        if self._target.row.replays_reasoning:
            wire["reasoning_content"] = message.reasoning
        if message.calls:
            wire["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": msgspec.json.encode(call.arguments).decode()},
                }
                for call in message.calls
            ]
        return wire

    async def check(self) -> None:
        await query(self._target, self._endpoint, "/models", _Models)

    def close(self) -> None:
        self._endpoint.close()


async def _sse_data(response: Response) -> AsyncGenerator[bytes, None]:
    """Every server of this wire puts one JSON value on one line. llama.cpp has an `error` field of its own."""
    async for line in response.lines():
        field, _, value = line.partition(b":")
        if field == b"data" and value.strip():
            yield value.strip()
        elif field == b"error":
            yield b'{"error":%b}' % value


async def _whole(response: Response) -> AsyncGenerator[bytes, None]:
    yield await response.read()


async def connect(target: Target) -> OpenAIWire:
    row = target.row
    if target.is_own_service and not target.key:
        raise ConfigError(f"{row.name} needs a key. Set {row.key_variable} in the environment or in ~/.omni/.env.")
    endpoint = Endpoint(target.url, {"Authorization": f"Bearer {target.key}"} if target.key else {})
    if not target.model:
        served = [model.id for model in (await query(target, endpoint, "/models", _Models)).data]
        if len(served) != 1:
            endpoint.close()
            listed = ", ".join(served[:10]) or "none"
            raise ConfigError(f"Name a model with --model {row.name}:NAME. {endpoint.url} has: {listed}.")
        target = msgspec.structs.replace(target, model=served[0])
    return OpenAIWire(target, endpoint)
