"""Attempts against a real check."""

import sys

import pytest

from omni.core.commands import Interrupt
from omni.strategies.guided import trials
from tests.support import until

CODE = "def fare(km):\n    return {}\n"
TESTS = """\
import unittest

from taxi import fare


class Fares(unittest.TestCase):
    def test_none(self):
        self.assertEqual(fare(0), 0)

    def test_one(self):
        self.assertEqual(fare(1), 3)

    def test_two(self):
        self.assertEqual(fare(2), 6)
"""
CHECK = f"{sys.executable} -S -B -m unittest"
FIX = "The tests fail. Fix them."
WRONG, BETTER, WORSE, RIGHT = map(CODE.format, ("km * 7", "km * km * 3", "99", "km * 3"))


def project(code):
    return {"taxi.py": code, "test_taxi.py": TESTS}


async def test_a_failing_test_is_found_shown_and_fixed(guided, omni, server):
    events = await guided(FIX, project(WRONG), WORSE, RIGHT)
    assert events.end.status == "done" and omni.read("taxi.py") == RIGHT and events.end.changed == ("taxi.py",)
    assert "assertEqual(fare(1), 3)" in server.chats[0].text and server.chats[0].text != server.chats[1].text


async def test_the_best_attempt_is_kept(guided, omni):
    events = await guided(FIX, project(WRONG), BETTER, WORSE, attempts=2, check=CHECK)
    assert events.end.status == "unfinished" and omni.read("taxi.py") == BETTER


async def test_a_change_that_breaks_tests_is_taken_back(guided, omni):
    events = await guided("Change `fare` to be flat.", project(RIGHT), WORSE, attempts=1, check=CHECK)
    assert omni.read("taxi.py") == RIGHT and "taken back" in events.end.reason


@pytest.mark.parametrize("how", ["interrupted", "unfinished"])
async def test_an_attempt_on_trial_is_taken_back_when_the_turn_is_cut_short(omni, server, how):
    omni.configure(policy={"slipSeconds": 0})
    for name, text in project(WRONG).items():
        omni.write(name, text)
    server.script(f"```\n{BETTER}```", f"```\n{WORSE}```")
    check = f"if grep -q 99 taxi.py; then sleep 30; fi; {CHECK}"
    limit = {"max_time": 2} if how == "unfinished" else {}
    async with omni.session(strategy="guided", mode="auto", check=check, **limit) as chat:
        chat.submit(FIX)
        await until(lambda: omni.read("taxi.py") == WORSE)
        if how == "interrupted":
            chat.send(Interrupt())
        events = await chat.until("turn.end")
    assert events.end.status == how and omni.read("taxi.py") == BETTER


async def test_a_refusal_ends_the_turn_and_takes_back_what_broke(guided, omni):
    options = {"check": CHECK, "mode": "build", "answers": ["y", "n"]}
    events = await guided("Rewrite `fare`.", project(RIGHT), WORSE, BETTER, **options)
    assert events.end.status == "blocked" and omni.read("taxi.py") == RIGHT


async def test_the_work_goes_on_unchecked_if_the_tests_may_not_run(guided, omni):
    events = await guided("Rewrite `fare`.", project(WRONG), RIGHT, mode="build", answers=["n", "y"])
    assert omni.read("taxi.py") == RIGHT and "No test was run." in events.end.answer


async def test_a_check_that_hangs_is_a_failure_to_fix(guided, omni, server, monkeypatch):
    monkeypatch.setattr(trials, "FIRST_PATIENCE", 1)
    events = await guided(
        "Fix the fare: it hangs.", project(CODE.format("__import__('time').sleep(30)")), RIGHT, check=CHECK
    )
    assert "never finish" in server.chats[0].text and events.end.status == "done" and omni.read("taxi.py") == RIGHT


@pytest.mark.parametrize(("body", "is_kept"), [("3 * km", True), ("99", False)])
async def test_a_slow_check_is_waited_for(guided, omni, server, monkeypatch, body, is_kept):
    monkeypatch.setattr(trials, "FIRST_PATIENCE", 0.1)
    events = await guided("Rewrite `fare`.", project(RIGHT), CODE.format(body), check=f"sleep 0.3; {CHECK}")
    assert len(server.chats) == 1 and (events.end.status == "done") == is_kept
    assert omni.read("taxi.py") == (CODE.format(body) if is_kept else RIGHT)


async def test_a_slip_is_undone_once_the_model_has_had_a_try(guided, omni, server):
    events = await guided(FIX, project(CODE.format("km / 3")), slips=20, check=CHECK)
    assert events.end.status == "done" and omni.read("taxi.py") == RIGHT and len(server.chats) == 1
    assert "common slips" in events.end.answer


@pytest.mark.parametrize(
    ("code", "asserted"),
    [
        ("def fare(km):\n    return 10 / km\n", "assert fare(0) == 0 and fare(1) == 10"),  # `*` would dodge the crash
        ("def fare(km):\n    return km + 5\n", "assert fare(5) == 0"),  # `-` would pass, as would `return 0`
    ],
)
async def test_a_slip_is_not_taken_on_the_word_of_weak_tests(guided, omni, code, asserted):
    files = {"taxi.py": code, "test_taxi.py": f"from taxi import fare\n{asserted}\n"}
    events = await guided(FIX, files, slips=20, attempts=1, check="python3 -B test_taxi.py")
    assert events.end.status == "unfinished" and omni.read("taxi.py") == code


async def test_a_search_for_slips_that_finds_none_leaves_nothing(guided, omni):
    events = await guided(FIX, project(WRONG), slips=20, attempts=1, check=CHECK)
    assert len(events.of("tool.result", "files.changed")) > 1 and not events.end.changed
    assert {path.name: path.read_text() for path in omni.project.iterdir()} == project(WRONG)


async def test_slips_are_not_tried_where_each_would_need_approval(guided, omni, server):
    events = await guided(
        FIX, project(CODE.format("km / 3")), "No idea.", RIGHT, slips=20, check=CHECK, mode="build", answers=["y"]
    )
    assert events.end.status == "done" and len(server.chats) == 2 and omni.read("taxi.py") == RIGHT


async def test_a_script_that_is_the_check_is_not_rewritten(guided, omni):
    script = "from taxi import fare\nassert fare(1) == 3\n"
    files = {"taxi.py": WRONG, "check.py": script}
    events = await guided("The fare is wrong.", files, RIGHT, check=f"{sys.executable} -S -B check.py")
    assert (omni.read("check.py"), omni.read("taxi.py"), events.end.status) == (script, RIGHT, "done")
