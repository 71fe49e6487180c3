"""Finding conversations. Each query first catches up with the traces, so a crash or a lost index loses nothing."""

import os
import sys
from pathlib import Path

import aiosqlite
from msgspec import Struct
from msgspec.structs import astuple

from omni.core.errors import StorageError
from omni.core.events import SessionStart, SessionState, TurnStart
from omni.core.text import one_line, printable
from omni.store.database import database
from omni.store.trace import read_trace


class Summary(Struct, frozen=True):
    id: str
    project: str
    title: str
    model: str
    turns: int
    updated: int  # milliseconds since the epoch
    size: int


class Index:
    def __init__(self, path: Path, traces: Path) -> None:
        self._path, self._traces = path, traces

    def trace_path(self, session: str) -> Path:
        return self._traces / f"{session}.jsonl"

    async def recent(self, project: str | None, limit: int) -> list[Summary]:
        """Newest first, in one project or in all."""
        async with database(self._path) as connection:
            await self._catch_up(connection)
            rows = await connection.execute_fetchall(
                "SELECT * FROM sessions WHERE turns AND (:project IS NULL OR project = :project) "
                "ORDER BY updated DESC LIMIT :limit",
                {"project": project, "limit": min(limit, sys.maxsize)},
            )
        return [Summary(*row) for row in rows]

    def find(self, fragment: str) -> str:
        """The id that is, starts with or ends with `fragment`."""
        stored = self._sizes()
        if fragment in stored:
            return fragment
        found = sorted(one for one in stored if fragment and (one.startswith(fragment) or one.endswith(fragment)))
        if len(found) == 1:
            return found[0]
        if found:
            raise StorageError(
                f"{fragment!r} fits {len(found)} conversations, such as {found[-1]}. Give more of the id."
            )
        raise StorageError(f"There is no conversation {fragment!r}. `omni sessions` lists them.")

    async def update(self, session: str) -> None:
        async with database(self._path) as connection:
            await self._put(connection, {session: self.trace_path(session).stat().st_size})

    def _sizes(self) -> dict[str, int]:
        with os.scandir(self._traces) as entries:
            traces = (entry for entry in entries if entry.name.endswith(".jsonl") and entry.is_file())
            return {entry.name.removesuffix(".jsonl"): entry.stat().st_size for entry in traces}

    async def _catch_up(self, connection: aiosqlite.Connection) -> None:
        known = {row[0]: row[1] for row in await connection.execute_fetchall("SELECT id, size FROM sessions")}
        stored = self._sizes()
        await self._put(connection, {one: size for one, size in stored.items() if known.get(one) != size})
        if gone := known.keys() - stored.keys():
            await connection.executemany("DELETE FROM sessions WHERE id = ?", [(one,) for one in gone])

    async def _put(self, connection: aiosqlite.Connection, sizes: dict[str, int]) -> None:
        if rows := [astuple(summary) for one, size in sizes.items() if (summary := self._summarise(one, size))]:
            await connection.executemany("REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def _summarise(self, session: str, size: int) -> Summary | None:
        try:
            records = read_trace(self.trace_path(session)).records
        except StorageError:
            return None  # one unreadable trace must not hide the rest; opening it says what is wrong
        events = [record.event for record in records]
        prompts = [event.prompt for event in events if isinstance(event, TurnStart)]
        return Summary(
            id=session,
            project=next((event.project for event in reversed(events) if isinstance(event, SessionStart)), ""),
            title=one_line(printable(prompts[0]), 100) if prompts else "",
            model=next((event.model for event in reversed(events) if isinstance(event, SessionState)), ""),
            turns=len(prompts),
            updated=records[-1].t if records else 0,
            size=size,
        )
