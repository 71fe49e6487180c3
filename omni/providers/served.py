"""Asking an OpenAI-style server about its model. Each kind has its own fields for that, and many have none."""

import asyncio
from contextlib import suppress
from typing import Any

from msgspec import Struct

from omni.core.errors import ConfigError, OmniError
from omni.providers.faults import query
from omni.providers.http import Endpoint
from omni.providers.rows import Target

OPTIONAL_SECONDS = 2
# Not llama.cpp's `n_ctx_train`: a server usually runs with far less.
_WINDOW_FIELDS = ("max_model_len", "meta.n_ctx", "max_input_tokens", "context_length", "context_window")


class Served(Struct):
    name: str
    owner: str = ""  # vLLM, SGLang and llama.cpp put their own names here
    window: int | None = None
    images: bool | None = None


async def ask_server(target: Target, endpoint: Endpoint) -> Served:
    """Never fails when a model is named. Otherwise the server must have exactly one."""
    served, listing = Served(target.model), None
    if not target.model:
        listing = await query(target, endpoint, "/models", object)
        names = [str(_at(model, "id")) for model in _entries(listing)]
        if len(names) != 1:
            listed = ", ".join(names[:10]) or "none"
            raise ConfigError(f"Name a model with --model {target.row.name}:NAME. {endpoint.url} has: {listed}.")
        served.name = names[0]
    with suppress(OmniError, TimeoutError):
        async with asyncio.timeout(OPTIONAL_SECONDS):
            _read_listing(served, listing or await query(target, endpoint, "/models", object))
            if not served.window:
                await _ask_older_server(served, target, endpoint)
    return served


async def served_models(target: Target, endpoint: Endpoint) -> list[str]:
    return [str(_at(model, "id")) for model in _entries(await query(target, endpoint, "/models", object))]


def _read_listing(served: Served, listing: object) -> None:
    models = _entries(listing)
    for model in models:
        # With one model loaded, llama.cpp answers to any name.
        if _at(model, "id") == served.name or (len(models) == 1 and _at(model, "owned_by") == "llamacpp"):
            served.owner = str(_at(model, "owned_by") or "")
            served.window = _size(model, *_WINDOW_FIELDS)
            if isinstance(takes := _at(model, "architecture.input_modalities"), list):
                served.images = "image" in takes


async def _ask_older_server(served: Served, target: Target, endpoint: Endpoint) -> None:
    if served.owner == "llamacpp":
        properties = await query(target, endpoint, "../props", object)
        served.window = _size(properties, "default_generation_settings.n_ctx")
        if isinstance(vision := _at(properties, "modalities.vision"), bool):
            served.images = vision
    elif served.owner == "openai":  # as a LiteLLM proxy says of every model
        models = _entries(await query(target, endpoint, "/model/info", object))
        sizes = (_size(one, "model_info.max_input_tokens") for one in models if _at(one, "model_name") == served.name)
        served.window = min(filter(None, sizes), default=None)


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _entries(listing: object) -> list[Any]:
    data = _at(listing, "data")
    return data if isinstance(data, list) else []


def _size(value: object, *paths: str) -> int | None:
    return next((size for path in paths if type(size := _at(value, path)) is int and size > 0), None)
