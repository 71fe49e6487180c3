import asyncio
import sqlite3
from contextlib import closing

import pytest

from omni.core.errors import StorageError
from omni.store import database
from omni.store.index import Index


@pytest.fixture
async def index(omni):
    await omni.turn("first")
    await omni.turn("second")
    return Index(omni.home / "db.sqlite", omni.home / "traces")


async def titles(index, project=None, limit=10):
    return [summary.title for summary in await index.recent(project, limit)]


async def test_the_newest_comes_first_within_a_project(omni, index):
    assert await titles(index, str(omni.project), limit=10**30) == ["second", "first"]
    assert await titles(index, limit=1) == ["second"]
    assert await titles(index, "/elsewhere") == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a database" * 99,
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
    ],
    ids=["emptied", "overwritten", "cut", "bad pages"],
)
async def test_a_damaged_index_is_rebuilt(omni, index, damage):
    path = omni.home / "db.sqlite"
    path.write_bytes(damage(path.read_bytes()))
    assert await titles(index) == ["second", "first"]


async def test_a_lost_index_is_rebuilt_by_many_at_once(omni, index):
    (omni.home / "db.sqlite").unlink()
    assert await asyncio.gather(*(titles(index) for _ in range(4))) == [["second", "first"]] * 4


async def test_deleted_and_unreadable_traces_hide_no_others(omni, index):
    newest, oldest = await index.recent(None, 2)
    index.trace_path(newest.id).unlink()
    index.trace_path("junk").write_bytes(b"\xff\n")
    index.trace_path("newer").write_text('{"hash":"","v":99,"n":1}\n')
    index.trace_path("dangling").symlink_to("nowhere")
    assert await titles(index) == ["first"]
    assert index.find(oldest.id) == oldest.id


async def test_an_id_is_found_by_either_end(omni, index):
    session = omni.traces[0].stem
    assert index.find(session[-6:]) == index.find(session[:-1]) == session
    with pytest.raises(StorageError, match="fits 2"):
        index.find(session[:2])
    for unknown in ("", "../db"):
        with pytest.raises(StorageError, match="omni sessions"):
            index.find(unknown)


async def test_a_migration_keeps_the_rows_and_an_older_omni_then_refuses(omni, index, monkeypatch):
    path = omni.home / "db.sqlite"
    with monkeypatch.context() as newer:
        newer.setattr(
            database, "MIGRATIONS", (*database.MIGRATIONS, ("CREATE TABLE later AS SELECT id FROM sessions",))
        )
        await titles(index)
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT count(*) FROM later").fetchone() == (2,)
    with pytest.raises(StorageError, match="newer Omni"):
        await titles(index)
