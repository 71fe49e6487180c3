import os

from omni.core.events import ChildStart
from omni.store.trace import Trace


def age(*paths):
    for path in paths:
        os.utime(path, (1, 1))


async def test_it_deletes_only_when_told_and_the_text_leaves_the_index(omni):
    await omni.turn("damson")
    [old] = omni.traces
    await omni.turn("quince")
    others = [omni.write(omni.home / name, "x") for name in ("logs/a.log", "trials/traces/a.jsonl", "quarantine/a/b")]
    results = omni.write(omni.home / "trials/results.jsonl")
    age(old, results, *others, others[-1].parent)
    asked = omni.run("prune", "--older-than", 30)
    assert asked.code == 1 and "1 conversation" in asked.out and old.exists()
    assert omni.run("prune", "--older-than", 30, "--yes").code == 0
    assert not any(path.exists() for path in (old, old.with_suffix(".head"), *others)) and results.exists()
    index = (omni.home / "db.sqlite").read_bytes()
    assert b"damson" not in index and b"quince" in index


async def test_a_conversation_that_is_opened_while_the_user_decides_stays(omni):
    await omni.turn("damson")
    age(*omni.traces)
    terminal = omni.terminal("prune", "--older-than", 1)
    terminal.expect("[y/N]")
    async with omni.session(resume=omni.traces[0].stem):
        age(*omni.traces)
        terminal.type("y\n")
        terminal.expect("Kept 1")
    assert "damson" in omni.run("sessions").out


def test_a_subagents_trace_stays_while_a_kept_fork_links_it(omni):
    children = [omni.write(omni.home / f"traces/agents/{name}.jsonl") for name in ("shared", "own")]
    for name, linked in (("old", children), ("fork", children[:1])):
        trace = Trace(omni.home / f"traces/{name}.jsonl")
        for child in linked:
            trace.append(ChildStart(child.stem, "call", "explore", "look"))
        trace.flush()
        trace.close()
    age(omni.home / "traces/old.jsonl", *children)
    omni.run("prune", "--older-than", 1, "--yes")
    assert [child.exists() for child in children] == [True, False] and [one.stem for one in omni.traces] == ["fork"]
