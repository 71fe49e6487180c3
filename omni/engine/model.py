"""One request to the model: streamed, and retried if it fails in a way that may pass."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing

from omni.core.errors import PassingError, ProviderError
from omni.core.events import Event, ModelRetry, ModelUsage, ReasoningDelta, TextDelta, Waiting
from omni.core.provider import Finish, Provider, RawCall, Reasoning, Reply, Request, Text

BACKOFF_SECONDS = (0.5, 1, 2, 4, 8)
MAX_RETRY_AFTER = 120


async def ask_model(provider: Provider, request: Request, emit: Callable[[Event], None]) -> Reply:
    attempt = 0
    while True:
        try:
            return await _collect(provider, request, emit)
        except PassingError as error:
            if attempt == len(BACKOFF_SECONDS):
                raise ProviderError(
                    f"{error}\nGave up after {attempt + 1} tries. Check the server, then go on."
                ) from error
            delay = max(error.retry_after or 0, BACKOFF_SECONDS[attempt])
            if delay > MAX_RETRY_AFTER:
                raise ProviderError(f"{error}\nIt asks for a wait of {delay:,.0f} s. Go on after that.") from error
            attempt += 1
            emit(ModelRetry(str(error), attempt, delay))
        await asyncio.sleep(delay)


async def _collect(provider: Provider, request: Request, emit: Callable[[Event], None]) -> Reply:
    """Returns only a whole reply, so that no call from a broken stream can run."""
    text: list[str] = []
    reasoning: list[str] = []
    calls: list[RawCall] = []
    finish, started, waited = Finish(), time.monotonic(), 0.0
    emit(Waiting("Waiting for the model"))
    async with aclosing(provider.stream(request)) as chunks:
        async for chunk in chunks:
            waited = waited or time.monotonic() - started
            match chunk:
                case Text():
                    text.append(chunk.text)
                    emit(TextDelta(chunk.text))
                case Reasoning():
                    reasoning.append(chunk.text)
                    emit(ReasoningDelta(chunk.text))
                case RawCall():
                    calls.append(chunk)
                case Finish():
                    finish = chunk
    emit(ModelUsage(finish.usage, round(time.monotonic() - started, 3), round(waited, 3)))
    return Reply("".join(text), "".join(reasoning), tuple(calls), finish.cut_off, finish.usage)
