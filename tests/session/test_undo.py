"""Undo, redo, rewind and diff inside a conversation."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from omni.core.commands import Interrupt
from omni.core.errors import StorageError
from omni.workspace import blobs, snapshots
from tests.support import call, until


def write(path, content):
    return call("write_file", path=path, content=content)


def bash(command):
    return call("bash", command=command)


def tree(root):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mode) for path in root.rglob("*")}


def sql(omni, statement):
    [store] = omni.home.glob("snapshots/*.db")
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.execute(statement)


@pytest.fixture
async def chat(omni):
    async with omni.session(mode="auto", attended=True) as chat:
        yield chat


@pytest.fixture
def work(chat, server):
    async def work(prompt, *replies):
        server.script(*replies, "Done.")
        events = await chat.say(prompt)
        assert events.results and all(result.ok for result in events.results), events

    return work


@pytest.fixture
def say(chat):
    async def say(text, *answers):
        return (await chat.say(text, answers)).said

    return say


async def test_edits_and_commands_go_back_and_forth_turn_by_turn(omni, server, work, say):
    omni.write("a", "one\n")
    omni.write("tool", b"\xff\0").chmod(0o755)
    states = [tree(omni.project)]
    await work("first", call("edit", path="a", old_text="one", new_text="two"), write("new/b", "b"))
    states.append(tree(omni.project))
    await work("second", bash("rm tool; mv new old; echo three >> a"))
    states.append(tree(omni.project))
    await say("only talk")
    assert '"second"' in await say("/undo") and tree(omni.project) == states[1]
    assert "removed new/b" in await say("/undo") and tree(omni.project) == states[0]
    assert "nothing to undo" in await say("/undo")
    for state in states[1:]:
        assert "Redid" in await say("/redo") and tree(omni.project) == state
    assert "nothing to redo" in await say("/redo")


async def test_the_model_hears_of_an_undo_and_new_work_ends_the_redo(omni, server, work, say):
    await work("first", write("quince", "x"))
    await say("/undo")
    await work("second", write("b", "x"))
    assert "quince" in server.chats[-2].messages[-1]["content"]
    assert "nothing to redo" in await say("/redo") and not (omni.project / "quince").exists()


async def test_repositories_are_untouched(omni, work, say):
    repositories = [omni.project / ".git", omni.project / "vendor/.git"]
    for repository in repositories:
        subprocess.run(["git", "init", "-q", "--template=", repository.parent], check=True)
    omni.write("vendor/a", "old")
    await work("go", bash("echo new > vendor/a; echo new > b"), bash("git add b"))
    before = list(map(tree, repositories))
    assert "do not cover .git/, vendor/.git/" in await say("/undo")
    assert omni.read("vendor/a") == "old" and not (omni.project / "b").exists()
    assert list(map(tree, repositories)) == before


async def test_the_users_later_edit_is_named_and_kept(omni, work, say):
    await work("go", write("a", "agent"), write("b", "agent"))
    omni.write("a", "user")
    omni.write("c", "user")
    assert "kept a as it is: it has changed since" in await say("/undo", "n")
    assert sorted(os.listdir(omni.project)) == ["a", "c"] and omni.read("a") == "user"


async def test_after_a_yes_redo_brings_the_users_version_back(omni, work, say):
    omni.write("a", "old")
    await work("go", bash("echo agent > a"))
    omni.write("a", "user")
    assert "restored a" in await say("/undo", "y") and omni.read("a") == "old"
    assert "restored a" in await say("/redo") and omni.read("a") == "user"


@pytest.mark.parametrize(("answer", "redone"), [("n", "user"), ("y", "agent\n")])
async def test_an_edit_before_a_redo_is_never_lost(omni, work, say, answer, redone):
    omni.write("a", "old")
    await work("go", bash("echo agent > a"))
    await say("/undo")
    omni.write("a", "user")
    await say("/redo", answer)
    assert omni.read("a") == redone
    await say("/undo", *["n"] * (answer == "n"))
    assert omni.read("a") == "user"


async def test_an_edit_between_two_calls_is_spared(omni, work, say):
    def after_the_users_edit(seen):
        omni.write("a", "user\n")
        omni.write("b", "user\n")
        return bash("echo more >> a")

    await work("go", bash("echo agent | tee a b c"), after_the_users_edit)
    said = await say("/undo", "n")
    assert "a is back only to your own edit" in said and "kept b" in said and "removed c" in said
    assert omni.read("a") == omni.read("b") == "user\n"


async def test_interrupting_the_question_changes_nothing(omni, chat, work, say):
    await work("go", write("a", "agent"), write("b", "agent"))
    omni.write("a", "user")
    before = tree(omni.project)
    chat.submit("/undo")
    await chat.until("question")
    chat.send(Interrupt())
    await chat.until("session.idle")
    assert tree(omni.project) == before and "removed b" in await say("/undo", "n")


async def test_a_renamed_file_over_the_limit_survives_even_a_yes(omni, work, say, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_FILE_BYTES", 100)
    omni.write("large", "x" * 101)
    omni.write("a", "old")
    await work("go", bash("gzip large; echo agent > a"))
    omni.write("a", "user")
    said = await say("/undo", "y")
    assert "kept large as it is: no copy" in said and "all that is left of large" in said
    assert (omni.project / "large.gz").exists() and omni.read("a") == "old"


@pytest.mark.parametrize("folder", ["node_modules", "build", "my_cache/node_modules"])
async def test_passing_over_a_change_in_an_unwatched_folder_is_said(omni, work, say, folder):
    omni.write(".gitignore", "build/\n")
    omni.write(f"{folder}/x", "old")
    await work("first", write("a", "x"))
    await work("second", bash(f"echo new > {folder}/x"))
    said = await say("/undo")
    assert 'Passed over "second"' in said and f"do not cover {folder}/" in said
    assert f"do not cover {folder}/" in await say("/undo")


async def test_the_loss_of_an_unwatched_folder_is_said(omni, work, say):
    omni.write("node_modules/x", "old")
    await work("first", write("a", "x"))
    await work("second", bash("rm node_modules/x; rmdir node_modules"))
    said = await say("/undo")
    assert 'Could not undo "second"' in said and "node_modules as it is: no copy" in said and omni.read("a") == "x"


async def test_a_write_outside_the_project_is_said_to_have_no_snapshot(omni, server, work, say):
    await work("first", write("a", "x"))
    server.script(write("../outside", "x"))
    await say("second", "y")
    assert "has no snapshot" in await say("/undo") and omni.read("a") == omni.read("../outside") == "x"


async def test_a_project_with_too_many_files_says_so(omni, work, say, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_FILES", 0)
    await work("first", write("a", "x"))
    await work("second", bash("touch b"))
    assert "has no snapshot" in await say("/diff")
    assert 'Could not undo "second"' in await say("/undo") and omni.read("a") == "x"


async def test_an_interrupted_command_is_undone(omni, server, chat, say):
    server.script(bash("touch half; sleep 60"))
    chat.submit("go")
    await until((omni.project / "half").exists)
    chat.send(Interrupt())
    assert (await chat.until("session.idle")).end.status == "interrupted"
    assert "removed half" in await say("/undo") and not os.listdir(omni.project)


async def test_a_snapshot_that_the_disk_refuses_leaves_a_gap(omni, server, work, say, monkeypatch):
    def refuse(self, data):
        raise StorageError("The disk is full.")

    omni.write("a", "old")
    await work("first", bash("rm a"))
    with monkeypatch.context() as patch:
        patch.setattr(blobs.Blobs, "put", refuse)
        server.script(bash("echo new > b"))
        await say("second")
    omni.write("mine", "user")
    await work("third", call("read_file", path="mine"))
    assert 'Could not undo "second"' in await say("/undo")
    assert sorted(os.listdir(omni.project)) == ["b", "mine"]


@pytest.mark.parametrize("limit", ["age", "size"])
async def test_a_copy_past_a_limit_is_dropped_and_that_is_said(omni, work, say, monkeypatch, limit):
    omni.write("a", "old")
    await work("first", call("edit", path="a", old_text="old", new_text="new"))
    sql(omni, f"UPDATE blobs SET used = used - {blobs.MAX_AGE_SECONDS + 1 if limit == 'age' else 10}")
    if limit == "size":
        monkeypatch.setattr(blobs, "MAX_OLD_BYTES", 15)
    await work("second", write("b", "x"))
    assert "removed b" in await say("/undo")
    said = await say("/undo")
    assert 'Could not undo "first"' in said and "no copy of it was kept" in said and omni.read("a") == "new"


async def test_the_copy_of_a_file_that_is_still_there_never_ages(omni, work, say):
    omni.write("a", "old")
    await until(lambda: omni.write("clock").stat().st_ctime - (omni.project / "a").stat().st_ctime > 0.06)
    await work("first", bash("touch b"))
    sql(omni, "UPDATE blobs SET used = 0")
    await work("second", bash("touch c"))
    await work("third", bash("rm a"))
    assert "restored a" in await say("/undo") and omni.read("a") == "old"


async def test_undo_needs_no_trace(omni, server):
    omni.configure(storage={"tracesEnabled": False})
    server.script(bash("touch a"))
    async with omni.session(mode="auto") as chat:
        await chat.say("go")
        assert "removed a" in (await chat.say("/undo")).said and not omni.traces
    run = omni.run("undo")
    assert run.code and "tracesEnabled" in run.err


async def test_two_omnis_each_undo_their_own_work(omni, server, work, say):
    await work("mine", bash("echo 1 | tee a both"))
    async with omni.session(mode="auto") as other:
        server.script(bash("echo 2 | tee b both"), "Done.")
        await other.say("theirs")
        await work("mine again", bash("touch c"))
        assert "1 file" in await say("/undo")
        assert "kept both" in await say("/undo", "n") and sorted(os.listdir(omni.project)) == ["b", "both"]
        assert "restored both" in (await other.say("/undo")).said and omni.read("both") == "1\n"


async def test_diff_shows_only_the_agents_standing_work(omni, work, say):
    assert "changed no file" in await say("/diff")
    omni.write(".gitignore", "*.log\n")
    omni.write("tool").chmod(0o644)
    await work("first", bash(r"echo one > a; chmod 755 tool; printf '\0' > blob; touch run.log"))
    omni.write("a", "one\nuser\n")
    await work("second", bash("echo two >> a"))
    said = await say("/diff")
    assert "+one" in said and "+two" in said and "+user" not in said
    assert "mode 644 became 755" in said and "blob is new (not shown)" in said and "ignores them: run.log" in said
    await say("/undo")
    assert "+two" not in await say("/diff")


async def test_rewind_drops_files_and_turns_also_after_a_resume(omni, server):
    async with omni.session(mode="auto") as chat:
        for name in ("apple", "pear", "plum"):
            server.script(write(name, "x"), "Done.")
            await chat.say(f"make {name}")
        assert "2  make pear" in (await chat.say("/rewind")).said
        for wrong in ("0", "4", "-1", "x", "9" * 5000):
            assert "There is no prompt" in (await chat.say(f"/rewind {wrong}")).said
        await chat.say("/rewind 2")
        assert os.listdir(omni.project) == ["apple"]
        await chat.say("next")
    async with omni.session(continue_last=True) as chat:
        assert "nothing to redo" in (await chat.say("/redo")).said
        await chat.say("again")
    for seen in server.chats[-2:]:
        talk = str(seen.messages[1:])
        assert "make apple" in talk and "pear" not in talk and "plum" not in talk
    assert server.chats[-1].messages[1:-2] == server.chats[-2].messages[1:]


async def test_a_rewind_keeps_the_news_of_an_earlier_turns_undo(server, work, say):
    await work("first", write("quince", "x"))
    await say("only talk")
    await say("/undo")
    await say("/rewind 2")
    await say("next")
    assert "quince" in server.chats[-1].messages[-1]["content"] and "only talk" not in server.chats[-1].text


async def test_a_rewind_asks_once_about_a_file(omni, work, say):
    await work("first", bash("echo 1 > a"))
    await work("second", bash("echo 2 > a"))
    omni.write("a", "user")
    assert "kept a" in await say("/rewind 1", "n") and omni.read("a") == "user"


PATHS = st.sampled_from(["a", "b", "d", "d/a", "d/e/b", "x.log"])
COMMANDS = ("rm -r {0}", "mv {0} {1}", "cp -r {0} {1}", "mkdir -p {0}", "chmod 700 a", r"printf '\377\0\r\n' >> {0}")
CALLS = st.builds(write, PATHS, st.sampled_from(["", "one\n", "two\r\n", "é"])) | st.builds(
    lambda command, *paths: bash(command.format(*paths)), st.sampled_from(COMMANDS), PATHS, PATHS
)


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(turns=st.lists(st.lists(CALLS, min_size=1, max_size=3), min_size=2, max_size=4))
async def test_any_turns_can_be_undone_and_redone(omni, server, turns):
    shutil.rmtree(omni.project)
    for name in ("a", "d/a"):
        omni.write(name, name)
    omni.write(".gitignore", "*.log\n")
    omni.configure(steering={"highestRung": "observe"})
    states = [tree(omni.project)]
    async with omni.session(mode="auto") as chat:
        for calls in turns:
            server.script(*calls, "Done.")
            await chat.say("go")
            if (state := tree(omni.project)) != states[-1]:
                states.append(state)
        for command, expected in (("/undo", states[-2::-1]), ("/redo", states[1:])):
            for state in expected:
                await chat.say(command)
                assert tree(omni.project) == state
