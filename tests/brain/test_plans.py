import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni.brain.planner import steps_in
from tests.subagents.shelf import models, offered, write
from tests.support import Model, Refusal, Reply, call, until

ASK, PLAN = "Add the two files", "1. Create a.txt\n2. Create b.txt"
A, B, C = ([write(f"{name}.txt"), "Written."] for name in "abc")


def steps(events):
    return [(step.text.split()[-1], step.state) for step in events.of("plan")[-1].steps]


def done(*names):
    return [(f"{name}.txt", "done") for name in names]


async def test_the_planner_writes_from_what_was_found_and_a_script_gets_the_plan(omni, server):
    server.models.append(Model("thinker:7b"))
    omni.configure(agents={"planner": {"model": "thinker:7b"}})
    omni.write("notes.txt", "medlar")
    server.script(call("read_file", path="notes.txt"), "Seen.", PLAN)
    events = await omni.turn(ASK, mode="plan", model="ollama:coder:7b")
    assert models(server) == ["coder:7b", "coder:7b", "thinker:7b"] and PLAN in events.end.answer
    assert "medlar" in server.chats[2].text and not offered(server.chats[2]) and events.end.status == "done"


async def test_an_approved_plan_is_carried_out_in_the_mode_that_was_chosen(omni, server):
    server.script("Seen.", PLAN, *A, *B)
    events = await omni.turn(ASK, ["y", "y", "y"], mode="plan")
    assert steps(events) == done("a", "b") and events.of("session.state")[-1].mode == "build"
    assert ["done", "active"] in [[step.state for step in plan.steps] for plan in events.of("plan")]


@pytest.mark.parametrize(
    ("answers", "revision"), [(["e", "n 1. Create c.txt", "a"], []), (["n Only c.txt", "a"], ["1. Create c.txt"])]
)
async def test_the_user_edits_it_or_refuses_with_a_reason(omni, server, answers, revision):
    server.script("Seen.", PLAN, *revision, *C)
    assert steps(await omni.turn(ASK, answers, mode="plan")) == done("c") and "c.txt" in server.chats[2].text


async def test_a_plan_survives_compaction_and_resuming(omni, server):
    server.models.append(Model("brief:1b"))
    omni.configure(context={"summarizerModel": "brief:1b"})
    omni.write("long.txt", "\n".join(map(str, range(900))))
    server.script(call("read_file", path="long.txt"), "Seen.", PLAN, "Hello.", "A summary.")
    async with omni.session(attended=True, mode="plan", model="ollama:coder:7b") as chat:
        await chat.say(ASK, ["n"])
        await chat.say("Hello")
        assert (await chat.say("/compact")).of("context.compacted") and models(server)[-1] == "brief:1b"
    server.script("Yes.", *A, *B)
    async with omni.session(continue_last=True, allow=("write_file",)) as chat:
        await chat.say("Still there?")
        told = server.chats[-1].text
        assert PLAN in (await chat.say("/tasks")).said
        assert steps(await chat.say("/tasks start")) == done("a", "b")
        await chat.say("/tasks drop")
        assert "no plan" in (await chat.say("/tasks")).said
    assert "A summary." in told and PLAN in told


async def test_words_finish_no_step_and_open_steps_reach_the_ladder(omni, server):
    server.script("Seen.", PLAN, *A)
    server.fallback = "That step is complete."
    events = await omni.turn(ASK, ["a", "n"], mode="plan")
    assert steps(events)[0] == ("a.txt", "done") and steps(events)[1][1] != "done"
    assert events.end.status == "unfinished" and "open_steps" in {one.signal for one in events.of("intervention")}


async def test_a_failure_revises_the_rest_and_keeps_what_is_finished(omni, server):
    plan = "1. Create a.txt\n2. Run false\n3. Create b.txt"
    server.script("Seen.", plan, *A, call("bash", command="false"), "All good.", "1. Create c.txt", *C)
    events = await omni.turn(ASK, ["a"], mode="plan", allow=("false",))
    assert steps(events) == [*done("a"), ("false", "failed"), *done("c")]


async def test_steering_revises_the_rest_and_keeps_what_is_finished(omni, server):
    release = threading.Event()
    server.script("Seen.", PLAN, *A, Reply("Hm.", hold=release), "1. Create c.txt", *C)
    async with omni.session(mode="plan", allow=("write_file",)) as chat:
        await chat.say(ASK)
        chat.submit("/tasks start")
        await until(server.holding.is_set)
        chat.submit("Make c.txt instead")
        release.set()
        assert steps(await chat.until("turn.end")) == done("a", "c") and "instead" in server.chats[5].text


@pytest.mark.parametrize("reply", [Refusal(400), "", "I cannot plan."])
async def test_the_planners_failure_never_ends_a_turn(omni, server, reply):
    server.script(PLAN, reply)
    events = await omni.turn(ASK, mode="plan")
    assert events.end.status == "done" and steps(events) == [("a.txt", "pending"), ("b.txt", "pending")]


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["Edit a.py", "Run `make 2. x`", "Fix größe", "Set it to 1.5"]), min_size=1, max_size=12),
    st.sampled_from(["{}. ", "{}) ", "Step {}: ", "**{}.** ", "- ", "  * [ ] "]),
    st.sampled_from(["\n", "\r\n", "\n\n", "\n      - a detail\n", "\n```\n1. code\n```\n"]),
)
def test_steps_are_read_back_from_any_usual_list(texts, mark, between):
    assert steps_in("The plan:\n" + between.join(mark.format(n) + one for n, one in enumerate(texts, 1))) == texts


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["1. ", "- ", "\n", "```", "**", " ", "a", "\r"])).map("".join))
def test_no_step_is_blank_or_of_several_lines(text):
    assert all(step.strip() and "\n" not in step for step in steps_in(text))


def test_a_step_keeps_its_code():
    assert steps_in("1. Pass `**kwargs` on\n2. Lint `src/**/*.py`") == ["Pass `**kwargs` on", "Lint `src/**/*.py`"]
    assert steps_in(" " * 1_000_000 + "x\n1. Go") == ["Go"]


async def test_an_earlier_change_or_a_mere_look_does_not_finish_a_step(omni, server):
    plan = "1. Add f to a.txt\n2. Add g to a.txt\n3. Implement retries"
    server.script("Seen.", plan, *A, "I will not.", call("bash", command="ls"), "There.", "No.", "NONE")
    events = await omni.turn(ASK, ["a"], mode="plan")
    assert [state for _, state in steps(events)] == ["done", "skipped", "failed"] and events.end.status == "unfinished"


async def test_a_plan_that_was_left_behind_does_not_start_on_continue(omni, server):
    server.script("Seen.", PLAN)
    async with omni.session(mode="plan") as chat:
        for line in (ASK, "/auto", "What is a quince?"):
            await chat.say(line)
        assert not (await chat.say("continue")).of("plan")
