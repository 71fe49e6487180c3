import pytest

from tests.subagents.shelf import models
from tests.support import Model, call


@pytest.fixture(autouse=True)
def _stuck(server):
    server.models.append(Model("big:70b"))
    server.fallback = lambda seen: "Solved." if seen.body["model"] == "big:70b" else call("glob", pattern="*")


async def test_a_stronger_model_takes_over_a_stuck_turn_and_only_that_one(omni, server):
    omni.configure(agents={"strongerModel": "big:70b"})
    async with omni.session(model="ollama:coder:7b") as chat:
        events = await chat.say("go")
        assert (events.end.status, events.end.answer) == ("done", "Solved.") and "big:70b" in events.said
        assert [one.rung for one in events.of("intervention")] == ["nudge", "redirect", "step_down", "escalate"]
        server.script("Hello.")
        await chat.say("Hello")
    assert models(server)[-2:] == ["big:70b", "coder:7b"]


@pytest.mark.parametrize("agents", [{}, {"strongerModel": "missing:1b"}])
async def test_without_one_the_turn_stops(omni, server, agents):
    omni.configure(agents=agents)
    assert (await omni.turn(model="ollama:coder:7b")).end.status == "unfinished" and set(models(server)) == {"coder:7b"}


async def test_guided_giving_up_escalates(omni, server):
    omni.configure(agents={"strongerModel": "big:70b"}, policy={"attempts": 1, "slipSeconds": 0})
    omni.write("taxi.py", "def fare(km):\n    return 1\n")
    edit = call("edit", path="taxi.py", old_text="return 1", new_text="return 3")
    strong = iter([edit, "Solved."])
    server.fallback = lambda seen: next(strong) if seen.body["model"] == "big:70b" else "No idea."
    options = {"model": "ollama:coder:7b", "strategy": "guided", "mode": "auto", "check": "grep -q 3 taxi.py"}
    async with omni.session(**options) as chat:
        assert (await chat.say("Change `fare` to be three.")).end.status == "done" and "3" in omni.read("taxi.py")
        assert (chat.session.state.model, chat.session.state.strategy) == ("ollama:coder:7b", "guided")
