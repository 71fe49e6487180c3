import json

import pytest

from omni.core.errors import ConfigError
from omni.strategies.probe import MAX_TOKENS
from tests.support import Call, Model, ModelServer, Raw, Refusal, Reply, call

READ = call("read_file", path="app.cfg")
EDIT = call("edit", path="app.cfg", old_text="wait_seconds = 17", new_text="wait_seconds = 45")
GUESS = call("edit", path="app.cfg", old_text="timeout = 30", new_text="timeout = 45")
PASSES = ("pong", READ, EDIT)
PROSE = "Open the file in an editor."
NO_TOOLS = Refusal(400, "coder:70b does not support tools")


@pytest.fixture(autouse=True)
def _a_large_model(server):
    server.models = [Model("coder:70b")]


def as_text(reply):
    return f"Action: {reply.calls[0].name}\nAction Input: {json.dumps(reply.calls[0].arguments)}"


def strategy(events):
    return events.of("session.state")[-1].strategy


@pytest.mark.parametrize(
    ("model", "replies", "picked", "why"),
    [
        ("coder:70b", PASSES, "full", "passed every part"),
        ("unsized", PASSES, "full", "passed every part"),
        ("coder:7b", PASSES, "lean", "under 20B"),
        ("coder:1.5b", PASSES, "guided", "under 4B"),
        ("coder:70b", ("ping", READ, EDIT), "lean", "loosely"),
        ("coder:70b", ("Certainly! " * 20, READ, EDIT), "lean", "loosely"),
        ("coder:70b", ("pong", READ, GUESS), "guided", "did not rest on"),
        ("coder:70b", ("pong", GUESS), "guided", "did not rest on"),
        ("coder:70b", ("pong", PROSE, as_text(READ), as_text(EDIT)), "text", "only as text"),
        ("coder:70b", ("pong", NO_TOOLS, as_text(READ), as_text(EDIT)), "text", "only as text"),
        ("coder:70b", ("pong", PROSE, PROSE), "guided", "no valid tool call"),
        ("coder:1.5b", ("pong", PROSE), "guided", "no valid tool call"),
        ("coder:70b", (Reply(reasoning="Hmm.", finish="length"),), "lean", "reasons for too long"),
    ],
)
async def test_each_outcome_picks_a_strategy_and_explains_it(omni, server, model, replies, picked, why):
    server.models = [Model(model)]
    server.script(*replies)
    events = await omni.turn("/probe")
    assert strategy(events) == picked and why in events.said and len(server.chats) == len(replies)
    assert (await omni.turn("/profile")).of("command.output") == events.of("command.output")


async def test_first_contact_shows_progress_runs_no_call_and_stays_out_of_the_conversation(omni, server, wire):
    omni.write("app.cfg", "wait_seconds = 17\n")
    server.script(*PASSES, "Hello.")
    events = await omni.turn("hi", probe=True, mode="auto", **wire)
    assert "First contact" in events.said and events.end.answer == "Hello."
    assert len([event for event in events.of("waiting") if event.what.startswith("Probing")]) == 3
    assert omni.read("app.cfg") == "wait_seconds = 17\n" and "app.cfg" not in server.chats[3].text
    await omni.turn(probe=True, **wire)
    assert len(server.chats) == 5


async def test_a_request_that_would_pass_the_token_limit_is_not_made(omni, server):
    server.fallback = Reply(calls=READ.calls, usage=(1100, 30))
    server.script("pong")
    events = await omni.turn("/probe")
    assert sum(event.usage.input + event.usage.output for event in events.of("model.usage")) <= MAX_TOKENS
    assert all(seen.body["options"]["num_predict"] <= 250 for seen in server.chats) and "1,145 tokens" in events.said


@pytest.mark.parametrize("other", ["endpoint", "model", "digest"])
async def test_a_profile_is_for_one_endpoint_model_and_digest(omni, server, monkeypatch, request, other):
    def serve(server, name="coder:70b", digest="one"):
        server.models = [Model(name)]
        listing = json.dumps({"models": [{"name": name, "digest": digest}]}).encode()
        server.overrides["/api/tags"] = Raw([listing], "application/json")
        server.script(*PASSES)

    serve(server)
    await omni.turn("/probe")
    if other == "endpoint":
        server = ModelServer()
        request.addfinalizer(server.close)
        monkeypatch.setenv("OLLAMA_HOST", server.url)
    serve(server, **{"model": {"name": "other:70b"}, "digest": {"digest": "two"}}.get(other, {}))
    assert "First contact" in (await omni.turn(probe=True)).said


@pytest.mark.parametrize("fault", [Refusal(503), Reply("Let me", cut=True)], ids=["refused", "cut"])
async def test_an_outage_is_not_cached(omni, server, quick_retries, fault):
    server.script("pong")
    server.fallback = fault
    assert (await omni.turn(probe=True)).end.status == "error"
    server.script(*PASSES, "Hello.")
    events = await omni.turn(probe=True)
    assert "First contact" in events.said and strategy(events) == "full"


@pytest.mark.parametrize(
    ("model", "options"),
    [("gpt-4o", {}), ("anthropic/claude-sonnet-4", {}), ("coder:1b", {"strategy": "full"})],
)
async def test_a_frontier_model_or_a_chosen_strategy_is_not_probed(omni, server, model, options):
    server.models = [Model(model)]
    events = await omni.turn(probe=True, **server.openai_options, **options)
    assert strategy(events) == "full" and len(server.chats) == 1


async def test_a_small_model_with_a_famous_name_is_probed(omni, server):
    server.models = [Model("claude-distill:7b")]
    server.script(*PASSES)
    assert strategy(await omni.turn(probe=True)) == "lean"


async def test_probing_a_frontier_model_reports_the_strategy_that_it_will_get(omni, server):
    server.models = [Model("gpt-4o")]
    server.script("ping", READ, EDIT)
    assert strategy(await omni.turn("/probe")) == strategy(await omni.turn("/profile")) == "full"


def test_omni_probe_explains_the_profile_or_fails_with_the_server(omni, server):
    server.script(*PASSES, Refusal(401))
    run = omni.run("probe")
    assert run.code == 0 and all(text in run.out for text in ("coder:70b", "Calls tools", "full: all the tools"))
    assert omni.run("probe").code == 1


async def test_a_step_down_is_one_a_turn_and_is_remembered_until_the_next_probe(omni, server):
    server.script(*PASSES, *[Reply(calls=[Call("glob", {"pattern": "*"})])] * 6)
    events = await omni.turn(probe=True)
    assert (strategy(events), events.end.status) == ("lean", "unfinished")
    assert len(server.chats[-1].body["tools"]) < len(server.chats[3].body["tools"])
    later = await omni.turn("/profile")
    assert strategy(later) == "lean" and "stepped down" in later.said
    server.script(*PASSES)
    assert strategy(await omni.turn("/probe")) == "full"


async def test_a_server_that_rejects_tools_gets_text_in_the_same_turn_and_after(omni, server, wire):
    server.script(*PASSES, NO_TOOLS, "Final Answer: Hello.")
    events = await omni.turn(probe=True, **wire)
    assert (events.end.answer, strategy(events)) == ("Hello.", "text") and not server.chats[-1].body.get("tools")
    assert strategy(await omni.turn("/profile", **wire)) == "text"


async def test_a_chosen_strategy_is_kept_though_the_server_rejects_tools(omni, server):
    server.script(NO_TOOLS)
    end = (await omni.turn(strategy="lean")).end
    assert end.status == "error" and "cannot call tools" in end.reason


async def test_without_the_react_fallback_text_is_never_tried_or_picked(omni, server):
    server.models = [Model("coder:70b", capabilities=("completion",))]
    assert strategy(await omni.turn("/profile")) == "text"
    omni.configure(enableReActFallback=False)
    assert strategy(await omni.turn("/profile")) == "guided"
    server.script("pong")
    assert strategy(await omni.turn("/probe")) == "guided" and len(server.chats) == 1
    with pytest.raises(ConfigError, match="enableReActFallback"):
        await omni.turn(strategy="text")
