"""The SQLite copy of `memory.json` that recall searches. It can always be made again."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from omni.core.errors import StorageError
from omni.store.memories import MAX_CHARACTERS, Memories
from omni.store.memory_terms import terms_of

Result = TypeVar("Result")
BUSY_SECONDS = 10
VERSION = 1  # raise it when the tables change, or the way that terms are made
_TABLES = (
    "CREATE TABLE source (stamp TEXT NOT NULL, entries INTEGER NOT NULL)",
    "CREATE TABLE memories (row INTEGER PRIMARY KEY, id TEXT, text TEXT, tags TEXT, project TEXT)",
    "CREATE VIRTUAL TABLE search USING fts5(terms, tokenize=ascii)",
    "CREATE VIRTUAL TABLE vocabulary USING fts5vocab(search, row)",
    "CREATE TABLE vectors (model TEXT, text TEXT, signs BLOB, vector BLOB, UNIQUE (model, text))",
    "CREATE INDEX vector_signs ON vectors (model, text, signs)",
)


class MemoryIndex:
    """Each use opens the file anew, so any thread or process may use it."""

    def __init__(self, memories: Memories, path: Path) -> None:
        self.memories, self.path = memories, path

    def refresh(self) -> None:
        """After a change, so that the next prompt need not wait for it and nothing forgotten lingers."""
        with suppress(StorageError):  # the change itself is saved, and recall will report this
            self.using(lambda connection: None)

    def using(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """Runs `work` on an index that is up to date: the file, else a new file, else one in memory."""
        for _ in range(2):
            try:
                if not self.path.exists():
                    self.path.touch(0o600)
                return self._attempt(self.path, work)
            except (sqlite3.Error, UnicodeDecodeError, OSError) as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
                    break
                with suppress(OSError):
                    self.path.unlink()
        try:
            return self._attempt(":memory:", work)
        except sqlite3.Error as error:
            raise StorageError(f"Cannot search memory: {error}. Use a Python whose SQLite has FTS5.") from error

    def _attempt(self, place: Path | str, work: Callable[[sqlite3.Connection], Result]) -> Result:
        with closing(sqlite3.connect(place, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
            if not self._is_fresh(connection):
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute("BEGIN IMMEDIATE")
                if not self._is_fresh(connection):  # again, under the lock: another Omni may have got here first
                    self._update(connection)
                connection.commit()
            connection.execute("BEGIN")
            result = work(connection)
            connection.commit()
            return result

    def _stamp(self) -> str:
        try:
            found = self.memories.path.stat()
        except OSError:
            return ""
        return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"

    def _is_fresh(self, connection: sqlite3.Connection) -> bool:
        [(version,)] = connection.execute("PRAGMA user_version")
        if version not in (0, VERSION):
            raise sqlite3.DatabaseError("made by another version of Omni")
        return bool(version) and [*connection.execute("SELECT stamp FROM source")] == [(self._stamp(),)]

    def _update(self, connection: sqlite3.Connection) -> None:
        if not connection.execute("PRAGMA user_version").fetchone()[0]:
            for statement in (*_TABLES, f"PRAGMA user_version = {VERSION}"):
                connection.execute(statement)
        stamp = self._stamp()  # before the read, so that a change in between is noticed next time
        wanted = [(one.id, one.text[:MAX_CHARACTERS], one.tags, one.project) for one in self.memories.read()]
        held = {row[1:]: row[0] for row in connection.execute("SELECT row, id, text, tags, project FROM memories")}
        first_row = max(held.values(), default=0) + 1
        new = [entry for entry in wanted if held.pop(entry, None) is None]
        if gone := [(row,) for row in held.values()]:
            connection.executemany("DELETE FROM memories WHERE row = ?", gone)
            connection.executemany("DELETE FROM search WHERE rowid = ?", gone)
            connection.execute("INSERT INTO search (search) VALUES ('optimize')")  # or their terms stay in the file
            connection.execute("DELETE FROM vectors WHERE text NOT IN (SELECT text FROM memories)")
        terms = map(" ".join, terms_of([f"{text} {tags}" for _, text, tags, _ in new]))
        rows = ((row, *entry) for row, entry in enumerate(new, first_row))
        connection.executemany("INSERT INTO memories VALUES (?, ?, ?, ?, ?)", rows)
        connection.executemany("INSERT INTO search (rowid, terms) VALUES (?, ?)", enumerate(terms, first_row))
        connection.execute("DELETE FROM source")
        connection.execute("INSERT INTO source VALUES (?, ?)", (stamp, len(wanted)))
