"""Stored files that are damaged, or on a disk that takes nothing."""

import pytest

from omni.store.trace import read_trace
from tests.store.homes import HOMES, here, install  # noqa: F401

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def home(omni):
    install(omni, HOMES[0])


def spoil(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize(("old", "new"), [(b"CREATE TABLE", b"CREATE \xd1ABLE"), (b'{"number"', b'?"number"')])
def test_an_index_whose_text_is_damaged_is_rebuilt(omni, here, old, new):  # noqa: F811
    spoil(omni.home / "db.sqlite", old, new)
    spoil(omni.home / "db-memory.sqlite", b"CREATE TABLE", b"CREATE \xd1ABLE")
    assert "5 turns" in here("stats").out and "€" in here("memory", "search", "prices").out


def test_a_time_that_no_calendar_holds_is_a_damaged_line(omni, here):  # noqa: F811
    spoil(omni.traces[0], b'"t":', b'"t":' + b"9" * 30)
    assert not read_trace(omni.traces[0]).records and "4 turns" in here("stats").out


def test_with_no_room_for_an_index_conversations_are_still_listed(omni):
    (omni.home / "db.sqlite").unlink()
    assert "Swap apples" in omni.run("sessions", "--all", file_limit=0).out


def test_a_backup_needs_no_room_beside_the_snapshots(omni, here, tmp_path):  # noqa: F811
    [store] = omni.home.glob("snapshots/*.db")
    store.with_suffix(".db-wal").symlink_to(tmp_path / "no" / "such")  # which stops root too
    run = here("backup", tmp_path / "backup.tar.gz")
    store.unlink()
    assert "Left out snapshots/" + store.name + ":" not in run.out
    store.with_suffix(".db-wal").unlink()
    assert here("restore", tmp_path / "backup.tar.gz").code == 0 and store.stat().st_size


def test_a_trial_that_cannot_be_saved_ends_the_run(omni):
    run = omni.run("eval", "--only", "mend", "--no-probe", file_limit=500)
    assert run.code == 1 and "Cannot " in run.err


def test_a_subagents_empty_trace_is_a_fault_only_if_it_was_sealed(omni, here):  # noqa: F811
    child = next(omni.home.glob("traces/agents/*.jsonl"))
    [parent] = (trace for trace in omni.traces if child.stem.encode() in trace.read_bytes())
    child.write_bytes(b"")
    assert here("trace", "verify", parent.stem).code == 1
    child.with_suffix(".head").unlink()
    assert here("trace", "verify", parent.stem).code == 0
