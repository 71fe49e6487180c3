"""One request to the model: streamed, and retried if it fails in a way that may pass."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress

from msgspec import Struct
from msgspec.structs import astuple

from omni.context.fitting import BYTES_PER_TOKEN, parts_of
from omni.core.errors import OmniError, PassingError, ProviderError
from omni.core.events import Event, ModelRetry, ModelUsage, ReasoningDelta, TextDelta, Waiting
from omni.core.messages import Usage
from omni.core.provider import Finish, Provider, RawCall, Reasoning, Reply, Request, Text
from omni.core.text import encodable

BACKOFF_SECONDS = (0.5, 1, 2, 4, 8)
MAX_RETRY_AFTER = 120
LOAD_POLL_SECONDS = 0.7
LOOK_EVERY = 200  # characters
MAX_REPLY_CHARACTERS = 16_000_000  # of the text, and of the reasoning
MAX_CALLS = 1000  # in one reply
MAX_COUNT = 10**9  # tokens; a server that counts more, or fewer than none, is not believed


class Listener(Struct, frozen=True):
    """Who hears a reply as it comes, and may stop it."""

    emit: Callable[[Event], None]
    waiting: str
    cuts_off: Callable[[str], bool]  # asked now and then, about the text or the reasoning
    enough: Callable[[str], bool] | None = None  # asked at each piece of the text
    streams: bool = True
    role: str = ""


async def ask_model(provider: Provider, request: Request, listener: Listener) -> Reply:
    attempt = 0
    while True:
        try:
            return await _collect(provider, request, listener)
        except PassingError as error:
            if attempt == len(BACKOFF_SECONDS):
                raise ProviderError(
                    f"{error}\nGave up after {attempt + 1} tries. Check the server, then go on."
                ) from error
            delay = max(error.retry_after or 0, BACKOFF_SECONDS[attempt])
            if delay > MAX_RETRY_AFTER:
                raise ProviderError(f"{error}\nIt asks for a wait of {delay:,.0f} s. Go on after that.") from error
            attempt += 1
            listener.emit(ModelRetry(str(error), attempt, delay))
        await asyncio.sleep(delay)


@asynccontextmanager
async def _watching_load(provider: Provider, listener: Listener) -> AsyncIterator[Callable[[], object]]:
    """Tells a model that is being loaded from one that is reading. Yields what to call when the reply begins."""

    async def watch() -> None:
        await asyncio.sleep(LOAD_POLL_SECONDS)
        with suppress(OmniError):  # the request itself will say what is wrong
            if await provider.is_loading():
                listener.emit(Waiting("Loading the model"))
                while await provider.is_loading():
                    await asyncio.sleep(LOAD_POLL_SECONDS)
                listener.emit(Waiting(listener.waiting))

    watcher = asyncio.create_task(watch())
    try:
        yield watcher.cancel
    finally:
        watcher.cancel()


def _believed(finish: Finish | None) -> Usage | None:
    """A reply that was stopped, or a terse server, gives no counts."""
    if finish and finish.usage.input and all(0 <= count < MAX_COUNT for count in astuple(finish.usage)):
        return finish.usage
    return None


async def _collect(provider: Provider, request: Request, listener: Listener) -> Reply:
    """A broken stream raises, so that no call from it can run."""
    said = {Text: "", Reasoning: ""}
    calls: list[RawCall] = []
    finish, pieces, started, waited = None, 0, time.monotonic(), 0.0
    listener.emit(Waiting(listener.waiting))
    async with _watching_load(provider, listener) as end_watch, aclosing(provider.stream(request)) as chunks:
        async for chunk in chunks:
            end_watch()
            waited = waited or time.monotonic() - started
            if isinstance(chunk, Finish):
                finish = chunk
            elif isinstance(chunk, RawCall):
                calls.append(chunk)
                if len(calls) > MAX_CALLS:
                    raise ProviderError(f"The model made over {MAX_CALLS:,} calls in one reply. Use another --model.")
            else:
                pieces += 1
                # With no other reference to a string, `+=` extends it in place and does not copy it.
                text, piece = said.pop(type(chunk)), encodable(chunk.text)
                text += piece
                said[type(chunk)] = text
                if listener.streams:
                    listener.emit((TextDelta if isinstance(chunk, Text) else ReasoningDelta)(piece))
                if isinstance(chunk, Text) and listener.enough and listener.enough(text):
                    break
                if len(text) % LOOK_EVERY < len(piece) and (
                    len(text) > MAX_REPLY_CHARACTERS or listener.cuts_off(text)
                ):
                    break
    counted = _believed(finish)
    usage = counted or Usage(int(sum(parts_of(request).values()) / BYTES_PER_TOKEN), pieces)
    price = provider.info.price
    seconds = round(time.monotonic() - started, 3)
    cost = price.of(usage) if price else None
    listener.emit(ModelUsage(usage, seconds, round(waited, 3), not counted, cost, listener.role))
    return Reply(
        said[Text],
        said[Reasoning],
        tuple(calls),
        not finish or finish.cut_off,
        usage,
        finish.replay if finish else None,
    )
