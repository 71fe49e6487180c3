"""One conversation as an append-only, hash-chained JSON Lines file. docs/storage.md gives the format."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from omni.core.errors import StorageError
from omni.core.events import Event
from omni.core.files import write_atomically
from omni.core.system import BINARY, claimed, try_lock

FORMAT = 1
_PADDING = b"\0 \r\n"
_SEAL_BYTES = 128  # always as many, so that one write replaces a seal in place


class Record(Struct, frozen=True):
    hash: str
    n: int
    t: Annotated[int, Meta(ge=0, lt=10**13)]  # milliseconds since the epoch; what no calendar holds is damage
    event: Event


class _Envelope(Struct):
    """What every format's records share."""

    hash: str
    v: int
    n: int


class Seal(Struct, frozen=True):
    """A record that is known to have reached the disk. Without one, a trace that was cut short looks whole."""

    n: int
    hash: str


class Link(Struct, frozen=True):
    """A line as a part of the chain, whether or not this Omni knows its event."""

    hash: str
    v: int
    n: int
    line: bytes

    def follows(self, head: str) -> bool:
        opening = b'{"hash":"%b",' % self.hash.encode()
        return self.line.startswith(opening) and _chained(head, b"{" + self.line[len(opening) :]) == self.hash


class Contents(Struct, frozen=True):
    records: list[Record]
    damaged: int  # lines that could not be read


def new_session_id() -> str:
    return time.strftime("%Y%m%d-%H%M%S-") + os.urandom(3).hex()


def copy_trace(folder: Path, session: str) -> str:
    """Returns the new conversation's id. The chain does not depend on the id, so it holds in the copy."""
    copy = new_session_id()
    source, target = folder / f"{session}.jsonl", folder / f"{copy}.jsonl"
    try:
        seal = read_seal(source)
        write_atomically(target, source.read_bytes(), new_mode=0o600)
        if seal:
            _write_seal(target, seal)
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


def read_links(path: Path) -> Iterator[tuple[int, Link | None]]:
    """Each line's number, from 1, and its link, or `None` if it is torn."""
    try:
        with path.open("rb") as file:
            for number, padded in enumerate(file, 1):
                if line := padded.strip(_PADDING):
                    yield number, _link(line)
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error


def is_open(trace: Path) -> bool:
    """Whether an Omni is writing it."""
    with claimed(trace) as is_ours:
        return not is_ours


def seal_path(trace: Path) -> Path:
    return trace.with_suffix(".head")


def read_seal(trace: Path) -> Seal | None:
    """Read it before the trace, which another Omni may be adding to. A crash can leave it empty."""
    try:
        return msgspec.json.decode(seal_path(trace).read_bytes(), type=Seal)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    except OSError as error:
        raise StorageError(f"Cannot read {seal_path(trace)}: {error.strerror}.") from error


def _write_seal(trace: Path, seal: Seal) -> None:
    """Not synced: a seal that lags is no fault, and this is on every turn's path."""
    descriptor = os.open(seal_path(trace), os.O_WRONLY | os.O_CREAT | BINARY, 0o600)
    try:
        os.write(descriptor, msgspec.json.encode(seal).ljust(_SEAL_BYTES - 1) + b"\n")
    finally:
        os.close(descriptor)


def _chain_end(path: Path) -> Seal | None:
    """If the sealed record is gone, the chain goes on from the seal, so that the gap shows for ever."""
    seal, last, is_found = read_seal(path), None, False
    for _, link in read_links(path):
        if link:
            last = Seal(link.n, link.hash)
            is_found |= last == seal
    return last if is_found or not seal else seal


def _chained(head: str, body: bytes) -> str:
    return sha256(head.encode() + body).hexdigest()


def _link(line: bytes) -> Link | None:
    try:
        envelope = msgspec.json.decode(line, type=_Envelope)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return Link(envelope.hash, envelope.v, envelope.n, line)


def _lines(file: Iterator[bytes]) -> Iterator[bytes]:
    return filter(None, (line.strip(_PADDING) for line in file))


def _parse(line: bytes, path: Path) -> Record | None:
    try:
        if msgspec.json.decode(line, type=_Envelope).v > FORMAT:
            raise StorageError(f"{path} was written by a newer Omni. Upgrade to open it.")
        return msgspec.json.decode(line, type=Record)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


class Trace:
    """The one writer of a trace. Records that the disk refuses wait in memory until it takes them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor: int | None = None
        self._pending = bytearray()
        self._count, self._head = 0, ""
        self._unsealed: Seal | None = None  # the last record written, until it is sealed

    @property
    def head(self) -> str:
        """The last record's hash, which stands for the whole trace. Empty before the first."""
        return self._head

    def resume(self) -> Contents:
        """Takes the lock, reads what is there, and carries the chain on from its last intact record."""
        try:
            descriptor = self._open()
            contents, end = read_trace(self.path), _chain_end(self.path)
            os.lseek(descriptor, max(os.fstat(descriptor).st_size - 1, 0), os.SEEK_SET)
            if os.read(descriptor, 1) not in (b"", b"\n"):
                self._pending += b"\n"  # so that a torn line does not swallow the next record
        except StorageError:
            self.close()
            raise
        except OSError as error:
            self.close()
            raise StorageError(f"Cannot open {self.path}: {error.strerror}.") from error
        if end:
            self._count, self._head = end.n, end.hash
        return contents

    def append(self, event: Event) -> None:
        self._count += 1
        body = msgspec.json.encode({"v": FORMAT, "n": self._count, "t": time.time_ns() // 10**6, "event": event})
        self._head = _chained(self._head, body)
        self._pending += b'{"hash":"%b",%b\n' % (self._head.encode(), body[1:])

    def flush(self, *, durable: bool = False) -> None:
        """After a plain flush the records outlive the process; after a `durable` one, a power cut too."""
        try:
            descriptor = self._open()
            if self._pending:
                while self._pending:
                    del self._pending[: os.write(descriptor, self._pending)]
                self._unsealed = Seal(self._count, self._head) if self._count else None
            if durable:
                self._sync_and_seal(descriptor)
        except OSError as error:
            raise StorageError(
                f"Cannot save the conversation to {self.path}: {error.strerror}. "
                "Free some space or fix the folder's permissions; what was saved before is intact."
            ) from error

    def close(self) -> None:
        if self._descriptor is not None:
            if self._unsealed:
                with suppress(OSError):
                    self._sync_and_seal(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = None

    def _sync_and_seal(self, descriptor: int) -> None:
        """In that order, so that no crash leaves the seal ahead of the trace."""
        os.fsync(descriptor)
        if self._unsealed:
            with suppress(OSError):  # the conversation is safe, so this must not stop a turn
                _write_seal(self.path, self._unsealed)
                self._unsealed = None

    def _open(self) -> int:
        if self._descriptor is None:
            descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT | BINARY, 0o600)
            if not try_lock(descriptor):
                os.close(descriptor)
                raise StorageError(
                    f"Conversation {self.path.stem} is open in another Omni. Go on there, or close it first."
                )
            self._descriptor = descriptor
        return self._descriptor
