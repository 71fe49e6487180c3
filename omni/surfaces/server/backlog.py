"""A conversation's numbered events. Each client reads at its own pace, so there is no queue that one could fill."""

import asyncio
import os
from bisect import bisect_right
from collections.abc import AsyncIterator
from operator import itemgetter

from omni.core import events as ev
from omni.surfaces.server.wire import stamped

PASSING_BYTES = 256_000  # of events whose substance a later one holds, kept for clients that lag
_OVERHEAD = 150  # bytes of memory, for each event
_DELTAS = (ev.TextDelta, ev.ReasoningDelta)
_LATEST_COUNTS = (ev.SessionIdle, ev.Waiting, ev.ProtocolProgress)


class Backlog:
    def __init__(self) -> None:
        self.stream = os.urandom(6).hex()
        self.last = 0
        self._entries: list[tuple[int, str, type[ev.Event]]] = []
        self._replied = 0  # the deltas before this are in a whole reply
        self._passing = 0
        self._grown = asyncio.Event()
        self._is_ended = False

    def add(self, event: ev.Event) -> None:
        self.last += 1
        self._entries.append((self.last, frame := stamped(self.last, event), type(event)))
        if isinstance(event, ev.ModelReply | ev.TurnStart):
            self._replied = self.last
        if isinstance(event, ev.TRANSIENT):
            self._passing += len(frame) + _OVERHEAD
            if self._passing > 2 * PASSING_BYTES:
                self._thin()
        self._grown.set()

    def forget(self) -> None:
        """The numbers go on."""
        self._entries = []

    def end(self) -> None:
        self._is_ended = True
        self._grown.set()

    async def frames(self, after: int) -> AsyncIterator[str]:
        while True:
            while (position := bisect_right(self._entries, after, key=itemgetter(0))) < len(self._entries):
                after, frame, _ = self._entries[position]
                yield frame
            if self._is_ended:
                return
            self._grown.clear()
            await self._grown.wait()

    def _thin(self) -> None:
        kept, room, seen = [], PASSING_BYTES, set()
        for entry in reversed(self._entries):
            seq, frame, kind = entry
            is_needed = (kind in _DELTAS and seq > self._replied) or (kind in _LATEST_COUNTS and kind not in seen)
            seen.add(kind)
            if kind in ev.TRANSIENT and kind is not ev.CommandOutput:
                if room <= 0 and not is_needed:
                    continue
                room -= len(frame) + _OVERHEAD  # afterwards, so that the newest is kept whatever its size
            kept.append(entry)
        self._entries, self._passing = kept[::-1], PASSING_BYTES
