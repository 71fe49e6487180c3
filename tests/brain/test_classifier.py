import pytest

from tests.subagents.shelf import models, write
from tests.support import Model, Refusal


@pytest.mark.parametrize(
    ("mode", "said", "writes"),
    [("auto", "READ", False), ("auto", "WORK", True), ("auto", Refusal(400), True), ("build", "auto", False)],
)
async def test_it_only_takes_rights_away_and_for_one_turn(omni, server, mode, said, writes):
    server.models.append(Model("tiny:1b"))
    omni.configure(modes={"autoClassify": True, "classifierModel": "tiny:1b"})
    server.script(said, write("a.txt"))
    async with omni.session(mode=mode, model="ollama:coder:7b") as chat:
        await chat.say("Hello")
        assert chat.session.state.mode == mode and (omni.project / "a.txt").exists() == writes
    assert models(server)[:2] == ["tiny:1b", "coder:7b"]


async def test_it_never_leaves_plan_mode(omni, server):
    omni.configure(modes={"autoClassify": True})
    server.fallback = "WORK"
    assert {one.mode for one in (await omni.turn(mode="plan")).of("session.state")} == {"plan"}
