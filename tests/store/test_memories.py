import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from omni.core.errors import StorageError, UsageError
from omni.store import memories as store
from omni.store import memory_index
from omni.store.memories import Memories
from omni.store.memory_index import MemoryIndex
from omni.store.memory_search import matching, relevant

QUINCE = "Database migrations are run with make quince."


@pytest.fixture
def memories(tmp_path):
    return Memories(tmp_path / "memory.json", Path("/projects/shop"))


@pytest.fixture
def index(memories, tmp_path):
    return MemoryIndex(memories, tmp_path / "db-memory.sqlite")


def add(memories, text, everywhere=True):
    return memories.add(text, everywhere=everywhere, source="user")


def recalled(index, prompt):
    return [memory.text for _, memory in relevant(index, prompt, 5, 0.3)]


def test_unknown_fields_survive_a_rewrite(memories):
    old = {"id": "6f1c2a9e-77", "kind": "preference", "text": "Tabs", "tags": ["a"], "createdAt": 17, "extra": [1]}
    memories.path.write_text(json.dumps({"entries": [old], "owner": "me"}))
    memories.forget(add(memories, QUINCE)[0].id)
    assert json.loads(memories.path.read_text()) == {"version": 1, "entries": [old], "owner": "me"}
    assert memories.forget("6f1c").text == "Tabs"


def test_a_file_edited_by_hand_opens_and_each_entry_can_be_forgotten(memories, index):
    entries = ["bare", {"text": "no id", "tags": "quince"}, {"id": 7, "text": "one"}, {"id": 7, "text": "copy"}]
    memories.path.write_text(
        json.dumps({"entries": [*entries, {"text": "here", "project": "/projects/shop/"}]}), "utf-8-sig"
    )
    assert [memory.text for memory in matching(index, "quince")] == ["no id"]
    assert all(map(memories.applies, memories.read()))
    for memory in reversed(memories.read()):
        assert memories.forget(memory.id) == memory
    assert not memories.read()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"entries": [', "line 1"),
        ('{"entries": {}}', "must be a list"),
        ('{"entries": ["a", {"txt": "b"}]}', "entry 2"),
        ('{"version": 2}', "newer"),
        ('{"entries": ["\\ud83d"]}', "half a character"),
    ],
)
def test_a_broken_file_is_named_and_left_alone(memories, content, cause):
    memories.path.write_text(content)
    with pytest.raises(StorageError, match=cause):
        add(memories, QUINCE)
    assert memories.path.read_text() == content


def test_the_same_text_is_stored_once(memories):
    first, _ = add(memories, QUINCE, everywhere=False)
    assert add(memories, f" {QUINCE}\n", everywhere=False) == (first, False)
    assert add(memories, QUINCE)[0].id == first.id
    assert not add(memories, QUINCE, everywhere=False)[1]
    assert [memory.project for memory in memories.read()] == [""]


def test_limits(memories, monkeypatch):
    monkeypatch.setattr(store, "MAX_ENTRIES", 1)
    add(memories, "x" * 1000)
    for text, cause in ((" ", "nothing"), ("x" * 1001, "1,000 characters"), ("more", "full")):
        with pytest.raises(UsageError, match=cause):
            add(memories, text)


def test_another_projects_memory_is_not_recalled(memories, index):
    add(Memories(memories.path, Path("/projects/blog")), QUINCE, everywhere=False)
    assert not recalled(index, "database migration")
    add(memories, QUINCE, everywhere=False)
    assert recalled(index, "database migration") == [QUINCE]


@pytest.mark.parametrize(
    ("text", "prompt", "is_recalled"),
    [
        (QUINCE, "Migrate the databases", True),
        (QUINCE, "Run it", False),
        (QUINCE, 'migration" OR terms:* NEAR(database \0 \udcff', True),
        (QUINCE, '" * ( AND NOT', False),
        pytest.param(QUINCE, "a log line\n" * 100_000 + "Why did the database migration fail?", True, id="1 MB"),
        ("Short variables", "Rename a variable.", False),
        ("Deployment needs the VPN", "deploy", True),
        ("The café menu is cached", "cafe menus", True),
        ("数据库迁移要用 make quince", "怎么运行数据库迁移", True),
        ("配置文件放在根目录", "修复这个文件", False),
    ],
)
def test_only_what_is_relevant_is_recalled(memories, index, text, prompt, is_recalled):
    add(memories, text)
    assert recalled(index, prompt) == [text] * is_recalled


def test_the_index_follows_the_file_and_keeps_nothing_forgotten(memories, index):
    memory, _ = add(memories, QUINCE)
    assert recalled(index, "quince")
    memories.path.write_text(memories.path.read_text().replace("quince", "medlar"))
    assert recalled(index, "medlar") and not recalled(index, "quince")
    memories.forget(memory.id)
    index.refresh()
    assert b"medlar" not in index.path.read_bytes()


@pytest.mark.parametrize("damage", ["garbage", "cut", "PRAGMA user_version = 99", "DROP TABLE search", "folder"])
def test_a_damaged_index_is_replaced(memories, index, damage):
    add(memories, QUINCE)
    index.refresh()
    if damage == "folder":
        index.path.unlink()
        index.path.mkdir()
    elif damage in ("garbage", "cut"):
        index.path.write_bytes(b"x" * 9000 if damage == "garbage" else index.path.read_bytes()[:5000])
    else:
        with closing(sqlite3.connect(index.path)) as connection:
            connection.execute(damage)
    assert recalled(index, "database migration") == [QUINCE]


def test_an_index_that_stays_locked_is_done_without(memories, index, monkeypatch):
    monkeypatch.setattr(memory_index, "BUSY_SECONDS", 0.01)
    add(memories, QUINCE)
    with closing(sqlite3.connect(index.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert recalled(index, "database migration") == [QUINCE]
        assert index.path.exists()
