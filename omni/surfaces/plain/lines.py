"""Reading a pipe or a file a line at a time without stopping the event loop."""

import asyncio
import os
import threading
from contextlib import suppress


class PipedLines:
    """A thread reads only when asked, so a line is never taken early, and one that is awaited is never lost."""

    def __init__(self) -> None:
        self._next: asyncio.Future[str | None] | None = None
        self._unread = b""

    async def read(self) -> str | None:
        """`None` at the end of the input."""
        if not self._next:
            self._next = asyncio.get_running_loop().create_future()
            threading.Thread(target=self._deliver, args=(self._next,), daemon=True).start()
        line = await asyncio.shield(self._next)
        self._next = None
        return line

    def _deliver(self, future: asyncio.Future[str | None]) -> None:
        # Not `sys.stdin`: a thread that is blocked inside its lock would abort the interpreter's exit.
        with suppress(OSError):
            while b"\n" not in self._unread and (data := os.read(0, 1 << 16)):
                self._unread += data
        line, ending, self._unread = self._unread.partition(b"\n")
        text = line.decode("utf-8-sig", "replace").rstrip("\r") if line or ending else None
        with suppress(RuntimeError):  # the loop has closed
            future.get_loop().call_soon_threadsafe(future.set_result, text)
