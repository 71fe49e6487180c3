"""Ollama's native API. Its OpenAI-style one ignores the window, and cuts long prompts without a word."""

import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import closing, suppress
from typing import Any

import msgspec
from msgspec import Struct

from omni.core.errors import ConfigError, PassingError, ProviderError
from omni.core.messages import AssistantMessage, Json, Message, ToolMessage, Usage
from omni.core.provider import Chunk, Finish, ModelInfo, Price, RawCall, Reasoning, Request, Text, Think
from omni.providers.faults import decode, fault_in_stream, query
from omni.providers.http import Endpoint, Response
from omni.providers.outgoing import base64, function_tools, given
from omni.providers.rows import Target
from omni.providers.wire import HttpWire, Reader, endpoint_for

DEFAULT_WINDOW = 16_384  # the server sets memory aside for all of it, so the model's own limit is too much


class _Listed(Struct):
    name: str
    digest: str = ""
    context_length: int = 0  # of a loaded model
    size: int = 0  # bytes


class _Listing(Struct):
    models: list[_Listed] | None = None


class _Shown(Struct):
    capabilities: list[str] = msgspec.field(default_factory=lambda: ["completion", "tools"])
    model_info: Json | None = None
    parameters: str = ""
    remote_host: str = ""  # of a cloud model, whatever it is named

    @property
    def family(self) -> str:
        return str((self.model_info or {}).get("general.architecture", ""))


class _Function(Struct):
    name: str = ""
    arguments: msgspec.Raw = msgspec.Raw(b"{}")


class _Call(Struct):
    function: _Function


class _Said(Struct):
    content: str = ""
    thinking: str = ""
    tool_calls: list[_Call] | None = None


class _Line(Struct):
    message: _Said = msgspec.field(default_factory=_Said)
    done: bool = False
    done_reason: str = ""
    prompt_eval_count: int = 0
    prompt_eval_cached_count: int = 0  # a part of the above, from newer servers
    eval_count: int = 0
    error: Any = None


class OllamaReader(Reader):
    _finish: Finish | None = None

    def feed(self, data: bytes) -> Iterator[Chunk]:
        line = decode(data, _Line, self._source)
        if line.error:
            raise fault_in_stream(self._target, line.error)
        if line.message.thinking:
            yield Reasoning(line.message.thinking)
        if line.message.content:
            yield Text(line.message.content)
        for call in line.message.tool_calls or ():
            try:
                arguments = bytes(call.function.arguments).decode()
            except UnicodeError:
                raise PassingError(f"{self._source} sent a call that is not UTF-8.") from None
            yield RawCall(call.function.name, arguments)
        if line.done:
            usage = Usage(line.prompt_eval_count, line.eval_count, line.prompt_eval_cached_count)
            self._finish = Finish(line.done_reason == "length", usage)
            self.has_ended = True

    def end(self) -> Iterator[Chunk]:
        if not self._finish:
            raise self._stopped_short()
        yield self._finish


class OllamaWire(HttpWire):
    is_strict = False

    def __init__(self, target: Target, endpoint: Endpoint, shown: _Shown, listed: _Listed) -> None:
        self._shown = shown
        size = (shown.model_info or {}).get("general.parameter_count")
        info = ModelInfo(
            adapter="ollama",
            name=target.model,
            endpoint=endpoint.url,
            window=_window(target, shown, listed),
            native_tools="tools" in shown.capabilities,
            digest=listed.digest,
            parameters=size if isinstance(size, int) else None,
            price=target.prices.get(target.model, Price(0, 0)),
            images="vision" in shown.capabilities,
        )
        super().__init__(target, endpoint, info)

    def _reply(self, request: Request) -> AsyncGenerator[Chunk, None]:
        return self._post("/api/chat", self._body(request), OllamaReader(self._target, self.info))

    async def _events(self, response: Response) -> AsyncGenerator[bytes, None]:
        async for line in response.lines():
            if line.strip():
                yield line

    def _body(self, request: Request) -> Json:
        sampling = request.sampling
        system = [{"role": "system", "content": request.system}] if request.system else []
        options = {
            "num_ctx": self.info.window,  # never varied: a change reloads the model and loses its cache
            "num_predict": sampling.max_tokens,
            "temperature": sampling.temperature,
            "seed": sampling.seed,
            "stop": sampling.stop or None,
            "repeat_penalty": 1,  # the default punishes repeated words, and code is made of them
        }
        return {
            "model": self._target.model,
            "messages": [*system, *map(_message, request.messages)],
            "tools": function_tools(request.tools) or None,
            "options": given(options),
            "think": self._thinking(self._think(request)),
            "keep_alive": self._target.keep_alive,
            # By default a full window silently loses the oldest messages, and the task is the first to go.
            "truncate": False,
            "shift": False,
        }

    def _thinking(self, wanted: Think | None) -> bool | str | None:
        if wanted is None or "thinking" not in self._shown.capabilities:
            return None
        if self._shown.family.replace("-", "") == "gptoss":  # takes only a level, and cannot be switched off
            return "low" if wanted == "off" else wanted
        return wanted != "off"

    async def is_loading(self) -> bool:
        loaded = (await query(self._target, self._endpoint, "/api/ps", _Listing)).models or []
        return not self._shown.remote_host and all(one.name != self._target.model for one in loaded)

    async def check(self) -> None:
        await query(self._target, self._endpoint, "/api/tags", _Listing)


def _message(message: Message) -> Json:
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_name": message.name, "tool_call_id": message.call_id, "content": message.output}
    if not isinstance(message, AssistantMessage):
        return given({"role": "user", "content": message.text, "images": [*map(base64, message.images)] or None})
    wire: Json = {"role": "assistant", "content": message.text}
    if message.reasoning:
        wire["thinking"] = message.reasoning
    if message.calls:
        wire["tool_calls"] = [
            {"id": c.id, "function": {"name": c.name, "arguments": c.arguments}} for c in message.calls
        ]
    return wire


def _window(target: Target, shown: _Shown, listed: _Listed) -> int:
    """What the user asked for; else the largest of our default, the Modelfile's, and what is loaded already."""
    own = re.search(r"^num_ctx\s+(\d{1,9})\b", shown.parameters, re.MULTILINE)
    wanted = target.window or max(DEFAULT_WINDOW, listed.context_length, int(own[1]) if own else 0)
    limit = (shown.model_info or {}).get(f"{shown.family}.context_length")
    return min(wanted, limit) if isinstance(limit, int) and limit > 0 else wanted


def server_url(address: str) -> str:
    """Reads an address as Ollama reads OLLAMA_HOST, and forgives the `/v1` that other tools need."""
    url = address.strip("\"' ").rstrip("/").removesuffix("/v1")
    if "://" in url:
        return url
    host, slash, path = url.partition("/")
    if host.count(":") > 1 and not host.startswith("["):
        host = f"[{host}]"
    if not re.search(r":\d+$", host):
        host += ":11434"
    return f"http://{'127.0.0.1' if host.startswith(':') else ''}{host}{slash}{path}"


async def connect(target: Target) -> OllamaWire:
    """With no model named, takes a loaded one, else the newest that can call tools, and never an embedding model."""
    endpoint = endpoint_for(target, server_url(target.url))
    try:
        loaded = (await query(target, endpoint, "/api/ps", _Listing)).models or []
        installed = (await query(target, endpoint, "/api/tags", _Listing)).models or []
        listed, shown = await (_named if target.model else _best)(target, endpoint, loaded, installed)
    except BaseException:
        endpoint.close()
        raise
    return OllamaWire(msgspec.structs.replace(target, model=listed.name), endpoint, shown, listed)


async def chat_models(target: Target) -> list[tuple[str, str]]:
    """Each installed model that can chat, newest first, with a few words on it."""
    with closing(endpoint_for(target, server_url(target.url))) as endpoint:
        found = []
        for listed in (await query(target, endpoint, "/api/tags", _Listing)).models or []:
            with suppress(PassingError):  # a damaged download
                shown = await query(target, endpoint, "/api/show", _Shown, {"model": listed.name})
                where = "in Ollama's cloud" if shown.remote_host else f"{listed.size / 1e9:.1f} GB"
                able = [word for word in ("tools", "thinking", "vision") if word in shown.capabilities]
                found += [(listed.name, " · ".join([where, *able]))] * ("completion" in shown.capabilities)
        return found


async def _named(
    target: Target, endpoint: Endpoint, loaded: list[_Listed], installed: list[_Listed]
) -> tuple[_Listed, _Shown]:
    spellings = (target.model.lower(), f"{target.model.lower()}:latest")
    listed = next((one for one in (*loaded, *installed) if one.name.lower() in spellings), None)
    try:
        shown = await query(target, endpoint, "/api/show", _Shown, {"model": target.model})
    except ProviderError as error:
        if listed or not installed:
            raise
        raise ProviderError(f"{error}\nInstalled: {', '.join(one.name for one in installed[:10])}.") from error
    if "completion" not in shown.capabilities:
        raise ConfigError(f"{target.model} cannot chat; it may be an embedding model. Use another --model.")
    return listed or _Listed(target.model), shown


async def _best(
    target: Target, endpoint: Endpoint, loaded: list[_Listed], installed: list[_Listed]
) -> tuple[_Listed, _Shown]:
    plain = None
    for listed in (*loaded, *installed):
        if re.search(r"[:-]cloud$", listed.name):
            continue  # runs on someone else's machine, so only by name
        try:
            shown = await query(target, endpoint, "/api/show", _Shown, {"model": listed.name})
        except PassingError:
            continue  # one damaged download must not hide the other models
        if "completion" in shown.capabilities and not shown.remote_host:
            if listed in loaded or "tools" in shown.capabilities:
                return listed, shown
            plain = plain or (listed, shown)
    if not plain:
        raise ConfigError(f"Ollama at {endpoint.url} has no chat model. Get one with `ollama pull qwen3:8b`.")
    return plain
