"""The Chat Completions wire, which MiMo, llama.cpp, vLLM, LM Studio and most gateways speak."""

from collections.abc import AsyncGenerator

from msgspec.structs import replace

from omni.core.messages import Json
from omni.core.provider import Chunk, ModelInfo, Request
from omni.providers.catalog import describe, listed
from omni.providers.chat import ChatReader, chat_body
from omni.providers.http import Endpoint
from omni.providers.rows import Target
from omni.providers.served import ask_server
from omni.providers.wire import HttpWire, endpoint_for

_RENDER_TEMPLATES = ("vllm", "sglang", "llamacpp")


class OpenAIWire(HttpWire):
    is_strict = False

    def __init__(self, target: Target, endpoint: Endpoint, info: ModelInfo, owner: str = "") -> None:
        super().__init__(target, endpoint, info)
        self._owner = owner

    def _reply(self, request: Request) -> AsyncGenerator[Chunk, None]:
        target = self._target
        body = chat_body(request, replays_reasoning=target.row.replays_reasoning or "wants reasoning" in self._quirks)
        limit = target.row.max_tokens_field if target.is_own_service else "max_tokens"
        body = {"model": target.model, **body, limit: request.sampling.max_tokens, **self._thinking(request)}
        return self._post("/chat/completions", body, ChatReader(target, self.info))

    def _thinking(self, request: Request) -> Json:
        think = self._think(request)
        if think is None:
            return {}
        if self._target.row.thinking_is_a_switch:
            return {"thinking": {"type": "disabled" if think == "off" else "enabled"}}
        if self._owner in _RENDER_TEMPLATES:  # Qwen's templates read the switch, and gpt-oss's the level
            switch = {"enable_thinking": think != "off"}
            return {"chat_template_kwargs": switch, "reasoning_effort": None if think == "off" else think}
        if self._target.think is None:  # the user has not said that this server takes the field
            return {}
        return {"reasoning_effort": "none" if think == "off" else think}


async def connect(target: Target) -> OpenAIWire:
    endpoint = endpoint_for(target)
    if target.is_own_service:
        return OpenAIWire(target, endpoint, describe(target, endpoint.url, listed(target)))
    try:
        served = await ask_server(target, endpoint)
    except BaseException:
        endpoint.close()
        raise
    window = min(filter(None, (target.window, served.window)), default=None)
    target = replace(target, model=served.name, window=window)
    info = replace(describe(target, endpoint.url, None), images=served.images)
    return OpenAIWire(target, endpoint, info, served.owner)
