import os
import random
import shutil
from contextlib import closing, suppress

import pytest

from omni.core.changes import net_changes
from omni.workspace import Workspace, snapshots
from omni.workspace.snapshots import Snapshots
from tests.support import call

NAMES = ("a", "b", "c.log", "cache")
CONTENTS = (b"", b"one\n", b"two\n", b"one\r\n", b"\xff\0\xfe")


def open_store(omni):
    return Snapshots(Workspace(omni.project), omni.project.parent / "snapshots", lambda name: name != ".env")


@pytest.fixture
def store(omni):
    store = open_store(omni)
    with closing(store.blobs):
        yield store


def tree(root):
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (root / folder / name for name in folders + files):
            if path.is_symlink():
                found[path] = os.readlink(path)
            else:
                found[path] = None if path.is_dir() else (path.read_bytes(), path.stat().st_mode)
    return found


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def change_something(root, chance):
    """Few names, so that a path is often one kind of thing and then another."""
    folders = [root, *sorted(path for path, held in tree(root).items() if held is None)]
    path, other = (chance.choice(folders) / chance.choice(NAMES) for _ in range(2))
    action = chance.choice(["write", "write", "write", "folder", "folder", "delete", "rename", "chmod", "link"])
    is_file = path.is_file() and not path.is_symlink()
    if action == "rename":
        with suppress(OSError):
            path.rename(other)
    elif action == "chmod":
        if is_file:
            path.chmod(chance.choice([0o600, 0o644, 0o755]))
    elif action == "write":
        if not is_file:
            remove(path)
        path.write_bytes(chance.choice(CONTENTS))
    else:
        remove(path)
        if action == "folder":
            path.mkdir()
        elif action == "link":
            path.symlink_to(chance.choice([*NAMES, "."]))


@pytest.mark.parametrize("seeds", [range(start, start + 15) for start in (0, 15)], ids=str)
def test_any_changes_can_be_reverted_and_so_can_the_revert(omni, store, seeds):
    for seed in seeds:
        chance, changes = random.Random(seed), []
        for name in NAMES:
            remove(omni.project / name)
        omni.write(".gitignore", "*.log\ncache/\n")
        for _ in range(20):
            change_something(omni.project, chance)
        before = tree(omni.project)
        store.scan()
        for _ in range(chance.randint(1, 4)):
            for _ in range(chance.randint(1, 6)):
                change_something(omni.project, chance)
            changes += store.scan()
        after = tree(omni.project)
        made, left = store.revert(net_changes(changes))
        assert (left, tree(omni.project)) == ({}, before), seed
        assert (store.revert(made)[1], tree(omni.project)) == ({}, after), seed


def test_a_folder_that_became_a_link_to_another_comes_back_whole(omni, store):
    omni.write("a/sub/file", "mine")
    omni.write("b/sub/file", "other")
    before = tree(omni.project)
    store.scan()
    shutil.rmtree(omni.project / "a")
    (omni.project / "a").symlink_to("b")
    store.revert(store.scan())
    assert tree(omni.project) == before


def test_files_that_are_only_no_longer_ignored_are_not_taken_for_new(omni, store):
    omni.write(".gitignore", "build/\n")
    omni.write("build/deep/precious", "hours of work")
    store.scan()
    omni.write(".gitignore", "")
    assert [change.path for change in store.scan()] == [".gitignore"]


def test_a_file_touched_since_is_left_unless_forced(omni, store):
    omni.write("a", "old")
    omni.write("b", "old")
    store.scan()
    for name in ("a", "b", "new/c"):
        omni.write(name, "agent")
    changes = store.scan()
    omni.write("a", "user")
    omni.write("new/d", "user")
    assert store.revert(changes)[1] == {"a": "it has changed since", "new": "it holds other files"}
    assert [omni.read(name) for name in ("a", "b", "new/d")] == ["user", "old", "user"]
    assert store.conflicts(changes) == ["a"]
    made, _ = store.revert(changes, overwrite={"a"})
    assert omni.read("a") == "old" and store.text(made[0].before) == "user"


def test_nothing_is_written_through_a_link(omni, store):
    omni.write("a/file", "old")
    store.scan()
    (omni.project / "a/file").unlink()
    changes = store.scan()
    (omni.project / "a").rmdir()
    (elsewhere := omni.project.parent / "elsewhere").mkdir()
    (omni.project / "a").symlink_to(elsewhere)
    assert list(store.revert(changes, overwrite={"a/file"})[1]) == ["a/file"] and not os.listdir(elsewhere)


@pytest.mark.parametrize(("name", "content"), [(".env", "KEY=1"), ("large", "x" * 101)], ids=["secret", "large"])
def test_a_file_that_is_not_copied_is_noticed_and_left(omni, store, monkeypatch, name, content):
    monkeypatch.setattr(snapshots, "MAX_FILE_BYTES", 100)
    omni.write(name, content)
    store.scan()
    omni.write(name, "new")
    [change] = store.scan()
    assert store.text(change.before) is None
    assert store.revert([change]) == ([], {name: "no copy of it was kept"}) and omni.read(name) == "new"


def test_another_process_goes_on_from_the_saved_state(omni, store):
    omni.write("a", "old")
    omni.write("same", "same")
    store.scan()
    store.save()
    omni.write("a", "new")
    later = open_store(omni)
    with closing(later.blobs):
        [change] = later.scan()
        later.revert([change])
    assert omni.read("a") == "old"


def test_a_name_that_is_not_utf8_does_not_cost_the_saved_state(omni, store):
    omni.write("a", "old")
    try:
        omni.write("caf\udce9/caf\udce9", "x")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    store.scan()
    store.save()
    later = open_store(omni)
    with closing(later.blobs):
        assert "a" not in [change.path for change in later.scan()]


def test_a_damaged_copy_is_never_put_back(omni, store):
    omni.write("a", "old")
    store.scan()
    with store.blobs.transaction() as connection:
        connection.execute("UPDATE blobs SET data = x'00'")
    omni.write("a", "new")
    assert store.revert(store.scan()) == ([], {"a": "no copy of it was kept"}) and omni.read("a") == "new"


def test_the_store_of_an_abandoned_project_is_dropped(omni, store):
    abandoned, recent = (omni.write(omni.project.parent / "snapshots" / name) for name in ("old.db", "recent.db"))
    os.utime(abandoned, (0, 0))
    store.scan()
    assert not abandoned.exists() and recent.exists()


async def test_a_turn_records_what_tools_and_commands_change_and_nothing_else(omni, server):
    omni.write(".gitignore", "*.log\n")
    omni.write("gone", "x")

    def while_the_user_edits(seen):
        omni.write("users", "theirs")
        return call("bash", command="rm gone; echo x > run.log; git init -q")

    server.script(call("bash", command="true"), call("write_file", path="new/a", content="x"), while_the_user_edits)
    events = await omni.turn(mode="auto")
    recorded = {change.path for event in events.of("files.changed") for change in event.changes}
    assert recorded == {"new", "new/a", "gone", "run.log"} and set(events.end.changed) == {"new/a", "gone"}
