import threading

import pytest

from omni.core.commands import Interrupt
from tests.protocols.writing import (
    BRANCHES,
    CHAIN,
    asked,
    install,
    looping,
    optional,
    outputs,
    play,
    states,
    step,
    titles,
)
from tests.subagents.shelf import skill, write
from tests.support import PATIENCE, Refusal, Reply, call, until

ONLY = step("only", "task", "result")
PAIR = (step("left", "task", "l"), step("right", "task", "r"), step("glue", "l r", "result", x_model="none"))


@pytest.fixture(autouse=True)
def _model(server):
    play(server)


async def test_each_step_is_told_only_its_own_things_and_the_main_model_the_outputs(omni, server):
    skill(omni)
    install(
        omni,
        step("both", steps=[step("first", "task", "draft", applies=["jam", "orient"]), CHAIN[1]]),
        CHAIN[2],
        invariants=[{"id": "calm", "rule": "Stay calm."}],
        corruption_modes=[{"id": "haste", "signal": "Hurrying."}],
        more="## Step: both\nWear gloves.\n## Invariant: calm\nBreathe.\n## Corruption: haste\nSlips.\n## PS\nAside.",
    )
    async with omni.session() as chat:
        await chat.say("A word about quinces")
        events = await chat.say("/job pick medlars")
        await chat.say("And now?")
    shared = {"Stay calm.", "Breathe.", "Hurrying.", "Slips."}
    own = {
        "first": {"How to first.", "Wear gloves.", "pectin", "medlars"},
        "second": {"How to second.", "Wear gloves.", "Made by first."},
        "third": {"How to third.", "Made by second."},
    }
    everything = shared.union(*own.values(), {"quinces", "Aside."})
    for title, words in own.items():
        [seen] = asked(server, title)
        assert {one for one in everything if one in seen.text} == shared | words
    assert events.end.status == "done" and "without the skill orient." in events.said
    assert outputs(events) == {"result": "Made by third."} and set(states(events).values()) == {"complete"}
    assert [path.name for path in omni.home.glob("outputs/*-job/*")] == ["result.md"]
    assert "Made by third." in server.chats[-1].text and "Made by second." not in server.chats[-1].text


async def test_needs_give_the_order_and_the_list_only_breaks_ties(omni, server):
    omni.configure(agents={"maxConcurrency": 1})
    install(omni, step("glue", "l r", "result"), PAIR[1], PAIR[0])
    await omni.turn("/job go")
    assert titles(server) == ["right", "left", "glue"]


async def test_a_branch_that_is_not_taken_is_skipped_and_the_other_merges(omni, server):
    install(omni, BRANCHES[0], step("move", steps=BRANCHES[1:3]), BRANCHES[3])
    play(server, sort="Heavy.\nOUTCOME: big")
    events = await omni.turn("/job go")
    assert titles(server) == ["sort", "roll", "tell"] and "<boulder>\nHeavy.\n</boulder>" in server.chats[1].text
    assert "Made by roll." in server.chats[2].text and events.end.status == "done"
    assert states(events) == dict.fromkeys(["sort", "move", "roll", "tell"], "complete") | {"toss": "skipped"}


async def test_an_optional_need_is_used_if_it_is_there_and_never_waited_for(omni, server):
    eager, late = step("eager", [optional("draft")], "e"), step("late", ["e", "proof", optional("draft")], "result")
    install(omni, *CHAIN[:2], eager, late)
    events = await omni.turn("/job go")
    assert "<draft>" not in asked(server, "eager")[0].text and "<draft>" in asked(server, "late")[0].text
    assert events.end.status == "done"


async def test_a_loop_discards_what_follows_and_hands_back_the_feedback(omni, server):
    install(omni, *looping())
    play(server, write=["Rough.", "Smooth."], judge=["Typos.\nOUTCOME: bad", "OUTCOME: good"])
    events = await omni.turn("/job go")
    assert titles(server) == ["plan", "write", "judge", "write", "judge", "tell"] and events.end.status == "done"
    assert ["Typos." in seen.text for seen in asked(server, "write")] == [False, True]
    assert "Smooth." in server.chats[-1].text and "Rough." not in server.chats[-1].text


@pytest.mark.parametrize(("keys", "passes"), [({}, 4), ({"x_max_loops": 1}, 2)])
async def test_a_loop_has_a_cap(omni, server, keys, passes):
    install(omni, *looping(**keys))
    play(server, judge="OUTCOME: bad")
    events = await omni.turn("/job go")
    assert len(asked(server, "write")) == passes and not outputs(events)
    assert events.end.status == "unfinished" and "x-max-loops" in events.end.reason


@pytest.mark.parametrize(
    ("reply", "reason"), [("Hard to say.", "no outcome"), ("OUTCOME: small\nOUTCOME: big", "more than one outcome")]
)
async def test_no_outcome_or_two_is_asked_again_twice_and_then_fails(omni, server, reply, reason):
    install(omni, *BRANCHES)
    play(server, sort=reply)
    events = await omni.turn("/job go")
    assert titles(server) == ["sort"] * 3 and states(events)["sort"] == "failed" and not outputs(events)
    assert events.end.status == "unfinished" and reason in events.end.reason and "`sort`" in events.end.reason


async def test_an_outcome_that_comes_late_keeps_the_findings(omni, server):
    install(omni, *BRANCHES)
    play(server, sort=["It weighs a ton.", "big"])
    await omni.turn("/job go")
    assert "It weighs a ton." in asked(server, "roll")[0].text


async def test_each_output_has_its_file_and_a_missing_one_fails(omni, server):
    install(omni, step("only", "task", "result notes"), outputs="result notes")
    play(server, only=["Both.", "## notes\nFew.\n## result\nGood.", "## notes\nFew."])
    async with omni.session() as chat:
        assert outputs(await chat.say("/job go")) == {"result": "Good.", "notes": "Few."}
        events = await chat.say("/job go")
    assert events.end.status == "unfinished" and "no `result`" in events.end.reason


async def test_a_branch_that_misses_the_output_fails(omni, server):
    install(omni, *BRANCHES[:3], step("tell", ["tossed", optional("rolled")], "result"))
    play(server, sort="OUTCOME: big")
    events = await omni.turn("/job go")
    assert events.end.status == "unfinished" and "without the output `result`" in events.end.reason


async def test_a_product_too_long_for_the_window_loses_its_middle_and_the_answer_says_so(omni, server):
    install(omni, ONLY)
    events = await omni.turn(f"/job head {'filler ' * 9000} tail", context=16_384)
    assert "head" in server.chats[0].text and "tail" in server.chats[0].text and len(server.chats[0].text) < 35_000
    assert "only the start and the end of `task`" in events.end.answer


@pytest.mark.parametrize(("mode", "status"), [("plan", "done"), ("build", "blocked"), ("auto", "done")])
async def test_a_step_writes_only_where_the_mode_lets_it(omni, server, mode, status):
    install(omni, ONLY)
    play(server, only=[write("a.txt"), "Over."])
    events = await omni.turn("/job go", mode=mode)
    assert (omni.project / "a.txt").exists() == (mode == "auto") and events.end.status == status


async def test_each_step_asks_under_its_name_and_one_undo_takes_all_back(omni, server):
    install(omni, *CHAIN)
    play(server, first=[write("a.txt"), "Over."], third=[write("b.txt"), "Over."])
    async with omni.session(attended=True) as chat:
        events = await chat.say("/job go", ["y", "y"])
        assert [one.title.split()[0] for one in events.of("question")] == ["first", "third"]
        assert events.end.changed == ("a.txt", "b.txt")
        await chat.say("/undo")
    assert not list(omni.project.glob("*.txt"))


async def test_the_step_budget_is_for_the_whole_run(omni, server):
    install(omni, *CHAIN)
    events = await omni.turn("/job go", max_steps=2)
    assert titles(server) == ["first", "second"] and not outputs(events)
    assert events.end.status == "unfinished" and "--max-steps" in events.end.reason


async def test_the_users_check_covers_the_run(omni):
    install(omni, ONLY)
    events = await omni.turn("/job go", check="false")
    assert events.end.status == "unfinished" and "`false` fails" in events.end.reason


async def test_independent_readers_overlap(omni, server):
    install(omni, *PAIR)
    both = threading.Barrier(2)

    def once_both_ask(seen):
        both.wait(PATIENCE)
        return "Seen."

    replies = [call("glob", pattern="*"), once_both_ask]
    play(server, left=replies, right=replies)
    assert outputs(await omni.turn("/job go")) == {"result": "### l\n\nSeen.\n\n### r\n\nSeen."}


async def test_two_writers_do_not_interleave(omni, server):
    install(omni, *PAIR)
    scripts = {name: [*(write(f"{name}{n}.txt") for n in (1, 2, 3)), "Over."] for name in ("left", "right")}
    play(server, scripts)
    events = await omni.turn("/job go", mode="auto")
    order = "".join(change.path[0] for one in events.of("files.changed") for change in one.changes)
    assert order in ("lllrrr", "rrrlll") and events.end.status == "done"


async def test_what_is_typed_meanwhile_goes_to_later_steps(omni, server):
    install(omni, *CHAIN)
    play(server, first=Reply("Over.", hold=(release := threading.Event())))
    async with omni.session() as chat:
        chat.submit("/job go")
        await until(server.holding.is_set)
        chat.submit("Use British spelling")
        release.set()
        await chat.until("session.idle")
    assert ["British" in seen.text for seen in server.chats] == [False, True, True]


async def test_an_interrupted_run_resumes_without_its_finished_steps(omni, server):
    install(omni, *CHAIN)
    play(server, second=[Reply("Half", hold=threading.Event()), "Whole."])
    async with omni.session() as chat:
        chat.submit("/job go")
        await until(server.holding.is_set)
        chat.send(Interrupt())
        assert (await chat.until("session.idle")).end.status == "interrupted"
        assert (await chat.say("/protocol resume")).end.status == "done"
        assert "no unfinished run" in (await chat.say("/protocol resume")).said
    assert titles(server) == ["first", "second", "second", "third"] and "Made by first." in server.chats[2].text


async def test_a_step_that_was_changed_in_the_file_is_done_again(omni, server):
    path = install(omni, *CHAIN)
    play(server, third=[Refusal(400), "Over."])
    assert "/protocol resume" in (await omni.turn("/job go")).end.reason
    omni.write(path, path.read_text().replace("How to second.", "Another way."))
    events = await omni.turn("/protocol resume", continue_last=True)
    assert titles(server) == ["first", "second", "third", "second", "third"] and events.end.status == "done"


async def test_undo_ends_a_run_that_could_be_resumed(omni, server):
    install(omni, *CHAIN)
    play(server, first=[write("a.txt"), "Over."], second=Refusal(400))
    async with omni.session(mode="auto") as chat:
        await chat.say("/job go")
        await chat.say("/undo")
        assert "no unfinished run" in (await chat.say("/protocol resume")).said
