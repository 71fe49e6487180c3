"""Every other provider, through litellm. Its import takes seconds, so nothing else may import this module."""

import asyncio
import logging
import os
import re
import warnings
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache
from importlib import import_module
from typing import Any

import msgspec
from msgspec.structs import replace

from omni.core.errors import ConfigError, OmniError, ProviderError
from omni.core.messages import Json
from omni.core.provider import Chunk, Request
from omni.providers.catalog import THINKING_TOKENS, Facts, describe, look_up
from omni.providers.chat import ChatReader, chat_body
from omni.providers.faults import fault
from omni.providers.http import SILENCE_SECONDS, Endpoint
from omni.providers.outgoing import given
from omni.providers.rows import ROWS, Target
from omni.providers.wire import Wire

# Without these it loads the project's `.env`, and fetches its tables from the web.
_OFFLINE = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
}
_AWS = ("access_key_id", "secret_access_key", "session_token", "region_name", "profile_name")
# litellm's arguments for what it would otherwise read from `os.environ`, which lacks ~/.omni/.env.
_ARGUMENTS = {
    "azure": {"azure_ad_token": "AZURE_AD_TOKEN"},
    "bedrock": {f"aws_{name}": f"AWS_{name.upper()}" for name in _AWS},
    "vertex_ai": {f"vertex_{name}": f"VERTEXAI_{name.upper()}" for name in ("project", "location", "credentials")},
}
_CLAUDE_CACHE = ({"location": "message", "role": "system"}, {"location": "message", "index": -1})


@cache
def _load() -> Any:
    os.environ.update(_OFFLINE)
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
        logging.getLogger(name).disabled = True  # they would write over the screen
    warnings.filterwarnings("ignore", module=r"(litellm|pydantic)\b")
    litellm: Any = import_module("litellm")
    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    litellm.disable_aiohttp_transport = True  # its sessions complain at exit
    return litellm


class LiteLLMWire(Wire):
    def __init__(self, target: Target, litellm: Any) -> None:
        self._litellm, self._model = litellm, target.row.prefix + target.model
        provider, _, name = self._model.partition("/")
        # `litellm:groq/NAME` has the keys and quirks of `groq:NAME`.
        like = next((row for row in ROWS.values() if row.prefix == f"{provider}/"), target.row)
        variables = (*like.key_variables, f"{provider.upper()}_API_KEY")
        key = target.key or next(filter(None, map(target.environment.get, variables)), "").strip()
        target = replace(target, key=key, row=replace(target.row, key_variables=variables))
        self._replays_reasoning = like.replays_reasoning
        names = {"api_base": f"{provider.upper()}_API_BASE", "api_version": f"{provider.upper()}_API_VERSION"}
        arguments = {k: target.environment.get(v) for k, v in (names | _ARGUMENTS.get(provider, {})).items()}
        chosen = {"api_key": key or None, "api_base": target.url or None, "extra_headers": target.headers or None}
        self._access = given(arguments) | given(chosen)
        # The table has no prefix on these providers' names.
        facts = look_up(self._model, *([name] if provider in ("openai", "anthropic", "bedrock", "vertex_ai") else []))
        self._facts = facts or Facts()
        place = replace(target, url=self._access.get("api_base", ""))
        super().__init__(target, describe(place, Endpoint(target.url).url if target.url else "", facts))

    async def _reply(self, request: Request) -> AsyncGenerator[Chunk, None]:
        reader = ChatReader(self._target, self.info)
        try:
            async with aclosing(await self._litellm.acompletion(**self._arguments(request))) as stream:
                async for event in stream:
                    for chunk in reader.feed(event.model_dump_json(exclude_none=True, warnings=False).encode()):
                        yield chunk
        except OmniError:
            raise
        except Exception as error:  # its errors share no base class
            raise self._fault(error) from error
        for chunk in reader.end():
            yield chunk

    def _arguments(self, request: Request) -> Json:
        think, limit = self._think(request), request.sampling.max_tokens
        effort = None
        if think and (self._facts.reasons or self._target.think):
            effort = "none" if think == "off" else think
        if limit and effort and think != "off":
            limit += THINKING_TOKENS[think]
        arguments = chat_body(request, replays_reasoning=self._replays_reasoning or "wants reasoning" in self._quirks)
        arguments |= {
            "model": self._model,
            "max_tokens": limit,
            "reasoning_effort": effort,
            # It refuses tools for a model that its table lacks, and `drop_params` would drop them.
            "allowed_openai_params": ["tools"] if request.tools else None,
            "cache_control_injection_points": _CLAUDE_CACHE if "claude" in self._model else None,
            "timeout": SILENCE_SECONDS,
            "max_retries": 0,  # the engine retries, where the user can see it
        }
        # Through JSON, since litellm changes what it is given, and the tools' schemas are shared.
        plain: Json = msgspec.json.decode(msgspec.json.encode(given(arguments) | self._access))
        return plain

    def _fault(self, error: Exception) -> ProviderError:
        status = getattr(error, "status_code", None)
        headers = getattr(error, "litellm_response_headers", None) or {}
        said = re.sub(r"^(litellm\.\w+: )+", "", str(error).partition("Traceback (most recent")[0])
        body = {"message": said, "type": type(error).__name__}
        return fault(self._target, status if isinstance(status, int) else 400, body, headers.get("retry-after", ""))

    async def check(self) -> None:
        """litellm cannot try a key without spending tokens, so this sees only that there is one."""
        if not self._access and (missing := self._litellm.validate_environment(self._model)["missing_keys"]):
            raise ProviderError(f"{self.info.label} needs {', '.join(missing)}, in the environment or ~/.omni/.env.")

    def close(self) -> None:
        """litellm keeps its connections for the whole process."""


async def connect(target: Target) -> LiteLLMWire:
    provider, _, name = (target.row.prefix + target.model).partition("/")
    if not name:
        example = "NAME" if target.row.prefix else "PROVIDER/NAME"
        raise ConfigError(f"Name a model with --model {target.row.name}:{example}.")
    try:
        litellm = await asyncio.to_thread(_load)
    except ImportError as error:
        raise ConfigError(f"{target.row.name} needs litellm, which cannot be loaded: {error}.") from error
    if provider not in litellm.provider_list:
        raise ConfigError(f"litellm has no provider {provider!r}. See docs.litellm.ai/docs/providers.")
    return LiteLLMWire(target, litellm)
