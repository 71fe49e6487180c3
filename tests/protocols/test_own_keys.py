"""The `x-` keys. `x-max-loops` is with the loops, and `x-defaults` with the inputs."""

import pytest

from tests.protocols.writing import CHAIN, asked, choice, install, option, outputs, play, states, step, titles
from tests.subagents.shelf import agent, models, offered, write
from tests.support import Model, call

VERDICT = [{"group": "verdict", "one_of": ["yes", "no"]}]


@pytest.fixture(autouse=True)
def _model(server):
    play(server)


def only(omni, **keys):
    install(omni, step("only", "task", "result", **keys))


def judge(omni, *options, **keys):
    outcomes = choice("verdict", *(options or (option("a", "yes"), option("b", "no"))))
    install(omni, step("judge", "task", outcomes=outcomes, **keys), outputs=VERDICT)


async def test_a_step_can_have_an_agent_a_model_or_only_readers(omni, server):
    server.models.append(Model("small:1b"))
    agent(omni, "tools: [grep, bash]")
    keys = {"x-agent": "helper"}, {"x-model": "ollama:small:1b"}, {"x-read-only": True}
    install(omni, *(one | own for one, own in zip(CHAIN, keys, strict=True)))
    await omni.turn("/job go", mode="auto", model="ollama:coder:7b")
    assert models(server) == ["coder:7b", "small:1b", "coder:7b"]
    assert ["helper persona" in seen.text for seen in server.chats] == [True, False, False]
    assert offered(server.chats[0]) == {"grep", "bash"} and offered(server.chats[2]) == {"read_file", "glob", "grep"}


async def test_an_unknown_agent_stops_the_run_before_it_starts(omni, server):
    install(omni, *CHAIN[:2], CHAIN[2] | {"x-agent": "nobody"})
    end = (await omni.turn("/job go")).end
    assert end.status == "error" and "`nobody`" in end.reason and not server.chats


@pytest.mark.parametrize(("reply", "output"), [("ripe\nOUTCOME: b", "yes"), ("green\nOUTCOME: a", "no")])
async def test_a_command_picks_the_branch_and_not_the_models_word(omni, server, reply, output):
    judge(omni, x_command="grep -q ripe")
    play(server, judge=reply)
    assert list(outputs(await omni.turn("/job go", mode="auto"))) == [output]


async def test_with_no_model_a_command_reads_the_products_and_never_runs_them(omni, server):
    only(omni, x_model="none", x_command="tr a-z A-Z")
    events = await omni.turn("/job $(touch made)", mode="auto")
    assert "$(TOUCH MADE)" in outputs(events)["result"] and not server.chats and not list(omni.project.iterdir())


async def test_with_no_outcomes_a_command_must_pass(omni):
    only(omni, x_model="none", x_command="echo mouldy; false")
    events = await omni.turn("/job go", mode="auto")
    assert events.end.status == "unfinished" and "mouldy" in events.end.reason and states(events) == {"only": "failed"}


@pytest.mark.parametrize(
    ("mode", "answers", "runs"),
    [("plan", [], False), ("build", [], False), ("build", ["n"], False), ("build", ["y"], True)],
)
async def test_a_command_needs_approval_and_a_refusal_is_no_outcome(omni, mode, answers, runs):
    judge(omni, x_model="none", x_command="touch made")
    events = await omni.turn("/job go", answers, mode=mode)
    assert (omni.project / "made").exists() == runs and list(outputs(events)) == ["yes"] * runs
    assert (events.end.status == "done") == runs


@pytest.mark.parametrize(("check", "output"), [("true", "yes"), ("false", "no"), (None, "no")])
async def test_the_check_takes_the_option_that_names_its_result(omni, check, output):
    options = option("b", "no", x_if=["fails", "absent"]), option("a", "yes", x_if="passes")
    judge(omni, *options, x_model="none", x_check=True)
    assert list(outputs(await omni.turn("/job go", check=check))) == [output]


async def test_a_weakened_test_does_not_get_a_step_past_the_check(omni, server):
    omni.write("test_a.py", "def test_a():\n    assert add(1, 2) == 3\n")
    judge(omni, x_check=True)
    play(server, judge=[call("edit", path="test_a.py", old_text="assert add(1, 2) == 3", new_text="pass"), "Green."])
    events = await omni.turn("/job go", mode="auto", check="grep -q pass test_a.py")
    assert list(outputs(events)) == ["no"] and "== 3" in omni.read("test_a.py")


async def test_a_step_that_fails_the_run_still_leaves_its_outputs(omni):
    only(omni, x_model="none", x_fails="It is not so.")
    events = await omni.turn("/job go")
    assert (events.end.status, events.end.reason) == ("unfinished", "It is not so.")
    assert outputs(events) == {"result": "go"}


async def test_an_invariant_is_checked_after_a_step_that_changes_a_file(omni, server):
    install(omni, *CHAIN, invariants=[{"id": "tidy", "rule": "Be tidy.", "x-command": "test ! -e litter"}])
    play(server, second=[write("litter"), "Over."])
    events = await omni.turn("/job go", mode="auto")
    assert states(events) == {"first": "complete", "second": "failed", "third": "pending"}
    assert "`tidy` does not hold" in events.end.reason


async def test_an_invariant_is_checked_at_the_end(omni, server):
    install(omni, *CHAIN, invariants=[{"id": "tidy", "rule": "Be tidy.", "x-command": "false"}])
    events = await omni.turn("/job go", mode="auto")
    assert len(server.chats) == 3 and "`tidy` does not hold" in events.end.reason and not outputs(events)


async def test_a_command_must_accept_an_input_and_an_output(omni, server):
    commands = {"task": "grep -q plum", "result": "grep -q jam"}
    install(omni, step("only", "task", "result"), contract={"x-commands": commands})
    play(server, only=["Soup.", "Plum jam."])
    async with omni.session(mode="auto") as chat:
        assert "input `task` is not valid" in (await chat.say("/job pear")).end.reason and not server.chats
        assert "output `result` is not valid" in (await chat.say("/job plum")).end.reason
        assert outputs(await chat.say("/job plum")) == {"result": "Plum jam."}


async def test_only_the_guided_strategy_skips_a_step(omni, server):
    install(omni, CHAIN[0], CHAIN[1] | {"x-guided": "skip"}, CHAIN[2])
    events = await omni.turn("/job go", strategy="guided")
    assert events.end.status == "done" and len(server.chats) == 2 and not any(map(offered, server.chats))
    assert "too small" in server.chats[1].text
    await omni.turn("/job go", strategy="full")
    assert titles(server)[2:] == ["first", "second", "third"] and offered(asked(server, "second")[0])


@pytest.mark.parametrize(
    ("keys", "changes"),
    [
        ({"title": "Fix it"}, True),
        ({"title": "Ponder"}, False),
        ({"title": "Fix it", "x_guided": "answer"}, False),
        ({"title": "Ponder", "x_guided": "change"}, True),
    ],
)
async def test_a_guided_step_changes_code_by_its_key_or_else_its_title(omni, server, keys, changes):
    omni.configure(policy={"slipSeconds": 0})
    omni.write("calc.py", "def add(a, b):\n    return a - b\n")
    only(omni, **keys)
    server.fallback = "```\ndef add(a, b):\n    return a + b\n```"
    events = await omni.turn("/job Fix add in calc.py", strategy="guided", mode="auto")
    assert ("a + b" in omni.read("calc.py")) == changes and events.end.status == "done"
