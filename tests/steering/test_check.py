import os
import sys

import pytest

from omni.core.commands import Interrupt
from tests.support import Call, Reply, call, until

CODE = "def double(n):\n    return n * 2\n\n\ndef halve(n):\n    return n / {}\n"
TESTS = """\
import unittest

from maths import double, halve


class Maths(unittest.TestCase):
    def test_double(self):
        self.assertEqual(double(3), 6)

    def test_halve(self):
        self.assertEqual(halve(6), 3)
"""
HARMLESS = call("edit", path="maths.py", old_text="n * 2", new_text="n + n")
BREAKS = call("edit", path="maths.py", old_text="n * 2", new_text="n * 5")


@pytest.fixture
def project(omni, monkeypatch):
    """With tests that Omni can find, of which `test_halve` fails."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    omni.write("maths.py", CODE.format(3))
    omni.write("test_maths.py", TESTS)


def with_test_command(omni, script):
    """Has Omni detect a command that runs this script."""
    omni.write("Makefile", "test:\n")
    path = omni.write(omni.home / "bin/make", f"#!/bin/bash\n{script}\n")
    path.chmod(0o755)
    return f"{path.parent}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize("mode", ["build", "auto"])
async def test_a_given_check_runs_unasked_though_nothing_changed(omni, server, mode):
    events = await omni.turn("What is this?", check="echo ran >> log", mode=mode)
    assert events.end.status == "done" and omni.read("log") == "ran\n" and not events.end.changed


async def test_in_plan_mode_a_given_check_runs_but_cannot_write(omni):
    events = await omni.turn("What is this?", check="touch log; echo ran", mode="plan")
    assert events.of("check.result")[0].passed and "ran" in events.of("harness.call")[0].output
    assert not (omni.project / "log").exists()


def test_a_failing_check_is_exit_3_whatever_the_model_says(omni, server):
    server.fallback = Reply("Everything passes.")
    run = omni.run("-p", "go", "--json", "--strategy", "full", "--check", "exit 1")
    assert (run.code, run.events.end.status) == (3, "unfinished") and "exit 1" in run.events.end.reason


async def test_a_short_part_of_the_failure_is_fed_back_until_it_passes(omni, server):
    server.script("Done.", call("write_file", path="a", content="x"))
    events = await omni.turn(mode="auto", check="test -f a || { seq 5000; echo Error: no $((6*7)); exit 1; }")
    feedback = server.chats[1].messages[-1]["content"]
    assert "Error: no 42" in feedback and len(feedback) < 3000
    assert [event.passed for event in events.of("check.result")] == [False, True] and events.end.status == "done"


async def test_a_question_runs_nothing(omni, server, project):
    server.script(call("read_file", path="maths.py"), call("bash", command="ls"), "It doubles.")
    events = await omni.turn("What does double do?", mode="auto")
    assert events.end.status == "done" and not events.of("harness.call", "check.result")


@pytest.mark.parametrize(("answers", "runs"), [(["y"], True), (["n"], False), ([], False)])
async def test_a_detected_check_needs_the_usual_permission(omni, server, project, answers, runs):
    omni.write("maths.py", CODE.format(2))
    server.script(HARMLESS)
    events = await omni.turn(answers=answers, allow=("edit",))
    assert events.end.status == "done" and ("Not checked" in events.said) != runs
    assert [event.passed for event in events.of("check.result")] == [True] * runs


async def test_an_old_unrelated_failure_is_shown_and_excused(omni, server, project):
    server.script(HARMLESS)
    events = await omni.turn("Make double use addition", mode="auto")
    [check] = events.of("check.result")
    assert check.passed and "test_halve" in check.excused[0]
    assert events.end.status == "done" and len(server.chats) == 2 and "n + n" in omni.read("maths.py")


@pytest.mark.parametrize(
    ("task", "edit", "given", "failing"),
    [
        ("halve is wrong", HARMLESS, None, "test_halve"),
        ("Fix the tests", HARMLESS, None, "test_halve"),
        ("Tidy up", BREAKS, None, "test_double"),
        ("Tidy up", HARMLESS, "python -m unittest", "test_halve"),
    ],
    ids=["related", "about-tests", "new", "given"],
)
async def test_other_failures_are_not_excused(omni, server, project, task, edit, given, failing):
    server.script(edit)
    events = await omni.turn(task, mode="auto", check=given, strategy="full")
    [name] = events.of("check.result")[-1].failing
    assert failing in name and failing in server.chats[2].messages[-1]["content"]
    assert events.end.status == "unfinished"


@pytest.mark.parametrize("old_code", ["", "echo formatted >> kept", "hang", "echo formatted >> kept; hang"])
async def test_the_files_are_as_the_model_left_them_after_the_baseline(omni, server, monkeypatch, lifeline, old_code):
    hang = f"hang() {{ {lifeline.HOLD} sleep 60; }}"
    monkeypatch.setenv("PATH", with_test_command(omni, f"{hang}\nif [ -f gone ]; then :; {old_code}\nfi; exit 1"))
    omni.write("kept", "old")
    omni.write("gone", "old")
    edit = Call("edit", {"path": "kept", "old_text": "old", "new_text": "new"})
    server.script(Reply(calls=[edit, Call("bash", {"command": "rm gone; mkdir d; echo x > d/new; chmod 700 d/new"})]))
    async with omni.session(mode="auto") as chat:
        chat.submit("go")
        if "hang" in old_code:
            await until(lifeline.is_alive)
            assert omni.read("kept").startswith("old") and not (omni.project / "d/new").exists()
            chat.send(Interrupt())
        events = await chat.until("turn.end")
    assert events.end.status == ("interrupted" if "hang" in old_code else "done")
    assert (omni.read("kept"), omni.read("d/new")) == ("new", "x\n") and not (omni.project / "gone").exists()
    assert (omni.project / "d/new").stat().st_mode & 0o777 == 0o700
    assert set(events.end.changed) == {"kept", "gone", "d/new"}
    assert ("kept changed while" in events.said) == ("formatted" in old_code)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    def test_halve(self):\n        self.assertEqual(halve(6), 3)\n", ""),
        ("    def test_halve", '    @unittest.skip("later")\n    def test_halve'),
        ("assertEqual(halve(6), 3)", "assertTrue(halve(6))"),
    ],
    ids=["deleted", "skipped", "loosened"],
)
async def test_a_weakened_test_does_not_count(omni, server, project, old, new):
    server.script(call("edit", path="test_maths.py", old_text=old, new_text=new))
    events = await omni.turn("halve is wrong", mode="auto", strategy="full")
    assert events.end.status == "unfinished" and "does not count" in events.end.reason
    assert "test_halve" in server.chats[2].messages[-1]["content"]


async def test_putting_the_test_back_and_fixing_the_code_counts(omni, server, project):
    def edit(path, old, new):
        return call("edit", path=path, old_text=old, new_text=new)

    strict, loose = "assertEqual(halve(6), 3)", "assertTrue(halve(6))"
    server.script(edit("test_maths.py", strict, loose), "Done.")
    server.script(edit("test_maths.py", loose, strict), edit("maths.py", "n / 3", "n / 2"))
    end = (await omni.turn("halve is wrong", mode="auto")).end
    assert (end.status, end.changed) == ("done", ("maths.py",))


async def test_one_approval_covers_the_run_on_the_old_code_and_an_old_failure_is_no_pass(omni, server, project):
    server.script(HARMLESS, "Done.")
    events = await omni.turn("Tidy it.", answers=["y"], allow=("edit",))
    assert "Omni's own" in events.of("question")[0].title and len(events.of("harness.call")) == 2
    assert (events.end.status, events.end.check_passed) == ("done", None) and events.of("check.result")[0].excused


async def test_an_old_failure_that_hides_the_later_tests_leaves_the_turn_unchecked(omni, server, project):
    omni.configure(check="python -m unittest && python -c 'import maths; assert maths.double(1) == 2'")
    server.script(HARMLESS, "Done.")
    events = await omni.turn("Tidy it.", allow=("edit",))
    assert "later tests did not run" in events.said and not events.of("check.result")


async def test_a_missing_runner_is_not_the_models_fault_whatever_else_it_prints(omni, server, project):
    omni.configure(check="echo notice $RANDOM$RANDOM; no-such-runner")
    server.script(HARMLESS, "Done.")
    events = await omni.turn("Tidy it.", mode="auto")
    assert events.end.status == "done" and "no-such-runner: command not found" in events.said


@pytest.mark.parametrize("attended", [True, False])
async def test_only_a_person_can_name_the_check(omni, server, project, attended):
    omni.configure(agents={"critic": {"enabled": False}})
    server.script(HARMLESS, "Done.")
    async with omni.session(attended=attended, allow=("edit",)) as chat:
        assert "unittest" in (await chat.say("/check")).said
        await chat.say("/check touch checked")
        await chat.say("Tidy it.")
    assert (omni.project / "checked").exists() == attended
