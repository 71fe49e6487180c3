"""Reading standard input a line at a time without stopping the event loop."""

import asyncio
import os
import sys
import threading
from contextlib import suppress


class Lines:
    """A thread reads only when asked, so a line is never taken early, and one that is awaited is never lost."""

    def __init__(self) -> None:
        self.is_terminal = bool(sys.stdin and sys.stdin.isatty())
        self._next: asyncio.Future[str | None] | None = None
        self._unread = b""

    async def read(self, prompt: str) -> str | None:
        """`None` at the end of the input."""
        if self.is_terminal:
            print(prompt, end="", file=sys.stderr, flush=True)
        if not self._next:
            self._next = asyncio.get_running_loop().create_future()
            threading.Thread(target=self._deliver, args=(self._next,), daemon=True).start()
        line = await asyncio.shield(self._next)
        self._next = None
        return line

    def discard_typed(self) -> None:
        """So that nothing typed before a question was shown can answer it."""
        if self.is_terminal:
            import termios

            termios.tcflush(sys.stdin, termios.TCIFLUSH)
            self._unread = b""
            if self._next and self._next.done():
                self._next = None

    def _deliver(self, future: asyncio.Future[str | None]) -> None:
        # Not `sys.stdin`: a thread that is blocked inside its lock would abort the interpreter's exit.
        with suppress(OSError):
            while b"\n" not in self._unread and (data := os.read(0, 1 << 16)):
                self._unread += data
        line, ending, self._unread = self._unread.partition(b"\n")
        text = line.decode("utf-8-sig", "replace").rstrip("\r") if line or ending else None
        with suppress(RuntimeError):  # the loop has closed
            future.get_loop().call_soon_threadsafe(future.set_result, text)
