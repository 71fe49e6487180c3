import json

import pytest

from omni.core.commands import Interrupt
from tests.subagents.shelf import write
from tests.support import Refusal, call, until

EVENTS = ["onSessionStart", "preModel", "preToolUse", "postToolUse", "onError", "onSessionEnd"]


async def test_every_event_is_given_as_json(omni, server):
    omni.configure(hooks=[{"event": event, "command": "(cat; echo) >> ../log"} for event in EVENTS])
    server.script(call("glob", pattern="*"), Refusal(400, "no luck"))
    await omni.turn()
    heard = [json.loads(line) for line in omni.read("../log").splitlines()]
    assert [one["event"] for one in heard] == [*EVENTS[:4], "preModel", *EVENTS[4:]]
    assert (heard[2]["tool"], heard[2]["arguments"]) == ("glob", {"pattern": "*"}) and "no luck" in heard[5]["message"]


@pytest.mark.parametrize(("event", "writes"), [("preToolUse", False), ("postToolUse", True)])
async def test_an_objection_reaches_the_model_for_matching_tools(omni, server, event, writes):
    omni.configure(hooks=[{"event": event, "match": {"tool": "write.*"}, "command": "echo Frozen >&2; exit 2"}])
    await omni.tools(call("glob", pattern="*"), write("a.txt"))
    assert ["Frozen" in seen.text for seen in server.chats[1:3]] == [False, True]
    assert (omni.project / "a.txt").exists() == writes


@pytest.mark.parametrize("event", EVENTS)
async def test_a_slow_hook_is_cut_short_and_then_permits_nothing(omni, server, event):
    omni.configure(hooks=[{"event": event, "command": "sleep 100", "timeoutMs": 30}])
    server.script(write("a.txt"), Refusal(400))
    await omni.turn(mode="auto")
    assert (omni.project / "a.txt").exists() != event.startswith("pre") and bool(server.chats) != (event == "preModel")


async def test_a_hook_ends_with_the_turn_that_is_cut_short(omni, lifeline):
    omni.configure(hooks=[{"event": "preModel", "command": f"{lifeline.HOLD}sleep 100", "timeoutMs": 100_000}])
    async with omni.session() as chat:
        chat.submit("go")
        await until(lifeline.is_alive)
        chat.send(Interrupt())
        assert (await chat.until("turn.end")).end.status == "interrupted"
        await until(lifeline.has_ended)


async def test_a_projects_hooks_need_trust(omni):
    omni.write(".omni/config.json", json.dumps({"hooks": [{"event": "onSessionStart", "command": "touch ran"}]}))
    for is_trusted in (False, True):
        await omni.turn(trust_project=is_trusted)
        assert (omni.project / "ran").exists() == is_trusted
