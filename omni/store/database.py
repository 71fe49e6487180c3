"""Opening `db.sqlite`. All that it holds can be made again, so a damaged one is replaced."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiosqlite

from omni.core.errors import StorageError

BUSY_SECONDS = 30
# Entry N takes the database from `user_version` N to N + 1. Add entries; never change one that has shipped.
MIGRATIONS = (
    (
        """CREATE TABLE sessions (
            id TEXT PRIMARY KEY, project TEXT NOT NULL, title TEXT NOT NULL, model TEXT NOT NULL,
            turns INTEGER NOT NULL, updated INTEGER NOT NULL, size INTEGER NOT NULL)""",
        "CREATE INDEX sessions_by_project ON sessions (project, updated)",
    ),
    (
        """CREATE TABLE profiles (
            endpoint TEXT, model TEXT, digest TEXT, saved INTEGER NOT NULL, profile BLOB NOT NULL,
            PRIMARY KEY (endpoint, model, digest))""",
    ),
)


@asynccontextmanager
async def database(path: Path) -> AsyncIterator[aiosqlite.Connection]:
    """A connection at the current version. What the block wrote is committed when it ends."""
    try:
        try:
            connection = await _connect(path)
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            path.replace(path.with_name(f"{path.name}.damaged"))
            connection = await _connect(path)
        try:
            yield connection
            await connection.commit()
        finally:
            await asyncio.shield(connection.close())  # its thread would keep the process alive
    except (sqlite3.Error, OSError) as error:
        raise StorageError(
            f"Cannot use {path}: {error}. Check the disk's space and the folder's permissions. "
            "The file is only an index, and is safe to delete."
        ) from error


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    """An error without a code is `_connect`'s own."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
    return code & 0xFF in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT)


async def _connect(path: Path) -> aiosqlite.Connection:
    if not path.exists():
        path.touch(0o600)
    connection = await aiosqlite.connect(path, timeout=BUSY_SECONDS)
    try:
        [(verdict,)] = await connection.execute_fetchall("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict)
        if await _version(connection) != len(MIGRATIONS):
            await _migrate(connection, path)
    except BaseException:
        await connection.close()
        raise
    return connection


async def _version(connection: aiosqlite.Connection) -> int:
    [(version,)] = await connection.execute_fetchall("PRAGMA user_version")
    return int(version)


async def _migrate(connection: aiosqlite.Connection, path: Path) -> None:
    await connection.execute("BEGIN IMMEDIATE")
    version = await _version(connection)  # again, under the lock: another Omni may have got here first
    if version > len(MIGRATIONS):
        raise StorageError(f"{path} was made by a newer Omni. Upgrade, or delete it: it is rebuilt from the traces.")
    for statements in MIGRATIONS[version:]:
        for statement in statements:
            await connection.execute(statement)
    await connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    await connection.commit()
