"""A server's own noise, kept off the screen."""

import logging
import os
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

MAX_BYTES = 1_000_000
_TAIL_BYTES = 4096


class Log:
    """Private and bounded. A log that cannot be written never stops its server."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tail = b""

    def note(self, text: str) -> None:
        self._append(f"[omni] {text}\n".encode(errors="replace"))

    def record(self, output: bytes) -> None:
        self._tail = (self._tail + output)[-_TAIL_BYTES:]
        self._append(output)

    def take_last_words(self) -> str:
        """The line most likely to say why the server ended."""
        lines = [line.strip() for line in self._tail.decode(errors="replace").splitlines() if line.strip()]
        self._tail = b""
        return ([line for line in lines if "error" in line.lower()] or lines or [""])[-1]

    def _append(self, data: bytes) -> None:
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with open(self.path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                if file.tell() + len(data) > MAX_BYTES:
                    file.seek(max(file.tell() - MAX_BYTES // 2, 0))
                    data = (file.read() + data)[-MAX_BYTES // 2 :]
                    file.truncate(0)
                file.write(data)


current_log: ContextVar[Log] = ContextVar("current_log")


class _ToCurrentLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if log := current_log.get(None):
            log.note(record.getMessage())


def divert_sdk_logging() -> None:
    """Without a handler, Python prints the SDK's warnings over the terminal."""
    for name in ("mcp", "client"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [_ToCurrentLog(logging.WARNING)], False
