"""The contents of one project's snapshots, stored once each by their hash."""

import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from omni.core.errors import StorageError

MAX_AGE_SECONDS = 14 * 24 * 3600
MAX_OLD_BYTES = 500_000_000  # of contents that are no longer in the project
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, used INTEGER NOT NULL, size INTEGER NOT NULL, data BLOB);
CREATE TABLE IF NOT EXISTS state (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
PRAGMA user_version = 1;
"""


class Blobs:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()  # a scan runs in a thread, and may outlast an interrupted turn

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connect() as connection:
                yield connection
        except (sqlite3.Error, UnicodeError) as error:
            is_full = getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
            fix = "Free some space." if is_full else "Check its permissions, or delete it and lose this project's undo."
            raise StorageError(f"Cannot keep a snapshot in {self._path}: {error}. {fix}") from error

    def _connect(self) -> sqlite3.Connection:
        if not self._connection:
            try:
                self._path.parent.mkdir(mode=0o700, exist_ok=True)
                _drop_abandoned(self._path.parent)
                self._path.touch(0o600)
            except OSError as error:
                raise StorageError(f"Cannot keep snapshots in {self._path.parent}: {error.strerror}.") from error
            connection = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
            connection.execute("PRAGMA synchronous = OFF")  # a power cut may cost the undo, but no step waits on a disk
            if not connection.execute("PRAGMA user_version").fetchone()[0]:
                connection.executescript(_SCHEMA)
            self._connection = connection
        return self._connection

    def put(self, data: bytes) -> str:
        """Call it inside a `transaction`."""
        digest, connection, now = sha256(data).hexdigest()[:32], self._connect(), int(time.time())
        if not connection.execute("UPDATE blobs SET used = ? WHERE digest = ?", (now, digest)).rowcount:
            packed = zlib.compress(data, 1)
            connection.execute("INSERT INTO blobs VALUES (?, ?, ?, ?)", (digest, now, len(packed), packed))
        return digest

    def touch(self, digests: Iterable[str]) -> None:
        """Their age counts from now. Call it inside a `transaction`."""
        if rows := [(int(time.time()), digest) for digest in digests]:
            self._connect().executemany("UPDATE blobs SET used = ? WHERE digest = ?", rows)

    def get(self, digest: str) -> bytes | None:
        with self.transaction() as connection:
            row = connection.execute("SELECT data FROM blobs WHERE digest = ?", (digest,)).fetchone()
        with suppress(zlib.error):  # a damaged copy is no copy
            return zlib.decompress(row[0]) if row else None
        return None

    def state(self) -> bytes:
        with self.transaction() as connection:
            row = connection.execute("SELECT data FROM state").fetchone()
        return bytes(row[0]) if row else b""

    def save_state(self, state: bytes) -> None:
        with self.transaction() as connection:
            connection.execute("REPLACE INTO state VALUES (0, ?)", (state,))

    def prune(self, in_use: Callable[[], set[str]]) -> None:
        """Drops the contents that are not in use, once they are too old or too many."""
        oldest, room = time.time() - MAX_AGE_SECONDS, MAX_OLD_BYTES
        with self.transaction() as connection:
            least_used, total = connection.execute("SELECT min(used), total(size) FROM blobs").fetchone()
            if not total or (least_used >= oldest and total <= room):
                return
            needed = in_use()
            rows = connection.execute("SELECT digest, used, size FROM blobs").fetchall()
            self.touch(digest for digest, used, _ in rows if used < oldest and digest in needed)
            for digest, used, size in sorted((row for row in rows if row[0] not in needed), key=lambda row: -row[1]):
                room -= size
                if used < oldest or room < 0:
                    connection.execute("DELETE FROM blobs WHERE digest = ?", (digest,))

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None


def _drop_abandoned(folder: Path) -> None:
    """The stores of projects that have not been worked on for longer than anything is kept."""
    for store in folder.glob("*.db"):
        with suppress(FileNotFoundError):  # another Omni was quicker
            if store.stat().st_mtime < time.time() - MAX_AGE_SECONDS and not store.with_suffix(".db-wal").exists():
                store.unlink()
