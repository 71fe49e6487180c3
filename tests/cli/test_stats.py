import json
import sqlite3
import time
from contextlib import closing

from omni.core import events as ev
from omni.store.database import MIGRATIONS
from omni.store.trace import Trace, copy_trace


def record(omni, name, model, *verdicts, project=None):
    (omni.home / "traces").mkdir(parents=True, exist_ok=True)
    trace = Trace(omni.home / f"traces/{name}.jsonl")
    trace.append(ev.SessionStart(name, str(project or omni.project)))
    trace.append(ev.SessionState(model, "auto", "lean", 8192))
    for passed in verdicts:
        trace.append(ev.TurnStart("go"))
        if passed is not None:
            trace.append(ev.CheckResult("pytest", passed))
        trace.append(ev.TurnEnd("unfinished" if passed is False else "done", "\x1b[2Jtest_sign " * 30, seconds=2))
    trace.flush()
    trace.close()


def totals(omni, *flags):
    return json.loads(omni.run("stats", "--json", *flags).out)["totals"]


def test_success_is_among_turns_with_evidence_and_a_fork_adds_nothing(omni):
    assert "No turns" in omni.run("stats").out
    record(omni, "a", "ollama:small", True, False, None)
    copy_trace(omni.home / "traces", "a")
    assert totals(omni).items() >= {"turns": 3, "success_rate": 0.5, "no_evidence": 1, "seconds": 6}.items()


def test_filters_and_a_report_that_fits(omni, monkeypatch):
    record(omni, "a", "ollama:small", True, False)
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time_ns", lambda: int(time.time() - 90 * 86400) * 10**9)
        record(omni, "b", "openai:" + "long" * 40, None, project="/elsewhere")
    filters = [(), ("--here",), ("--days", 7), ("--model", "small"), ("--model", "other")]
    assert [totals(omni, *flags)["turns"] for flags in filters] == [3, 2, 2, 2, 0]
    shown = omni.run("stats").out
    assert max(map(len, shown.splitlines())) <= 80 and "\x1b" not in shown
    assert all(words in shown for words in ("50% of 2", "By day", "check still failed", "test_sign"))


def test_an_index_from_before_outcomes_gains_them(omni):
    record(omni, "a", "ollama:small", True)
    with closing(sqlite3.connect(omni.home / "db.sqlite")) as old, old:
        for statement in (statement for step in MIGRATIONS[:3] for statement in step):
            old.execute(statement)
        old.execute("INSERT INTO sessions VALUES ('a', '', '', '', 1, 1, ?)", [omni.traces[0].stat().st_size])
        old.execute("PRAGMA user_version = 3")
    assert totals(omni)["turns"] == 1
