import threading
from itertools import pairwise

import pytest

from omni.core.commands import Interrupt
from tests.support import Call, Reply, call, until


def reads(omni, number):
    return [call("read_file", path=omni.write(f"f{n}", f"text {n}").name) for n in range(number)]


async def test_text_and_reasoning_arrive_before_the_reply_ends(omni, server, wire):
    release = threading.Event()
    server.script(Reply("Hello", reasoning="Hmm.", hold=release))
    async with omni.session(**wire) as chat:
        chat.submit("go")
        assert (await chat.until("model.delta")).of("model.reasoning")
        release.set()
        await chat.until("turn.end")
    assert "".join(event.text for event in chat.events.of("model.delta")) == "Hello"
    assert "".join(event.text for event in chat.events.of("model.reasoning")) == "Hmm."


async def test_reads_run_together_and_a_write_waits_its_turn(omni, server):
    omni.write("a", "one")
    calls = [Call("grep", {"pattern": "one"}), Call("glob", {"pattern": "*"})]
    calls += [Call("edit", {"path": "a", "old_text": old, "new_text": new}) for old, new in pairwise(["one", "2", "3"])]
    server.script(Reply(calls=[*calls, Call("read_file", {"path": "a"})]))
    events = await omni.turn(mode="auto")
    order = ["(" if event in events.of("tool.start") else ")" for event in events.of("tool.start", "tool.result")]
    assert "".join(order) == "(())()()()"
    sent = [message["content"] for message in server.chats[1].messages if message["role"] == "tool"]
    assert (sent[0], sent[1], sent[4]) == ("a:1:one", "a", "3")


async def test_an_invalid_call_gets_a_result_and_never_starts(omni, server):
    server.script(Reply(calls=[Call("teleport", {}), Call("read_file", {})]))
    events = await omni.turn()
    assert [result.ok for result in events.results] == [False, False] and not events.of("tool.start")


async def test_an_interrupt_hangs_up_on_the_model(omni, server, wire):
    server.script(Reply("Thinking", [Call("glob", {"pattern": "*"})], hold=threading.Event()))
    async with omni.session(**wire) as chat:
        chat.submit("go")
        await until(server.holding.is_set)
        chat.send(Interrupt())
        events = await chat.until("session.idle")
        await until(server.hung_up.is_set)
        assert events.end.status == "interrupted" and not events.results
        assert (await chat.say("again")).end.status == "done"


async def test_an_interrupt_kills_the_command_and_answers_every_call(omni, server, lifeline):
    command = Call("bash", {"command": lifeline.HOLD + "sleep 300 & sleep 300"})
    server.script(Reply(calls=[command, Call("write_file", {"path": "late", "content": "x"})]))
    async with omni.session(mode="auto") as chat:
        chat.submit("go")
        await until(lifeline.is_alive)
        chat.send(Interrupt())
        events = await chat.until("session.idle")
        await until(lifeline.has_ended)
    assert [result.id for result in events.results] == [one.id for one in events.of("model.reply")[0].calls]
    assert events.end.status == "interrupted" and not (omni.project / "late").exists()


@pytest.mark.parametrize("answers", ["", "n"], ids=["unattended", "refused"])
async def test_the_step_budget_stops_a_turn(omni, server, answers):
    server.script(*reads(omni, 5))
    end = (await omni.turn(answers=answers, max_steps=2)).end
    assert (end.status, len(server.chats)) == ("unfinished", 2) and "--max-steps" in end.reason


async def test_a_person_may_grant_more_steps(omni, server):
    omni.configure(maxIterations=2)
    server.script(*reads(omni, 5))
    end = (await omni.turn(answers="yy")).end
    assert (end.status, end.steps) == ("done", 6)


async def test_the_default_budget_is_generous(omni, server):
    server.script(*reads(omni, 60))
    assert (await omni.turn()).end.status == "done"


async def test_a_prompt_sent_during_a_turn_joins_it(omni, server):
    release = threading.Event()
    server.script(Reply("First.", hold=release), "Second.")
    async with omni.session() as chat:
        chat.submit("go")
        await until(server.holding.is_set)
        chat.submit("and also this")
        release.set()
        events = await chat.until("session.idle")
    assert [end.answer for end in events.of("turn.end")] == ["Second."]
    assert server.chats[1].messages[-1]["content"] == "and also this"


async def test_the_prompt_only_grows(omni, server, wire):
    server.script(*reads(omni, 2))
    async with omni.session(**wire) as chat:
        await chat.say("one")
        await chat.say("two")
    await omni.turn("three", continue_last=True, **wire)
    assert len(server.chats) == 5
    for earlier, later in pairwise(server.chats):
        assert later.messages[: len(earlier.messages)] == earlier.messages
        assert later.body["tools"] == earlier.body["tools"]
        assert [message["role"] for message in later.messages].count("system") == 1
