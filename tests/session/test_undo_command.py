"""`omni undo`, as a process."""

import os
import shutil

import pytest

from omni.core.events import ChildStart, Permission, TurnStart
from omni.store.trace import Trace
from tests.support import Lifeline, call, until


@pytest.fixture
def work(omni, server):
    async def work(prompt, command, **options):
        server.script(call("bash", command=command), "Done.")
        events = await omni.turn(prompt, mode="auto", **options)
        assert events.results[0].ok, events
        return events.of("session.start")[0].session

    return work


async def test_it_goes_by_time_across_conversations(omni, work):
    first = await work("one", "touch a")
    second = await work("two", "touch b")
    await work("three", "touch c", resume=first)
    assert "removed c" in omni.run("undo").out and "removed b" in omni.run("undo").out
    await omni.turn("only talk", resume=first)
    assert "restored b" in omni.run("undo", "--redo").out
    assert sorted(os.listdir(omni.project)) == ["a", "b"]
    assert "removed b" in (await omni.turn("/undo", resume=second)).said


def test_nothing_to_undo_is_a_failure(omni):
    run = omni.run("undo")
    assert run.code and "nothing to undo" in run.err


async def test_passing_over_another_conversations_turn_is_said(omni, work):
    omni.write("node_modules/x")
    await work("one", "touch a")
    await work("two", "rm node_modules/x")
    out = omni.run("undo").out
    assert 'Passed over "two"' in out and "do not cover node_modules/" in out


async def test_only_a_yes_at_a_terminal_overwrites(omni, work):
    await work("one", "touch a b")
    omni.write("a", "user")
    terminal = omni.terminal("undo")
    terminal.expect("[y/N]")
    terminal.type("\x03")
    assert terminal.wait() == 130 and sorted(os.listdir(omni.project)) == ["a", "b"]
    terminal = omni.terminal("undo")
    terminal.expect("You have changed a since. Overwrite? [y/N]")
    terminal.type("y\n")
    assert terminal.wait() == 0 and not os.listdir(omni.project)
    omni.write("b", "user")
    assert "kept b as it is" in omni.run("undo", "--redo", piped="y\n").out
    assert omni.read("a") == omni.read("b") == "user"


async def test_a_missing_store_is_said_and_no_older_turn_is_taken(omni, work):
    omni.write("b", "old")
    await work("one", "touch a")
    await work("two", "echo new > b")
    shutil.rmtree(omni.home / "snapshots")
    out = omni.run("undo").out
    assert 'Could not undo "two"' in out and "no copy of it was kept" in out
    assert omni.read("b") == "new\n" and omni.read("a") == ""


@pytest.mark.parametrize("then", ["undo", "rewind"])
async def test_a_kill_in_the_middle_of_a_command(omni, server, work, lifeline, then):
    await work("one", "touch a")
    server.script(call("bash", command=f"touch half; {Lifeline.HOLD} while [ -e half ]; do sleep 0.05; done"))
    process = omni.start("-p", "two", "--mode", "auto", "--continue")
    await until(lifeline.is_alive)
    process.kill()
    process.wait()
    (omni.project / "half").unlink()
    if then == "undo":
        said = omni.run("undo").out
    else:
        async with omni.session(continue_last=True) as chat:
            said = (await chat.say("/rewind 2")).said
            await chat.say("three")
        assert [one["role"] for one in server.chats[-1].messages[-3:]] == ["tool", "assistant", "user"]
    assert 'Could not undo "two"' in said and "has no snapshot" in said and omni.read("a") == ""


async def test_on_a_full_disk_nothing_is_lost_and_it_can_be_tried_again(omni, work):
    omni.write("large", "x" * 500_000)
    await work("one", "touch a")
    await work("two", "echo small > large")
    run = omni.run("undo", file_limit=200_000)
    assert run.code and 'Could not undo "two"' in run.err and "try again" in run.err
    assert omni.read("large") == "small\n" and sorted(os.listdir(omni.project)) == ["a", "large"]
    assert "restored large" in omni.run("undo").out and omni.read("large") == "x" * 500_000


async def test_it_leaves_a_conversation_that_is_open_to_its_own_omni(omni, server, work):
    await work("one", "touch a")
    async with omni.session(mode="auto") as chat:
        server.script(call("bash", command="touch b"))
        await chat.say("two")
        run = omni.run("undo")
    assert run.code and "open in another Omni" in run.err and sorted(os.listdir(omni.project)) == ["a", "b"]


async def test_work_that_was_set_aside_when_omni_died_can_be_redone(omni, server):
    lifeline = Lifeline(omni.project)
    omni.write("a.txt", "old")
    omni.write("Makefile", f"test:\n\tgrep -q old a.txt && bash -c '{Lifeline.HOLD}sleep 20'\n")
    server.script(call("edit", path="a.txt", old_text="old", new_text="new"))
    process = omni.start("-p", "Change the word.", "--mode", "auto")
    await until(lifeline.is_alive)
    process.kill()
    process.wait()
    assert omni.read("a.txt") == "old"
    assert omni.run("undo", "--redo").code == 0 and omni.read("a.txt") == "new"
    assert omni.run("undo").code == 0 and omni.read("a.txt") == "old"


@pytest.mark.parametrize("killed_in", [Permission("2", "write_file", True, ""), ChildStart("c", "2", "helper", "Go.")])
async def test_a_kill_in_the_middle_of_a_write_or_of_a_subagent_is_said(omni, killed_in):
    await omni.tool("write_file", path="a.txt", content="a")
    trace = Trace(omni.traces[0])
    trace.resume()
    trace.append(TurnStart("more"))
    trace.append(killed_in)
    trace.flush()
    trace.close()
    assert "no snapshot" in omni.run("undo").out and omni.read("a.txt") == "a"
