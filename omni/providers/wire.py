"""What all wires share: the limit on requests, fitting the history, and learning from a refusal."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from weakref import WeakValueDictionary

from msgspec.structs import replace

from omni.config.bundled import prompt
from omni.core.errors import ConfigError, PassingError, ProviderError
from omni.core.messages import AssistantMessage, Image, Json, Message
from omni.core.provider import Chunk, ModelInfo, Request, Think
from omni.providers import outgoing
from omni.providers.faults import Rejected, accepted, query
from omni.providers.http import MAX_LINE_BYTES, Endpoint, Response
from omni.providers.rows import Target

# No table knows every server, so these are learned from how it refuses a request. The first that fits is tried.
_QUIRKS = {
    "alternates": r"unexpected role|roles must alternate|must alternate user",
    "wants reasoning": r"reasoning_content.*(?:passed back|missing)",
    "no summaries": r"reasoning summar",
    "no temperature": r"temperature",
    "no seed": r"seed\b",
    "no stop": r"['\"`]stop['\"`]",
    "no think": r"thinking|reasoning|effort",
}
_BAD_REPLAY = r"signature|encrypted|of type 'reasoning'|thinking.*cannot be modified"
_BAD_IMAGE = r"image|multi-?modal|vision"
_SSE_FIELD = re.compile(rb"([\w-]*+)(?::|$)")
_limits: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()


class Reader(ABC):
    """Turns the events of one reply into chunks."""

    has_ended = False  # the wire's last event has come

    def __init__(self, target: Target, info: ModelInfo) -> None:
        self._target, self._info = target, info

    @abstractmethod
    def feed(self, data: bytes) -> Iterator[Chunk]: ...

    @abstractmethod
    def end(self) -> Iterator[Chunk]:
        """The calls and the `Finish`. Raises unless the reply was whole."""

    @property
    def _source(self) -> str:
        return self._info.endpoint or self._info.adapter

    def _stopped_short(self) -> PassingError:
        return PassingError(f"The reply from {self._source} stopped short.")


class Wire(ABC):
    is_strict = True  # refuses blank messages, loose schemas, and calls in a request with no tools
    takes_images_in_results = False

    def __init__(self, target: Target, info: ModelInfo) -> None:
        self._target, self.info = target, info
        self._quirks: frozenset[str] = frozenset()
        self._refused: frozenset[int] = frozenset()  # hashes of images and replays
        self._limit: AbstractAsyncContextManager[None] = nullcontext()
        if most := target.max_concurrent_requests:
            key = (asyncio.get_running_loop(), info.endpoint or info.adapter)
            self._limit = _limits.setdefault(key, asyncio.Semaphore(most))

    @abstractmethod
    def _reply(self, request: Request) -> AsyncGenerator[Chunk, None]:
        """One try, with a request that has been fitted."""

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        known, began = (self._quirks, self._refused), False
        async with self._limit:
            while True:
                try:
                    async with aclosing(self._reply(self._fitted(request))) as chunks:
                        async for chunk in chunks:
                            began = True
                            yield chunk
                    return
                except Rejected as error:
                    if began or not self._learn(request, error.said):
                        self._quirks, self._refused = known  # the guesses did not help
                        raise

    async def is_loading(self) -> bool:
        return False

    def _learn(self, request: Request, said: str) -> bool:
        """Whether there is something new to try."""
        said = said.replace(self._target.model, "")
        replays = {hash(m.replay) for m in request.messages if isinstance(m, AssistantMessage) and m.replay}
        images = {hash(i) for m in request.messages if not isinstance(m, AssistantMessage) for i in m.images}
        for pattern, suspects in ((_BAD_REPLAY, replays), (_BAD_IMAGE, images)):
            if suspects - self._refused and re.search(pattern, said, re.IGNORECASE):
                self._refused |= suspects
                return True
        for quirk, pattern in _QUIRKS.items():
            if quirk not in self._quirks and re.search(pattern, said, re.IGNORECASE):
                self._quirks |= {quirk}
                return True
        return False

    def _fitted(self, request: Request) -> Request:
        messages: Iterable[Message] = map(self._with_own_replay, request.messages)
        messages = outgoing.with_portable_ids(outgoing.without_images(messages, self._excuse))
        tools, sampling = request.tools, request.sampling
        if self.is_strict:
            messages = outgoing.without_blanks(messages if tools else outgoing.with_calls_as_text(messages))
            tools = [*map(outgoing.with_object_schema, tools)]
        if not self.takes_images_in_results:
            messages = outgoing.with_images_after_results(messages)
        if "alternates" in self._quirks:
            messages = outgoing.alternating(messages)
        for name, unset in (("temperature", None), ("seed", None), ("stop", ())):
            if f"no {name}" in self._quirks:
                sampling = replace(sampling, **{name: unset})
        return replace(request, messages=[*messages], tools=tools, sampling=sampling)

    def _with_own_replay(self, message: Message) -> Message:
        if not isinstance(message, AssistantMessage) or not (replay := message.replay):
            return message
        is_usable = replay.model == self.info.label and hash(replay) not in self._refused
        return message if is_usable else replace(message, replay=None)

    def _excuse(self, image: Image) -> str:
        if self.info.images is False:
            return prompt("providers/no-images")
        return prompt("providers/refused-image") if hash(image) in self._refused else ""

    def _think(self, request: Request) -> Think | None:
        if "no think" in self._quirks:
            return None
        return "off" if request.brief else self._target.think


class HttpWire(Wire):
    def __init__(self, target: Target, endpoint: Endpoint, info: ModelInfo) -> None:
        super().__init__(target, info)
        self._endpoint = endpoint

    async def _post(self, path: str, body: Json, reader: Reader) -> AsyncGenerator[Chunk, None]:
        try:
            async with (
                accepted(self._target, self._endpoint, path, outgoing.given(body)) as response,
                aclosing(self._events(response)) as events,
            ):
                async for data in events:
                    if data == b"[DONE]":
                        reader.has_ended = True
                    else:
                        for chunk in reader.feed(data):
                            yield chunk
                    if reader.has_ended:
                        break
                await response.finish()
            for chunk in reader.end():
                yield chunk
        except RecursionError:
            raise PassingError(f"The reply from {self._endpoint.url} is nested too deeply.") from None

    async def _events(self, response: Response) -> AsyncGenerator[bytes, None]:
        """Server-sent events, each with one JSON value on one line.

        Other lines make a value of their own, so that none is lost unnoticed: an error in mid-stream, the whole reply
        of a server that ignores `stream`, or damage.
        """
        bare = bytearray()
        async for line in response.lines():
            field = _SSE_FIELD.match(line := line.removeprefix(b"\xef\xbb\xbf"))
            if field and field[1] == b"data":
                if bare:
                    yield bytes(bare)
                    bare.clear()
                if data := line[5:].strip():
                    yield data
            elif field and field[1] == b"error":  # llama.cpp's own
                yield b'{"error":%b}' % line[6:]
            elif line.strip() and not field:
                bare += line + b"\n"
                if len(bare) > MAX_LINE_BYTES:
                    raise ProviderError(
                        f"{self._endpoint.url} sent over {MAX_LINE_BYTES:,} bytes with no event in them."
                    )
        if bare:
            yield bytes(bare)

    async def check(self) -> None:
        await query(self._target, self._endpoint, "/models", object)

    def close(self) -> None:
        self._endpoint.close()


def endpoint_for(target: Target, url: str = "", headers: Mapping[str, str] | None = None) -> Endpoint:
    row = target.row
    if row.key_variables and target.is_own_service and not (target.key or target.headers):
        raise ConfigError(f"{row.name} needs a key. Set {row.key_variables[0]} in the environment or in ~/.omni/.env.")
    key = {row.key_header: target.key} if row.key_header else {"Authorization": f"Bearer {target.key}"}
    return Endpoint(url or target.url, {**(key if target.key else {}), **(headers or {}), **target.headers})
