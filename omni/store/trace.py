"""One conversation as an append-only, hash-chained JSON Lines file. docs/storage.md gives the format."""

import fcntl
import os
import time
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from omni.core.errors import StorageError
from omni.core.events import Event
from omni.core.files import write_atomically

FORMAT = 1


class Record(Struct, frozen=True):
    hash: str
    n: int
    t: int  # milliseconds since the epoch
    event: Event


class _Envelope(Struct):
    """What every format's records share."""

    hash: str
    v: int
    n: int


class Contents(Struct, frozen=True):
    records: list[Record]
    damaged: int  # lines that could not be read


_ENVELOPES = msgspec.json.Decoder(_Envelope)
_RECORDS = msgspec.json.Decoder(Record)


def new_session_id() -> str:
    return time.strftime("%Y%m%d-%H%M%S-") + os.urandom(3).hex()


def copy_trace(folder: Path, session: str) -> str:
    """Returns the new conversation's id. The chain does not depend on the id, so it holds in the copy."""
    copy = new_session_id()
    try:
        write_atomically(folder / f"{copy}.jsonl", (folder / f"{session}.jsonl").read_bytes(), new_mode=0o600)
    except OSError as error:
        raise StorageError(f"Cannot copy conversation {session} in {folder}: {error.strerror}.") from error
    return copy


def read_trace(path: Path) -> Contents:
    """Every intact record, whatever lies between them."""
    try:
        with path.open("rb") as file:
            parsed = [_parse(line, path) for line in _lines(file)]
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
    records = [record for record in parsed if record]
    return Contents(records, len(parsed) - len(records))


def _lines(file: Iterator[bytes]) -> Iterator[bytes]:
    return filter(None, (line.strip(b"\0 \r\n") for line in file))


def _parse(line: bytes, path: Path) -> Record | None:
    try:
        if _ENVELOPES.decode(line).v > FORMAT:
            raise StorageError(f"{path} was written by a newer Omni. Upgrade to open it.")
        return _RECORDS.decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


class Trace:
    """The one writer of a trace. Records that the disk refuses wait in memory until it takes them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor: int | None = None
        self._pending = bytearray()
        self._count, self._head = 0, ""

    def resume(self) -> Contents:
        """Takes the lock, reads what is there, and carries the chain on from its last intact record."""
        try:
            descriptor = self._open()
            contents = read_trace(self.path)
            size = os.fstat(descriptor).st_size
            if size and os.pread(descriptor, 1, size - 1) != b"\n":
                self._pending += b"\n"  # so that a torn line does not swallow the next record
        except StorageError:
            self.close()
            raise
        except OSError as error:
            self.close()
            raise StorageError(f"Cannot open {self.path}: {error.strerror}.") from error
        if contents.records:
            self._count, self._head = contents.records[-1].n, contents.records[-1].hash
        return contents

    def append(self, event: Event) -> None:
        self._count += 1
        body = msgspec.json.encode({"v": FORMAT, "n": self._count, "t": time.time_ns() // 10**6, "event": event})
        self._head = sha256(self._head.encode() + body).hexdigest()
        self._pending += b'{"hash":"%b",%b\n' % (self._head.encode(), body[1:])

    def flush(self, *, durable: bool = False) -> None:
        """After a plain flush the records outlive the process; after a `durable` one, a power cut too."""
        try:
            descriptor = self._open()
            while self._pending:
                del self._pending[: os.write(descriptor, self._pending)]
            if durable:
                os.fsync(descriptor)
        except OSError as error:
            raise StorageError(
                f"Cannot save the conversation to {self.path}: {error.strerror}. "
                "Free some space or fix the folder's permissions; what was saved before is intact."
            ) from error

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _open(self) -> int:
        if self._descriptor is None:
            descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(descriptor)
                raise StorageError(
                    f"Conversation {self.path.stem} is open in another Omni. Go on there, or close it first."
                ) from None
            self._descriptor = descriptor
        return self._descriptor
