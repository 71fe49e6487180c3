"""Opening `db.sqlite`. All that it holds can be made again, so a damaged one is replaced."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import aiosqlite
import msgspec

from omni.core.errors import StorageError

Result = TypeVar("Result")
BUSY_SECONDS = 30
FAULTS = (sqlite3.Error, UnicodeDecodeError)  # the second when SQLite's message quotes a damaged schema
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
    ("CREATE TABLE said (id TEXT PRIMARY KEY, text TEXT NOT NULL)", "UPDATE sessions SET size = -1"),
    (
        """CREATE TABLE outcomes (
            id TEXT, number INTEGER, origin TEXT NOT NULL, started INTEGER NOT NULL, model TEXT NOT NULL,
            undone INTEGER NOT NULL, outcome BLOB NOT NULL, PRIMARY KEY (id, number))""",
        "CREATE INDEX outcomes_by_model ON outcomes (model, started)",
        "UPDATE sessions SET size = -1",
    ),
)


def set_aside_path(path: Path) -> Path:
    """Where a damaged database goes."""
    return path.with_name(f"{path.name}.damaged")


def is_damage(error: Exception) -> bool:
    """As opposed to a lock, a full disk or a permission, which may pass."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF  # with none, a value did not decode
    return code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT)


async def using(
    path: Path, work: Callable[[aiosqlite.Connection], Awaitable[Result]], *, or_in_memory: bool = False
) -> Result:
    """Runs `work` at the current version, and commits. If it meets damage, it runs again on an empty database.

    `or_in_memory` is for a query that can fill an empty database, and so needs no room on the disk.
    """
    try:
        try:
            return await _attempt(path, work)
        except (*FAULTS, msgspec.DecodeError) as error:
            if not is_damage(error):
                raise
            path.replace(set_aside_path(path))
            return await _attempt(path, work)
    except (*FAULTS, OSError) as error:
        if or_in_memory:
            with suppress(*FAULTS, OSError):
                return await _attempt(path, work, in_memory=True)
        raise StorageError(
            f"Cannot use {path}: {error}. Check the disk's space and the folder's permissions. "
            "The file is only an index, and is safe to delete."
        ) from error


async def _attempt(
    path: Path, work: Callable[[aiosqlite.Connection], Awaitable[Result]], *, in_memory: bool = False
) -> Result:
    if not (in_memory or path.exists()):
        path.touch(0o600)
    connection = await aiosqlite.connect(":memory:" if in_memory else path, timeout=BUSY_SECONDS)
    try:
        if await _version(connection) != len(MIGRATIONS):
            await _migrate(connection, path)
        result = await work(connection)
        await connection.commit()
        return result
    finally:
        await asyncio.shield(connection.close())  # its thread would keep the process alive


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
