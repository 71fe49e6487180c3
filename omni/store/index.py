"""Finding conversations. Each query first catches up with the traces, so a crash or a lost index loses nothing."""

import os
import sys
from pathlib import Path

import aiosqlite
import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from omni.core.errors import StorageError
from omni.core.events import Rewound, SessionStart, SessionState, TurnEnd, TurnStart, TurnSteer
from omni.core.text import one_line, printable
from omni.store.database import set_aside_path, using
from omni.store.outcomes import Outcome, outcomes
from omni.store.trace import Record, read_trace

SEARCHED_CHARACTERS = 1000  # of each prompt and answer
MAX_WORDS = 20
PROMPT_CHARACTERS = 200  # of an outcome
BATCH = 500  # traces in memory at once, and between commits, while catching up
TABLES = ("sessions", "said", "outcomes")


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

    async def recent(self, project: str | None, limit: int, words: str = "") -> list[Summary]:
        """Newest first, in one project or in all. Each of the `words` must be in a prompt or an answer."""
        wanted = words.casefold().split()[:MAX_WORDS]
        having = "".join(" AND instr(text, ?)" for _ in wanted)
        query = (
            "SELECT * FROM sessions WHERE turns AND (? IS NULL OR project = ?) "
            + f"AND EXISTS (SELECT 1 FROM said WHERE said.id = sessions.id{having}) " * bool(wanted)
            + "ORDER BY updated DESC LIMIT ?"
        )

        async def look(connection: aiosqlite.Connection) -> list[Summary]:
            await self._catch_up(connection)
            rows = await connection.execute_fetchall(query, (project, project, *wanted, min(limit, sys.maxsize)))
            return [Summary(*row) for row in rows]

        return await using(self._path, look, or_in_memory=True)

    async def outcomes(
        self, model: str | None = None, since: int = 0, *, catch_up: bool = True, project: str | None = None
    ) -> list[Outcome]:
        """Oldest first, from `since` in milliseconds. A turn that forks share counts once, undone if any says so."""
        filters = {
            "started >= ?": since,
            "model = ?": model,
            "id IN (SELECT id FROM sessions WHERE project = ?)": project,
        }
        given = {condition: value for condition, value in filters.items() if value is not None}
        query = f"SELECT origin, outcome FROM outcomes WHERE {' AND '.join(given)} ORDER BY started, number, undone"

        async def look(connection: aiosqlite.Connection) -> list[Outcome]:
            if catch_up:
                await self._catch_up(connection)
            turns = {row[0]: row[1] for row in await connection.execute_fetchall(query, tuple(given.values()))}
            return list(map(msgspec.json.Decoder(Outcome).decode, turns.values()))

        return await using(self._path, look, or_in_memory=True)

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
        sizes = {session: self.trace_path(session).stat().st_size}
        await using(self._path, lambda connection: self._put(connection, sizes))

    async def forget(self, sessions: list[str]) -> None:
        """Leaves none of their text in the file. One whose trace is still there is read again when next needed."""

        async def erase(connection: aiosqlite.Connection) -> None:
            for table in TABLES:
                await connection.executemany(f"DELETE FROM {table} WHERE id = ?", [(one,) for one in sessions])
            await connection.commit()
            await connection.execute("VACUUM")  # deleted rows linger in free pages

        await using(self._path, erase)
        set_aside_path(self._path).unlink(missing_ok=True)

    def _sizes(self) -> dict[str, int]:
        with os.scandir(self._traces) as entries:
            traces = (entry for entry in entries if entry.name.endswith(".jsonl") and entry.is_file())
            return {entry.name.removesuffix(".jsonl"): entry.stat().st_size for entry in traces}

    async def _catch_up(self, connection: aiosqlite.Connection) -> None:
        known = {row[0]: row[1] for row in await connection.execute_fetchall("SELECT id, size FROM sessions")}
        stored = self._sizes()
        changed = [(one, size) for one, size in stored.items() if known.get(one) != size]
        for start in range(0, len(changed), BATCH):
            await self._put(connection, dict(changed[start : start + BATCH]))
            await connection.commit()  # other Omnis get their turn, and Ctrl-C loses one batch
        if gone := [(one,) for one in known.keys() - stored.keys()]:
            for table in TABLES:
                await connection.executemany(f"DELETE FROM {table} WHERE id = ?", gone)

    async def _put(self, connection: aiosqlite.Connection, sizes: dict[str, int]) -> None:
        summaries, texts, turns = [], [], []
        for session, size in sizes.items():
            try:
                records = read_trace(self.trace_path(session)).records
            except StorageError:
                continue  # one unreadable trace must not hide the rest; opening it says what is wrong
            summary, text = _summarise(session, size, records)
            summaries.append(astuple(summary))
            texts.append((session, text))
            turns += _outcome_rows(session, records)
        if summaries:
            await connection.executemany("REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?)", summaries)
            await connection.executemany("REPLACE INTO said VALUES (?, ?)", texts)
            await connection.executemany("DELETE FROM outcomes WHERE id = ?", [row[:1] for row in texts])
            await connection.executemany("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?)", turns)


def _outcome_rows(session: str, records: list[Record]) -> list[tuple[object, ...]]:
    origins = (record.hash for record in records if isinstance(record.event, TurnStart))  # the same in a fork
    rows: list[tuple[object, ...]] = []
    for origin, turn in zip(origins, outcomes(records), strict=True):
        encoded = msgspec.json.encode(replace(turn, prompt=turn.prompt[:PROMPT_CHARACTERS]))
        rows.append((session, turn.number, origin[:32], turn.started, turn.model, turn.was_undone, encoded))
    return rows


def _summarise(session: str, size: int, records: list[Record]) -> tuple[Summary, str]:
    project = model = ""
    prompts: list[str] = []
    said = [session]
    for record in records:
        match event := record.event:
            case SessionStart():
                project = event.project
            case SessionState():
                model = event.model
            case Rewound():
                del prompts[event.turn - 1 :]
            case TurnStart(prompt=text) | TurnSteer(text=text) | TurnEnd(answer=text):
                prompts += [text] * isinstance(event, TurnStart)
                said.append(text[:SEARCHED_CHARACTERS])
    title = one_line(printable(prompts[0]), 100) if prompts else "(rewound to the start)"
    updated = records[-1].t if records else 0
    turns = len(prompts) or min(len(said) - 1, 1)  # one that was rewound to its start can still be resumed
    return Summary(session, project, title, model, turns, updated, size), "\n".join(said).casefold()
