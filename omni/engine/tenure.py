"""Holding the lock around side effects for longer than one call."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar


class Tenure:
    """The hold of a child, or of a protocol's step: for one call at a time, or from `keep` until it ends."""

    def __init__(self, lock: asyncio.Lock) -> None:
        self._lock, self._is_held = lock, False
        self.is_kept = False

    async def __aenter__(self) -> None:
        if not self._is_held:
            self._is_held = await self._lock.acquire()

    async def __aexit__(self, *_: object) -> None:
        if not self.is_kept:
            self.release()

    async def keep(self) -> None:
        await self.__aenter__()
        self.is_kept = True

    def release(self) -> None:
        if self._is_held:
            self._is_held = False
            self._lock.release()


current_tenure: ContextVar[Tenure | None] = ContextVar("tenure", default=None)


@asynccontextmanager
async def tenure_of(lock: asyncio.Lock) -> AsyncIterator[Tenure]:
    """It covers every call made within, by any executor. A step's child shares the step's."""
    if outer := current_tenure.get():
        yield outer
        return
    token = current_tenure.set(tenure := Tenure(lock))
    try:
        yield tenure
    finally:
        tenure.release()
        current_tenure.reset(token)
