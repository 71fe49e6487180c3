import threading
from itertools import count

import pytest

from tests.support import Reply, call, until

LOOK = call("glob", pattern="*")
ROUND_AND_ROUND = "I am thinking about it. " * 200


def climbed(events):
    return [(event.signal, event.rung) for event in events.of("intervention")]


def each_time(make):
    numbers = count()
    return lambda seen: make(next(numbers))


@pytest.mark.parametrize(
    ("signal", "reply", "rungs"),
    [
        ("repeat", lambda n: LOOK, "nudge redirect step_down stop"),
        ("repeat", lambda n: call("glob", pattern="abc"[n % 3]), "nudge redirect step_down stop"),
        ("runaway", lambda n: ROUND_AND_ROUND, "redirect step_down stop"),
        ("runaway", lambda n: Reply(reasoning=ROUND_AND_ROUND), "redirect step_down stop"),
        ("empty", lambda n: "", "nudge nudge step_down stop"),
        ("cut_off", lambda n: Reply("The first", finish="length"), "nudge redirect stop"),
        ("invented_tool", lambda n: call("teleport", to=n), "observe nudge step_down stop"),
        ("invented_work", lambda n: "I have fixed the bug.", "nudge step_down stop"),
        ("invented_work", lambda n: "I ran the tests, and they pass.", "nudge step_down stop"),
        ("errors", lambda n: call("read_file", path=f"missing{n}"), "nudge step_down redirect stop"),
        ("stopped_early", lambda n: "I see. Let me read the file.", "nudge step_down stop"),
        ("stopped_early", lambda n: "I’ll fix that for you.", "nudge step_down stop"),
        ("stuck", lambda n: "Done.", "redirect step_down stop"),
    ],
)
async def test_each_signal_climbs_to_a_stop(omni, server, signal, reply, rungs):
    server.fallback = each_time(reply)
    events = await omni.turn("Fix the bug", check="false" if signal == "stuck" else None)
    assert climbed(events) == [(signal, rung) for rung in rungs.split()]
    assert (events.end.status, events.end.reason) == ("unfinished", events.of("intervention")[-1].detail)
    assert events.of("session.state")[-1].strategy == ("lean" if "step_down" in rungs else "full")


async def test_a_nudge_goes_at_the_end_of_the_prompt_and_the_model_can_recover(omni, server):
    server.script(LOOK, LOOK, LOOK)
    assert (await omni.turn()).end.status == "done"
    before, after = server.chats[2].messages, server.chats[3].messages
    assert after[: len(before)] == before and "made this call before" in after[-1]["content"]


async def test_endless_text_is_cancelled_in_the_stream(omni, server):
    server.script(Reply(ROUND_AND_ROUND, hold=threading.Event()))
    assert (await omni.turn()).end.answer == "Done."
    await until(server.hung_up.is_set)


async def test_showing_code_is_stopping_early_only_for_a_model_that_needs_help(omni, server):
    for strategy, expected in (("lean", [("stopped_early", "nudge")]), ("full", [])):
        server.script("```python\nx = 1\n```")
        assert climbed(await omni.turn("Set x to 1", strategy=strategy)) == expected


async def test_a_chosen_strategy_is_redirected_and_a_person_is_asked_before_the_stop(omni, server):
    server.fallback = LOOK
    events = await omni.turn(answers=["y", "n"], strategy="full")
    climb = ["nudge", "redirect", "redirect"]
    assert [rung for _, rung in climbed(events)] == [*climb, "ask", *climb, "stop"]


@pytest.mark.parametrize("cap", ["observe", "nudge", "redirect"])
async def test_a_setting_caps_the_ladder(omni, server, cap):
    omni.configure(steering={"highestRung": cap})
    server.script(*[LOOK] * 8)
    events = await omni.turn()
    assert events.end.status == "done" and climbed(events)[1:] == [("repeat", cap)] * 5
    assert bool(events.of("note")) == (cap != "observe")


async def test_only_observing_cuts_nothing_off(omni, server):
    omni.configure(steering={"highestRung": "observe"})
    server.script(ROUND_AND_ROUND)
    events = await omni.turn()
    assert climbed(events) == [("runaway", "observe")] and events.end.answer == ROUND_AND_ROUND


async def test_old_signals_are_forgiven_after_good_steps_and_in_a_new_turn(omni, server):
    server.script("", "", *[call("glob", pattern=f"*{n}") for n in range(11)], "", "", "Done.", "", "")
    async with omni.session() as chat:
        assert climbed(await chat.say("go")) + climbed(await chat.say("again")) == [("empty", "nudge")] * 6


def test_the_user_sees_one_line_for_each_intervention(omni, server):
    server.script("", "Hello.")
    run = omni.run("-p", "go")
    assert run.out == "Hello.\n" and run.err.count("The model's reply was empty. Nudged it.\n") == 1


@pytest.mark.parametrize(
    "steps",
    [
        [call("bash", command="sleep 0.001; echo pending")] * 8,
        [call("bash", command="echo >> ../ticks; wc -l ../ticks")] * 8,
        [
            step
            for n in range(6)
            for step in (call("write_file", path="a", content=f"{n}"), call("bash", command="echo 1 failed; false"))
        ],
        [call("glob", pattern=f"*.{n}") for n in range(12)],
    ],
    ids=["polling", "changing-results", "rerunning-after-edits", "one-tool-many-times"],
)
async def test_healthy_work_is_left_alone(omni, server, steps):
    server.script(*steps)
    events = await omni.turn(mode="auto")
    assert events.end.status == "done" and not climbed(events)


async def test_an_edit_and_its_undoing_are_no_progress(omni, server):
    server.fallback = each_time(lambda n: call("write_file", path="a", content=f"{n % 2}"))
    events = await omni.turn(mode="auto")
    assert climbed(events)[-1] == ("repeat", "stop")


async def test_a_strong_models_ordinary_endings_cost_no_request(omni, server):
    for ending in [
        "That is how it works. Let me know if you want more.",
        "It needs a migration. I'll leave that to you.",
        "I'll add tests too, if you like.",
        "There are two ways. Tell me which you prefer and I'll update it.",
        "Say the word and I'll add it.",
        "I'll run the migration as soon as you confirm.",
        "It is already right. Shall I run the tests?",
        "It is already right. No tests have been run.",
        "It is already right, so no files have been changed.",
        "It is already right, so I changed nothing.",
    ]:
        server.script(ending)
        events = await omni.turn("Fix the bug")
        assert (events.end.answer, events.end.steps) == (ending, 1)


async def test_a_summary_of_earlier_turns_costs_no_request(omni, server):
    server.script(call("bash", command="echo x > a"), "Done.", "I created a, and I ran the tests.")
    await omni.turn("Create a", mode="auto")
    assert (await omni.turn("Write a summary", continue_last=True)).end.steps == 1


async def test_a_change_outside_the_project_is_not_invented(omni, server):
    server.script(call("write_file", path="../note", content="x"), "I created the note.")
    assert (await omni.turn("Create ../note", answers=["y"])).end.steps == 2
