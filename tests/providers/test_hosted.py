import base64
import json
import random
from itertools import pairwise

import pytest

from omni.core.errors import ProviderError
from omni.core.messages import AssistantMessage, Image, Replay, ToolCall, ToolMessage, Usage, UserMessage
from omni.core.provider import Finish, Price, RawCall, Reasoning, Request, Sampling, Text
from omni.core.tool import ToolSpec
from tests.providers.services import SERVICES, error, sse
from tests.support import Call, Raw, Reply

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
LOOK = Reply("Looking.", [Call("read_file", {"path": "a"}), Call("glob", {"pattern": "*"})], "Let me ponder.")
TOOLS = [ToolSpec("look", "Looks.", {"$schema": "x", "anyOf": [{"properties": {"a": {"type": "string"}}}]})]
HI = [UserMessage("hi")]
each_service = pytest.mark.parametrize("name", SERVICES)


async def ask(provider, *arguments, **fields):
    return [chunk async for chunk in provider.stream(Request(*arguments, **fields))]


def holds_reasoning(name, body):
    text = json.dumps(body)
    return ("thoughtSignature" in text and "skip_thought" not in text) if name == "google" else "ponder" in text


@each_service
async def test_a_tool_loop_and_a_resume_carry_the_reasoning(omni, services, name):
    service = services[name]
    omni.write("a", "alpha")
    service.script(LOOK, Reply("It says alpha.", reasoning="Easy."))
    events = await omni.turn(model=name, think="high")
    assert (events.end.answer, events.end.usage) == ("It says alpha.", Usage(200, 40, 120))
    assert (await omni.turn("again", continue_last=True, think="high")).end.status == "done"
    assert [holds_reasoning(name, body) for body in service.served] == [False, True, True]
    assert not service.broken


async def test_the_model_may_change_between_any_two_services(omni, services):
    omni.write("a", "alpha")
    async with omni.session(model="ollama") as chat:
        omni.server.script(LOOK)
        await chat.say("go")
        for name in [*services, *reversed(services)]:
            services[name].script(LOOK)
            await chat.say(f"/model {name}")
            events = await chat.say(f"go on, {name}")
            assert (events.end.status, len(events.results), services[name].broken) == ("done", 2, [])


async def test_thinking_that_no_longer_fits_its_prefix_is_dropped_once(connect, services):
    service, provider = services["anthropic"], await connect("anthropic")
    service.script(Reply("One.", reasoning="Let me ponder."))
    replay = (await ask(provider, "old", HI))[-1].replay
    for _ in range(2):
        await ask(provider, "new", [*HI, AssistantMessage("One.", replay=replay), *HI])
    assert len(service.broken) == 1 and len(service.served) == 3


@each_service
@pytest.mark.parametrize("tools", [TOOLS, []], ids=["tools", "none"])
async def test_an_awkward_history_is_made_valid(connect, services, name, tools):
    provider, twin = await connect(name), ToolCall("call.0:x", "look", {})
    step = [
        AssistantMessage(" ", calls=(twin, twin)),
        ToolMessage(twin.id, "look", ""),
        ToolMessage(twin.id, "look", "b"),
    ]
    foreign, damaged = Replay("other:model", b'[["kept", {"type": "x"}]]'), Replay(provider.info.label, b"{")
    history = [*HI, *step, UserMessage("A note."), *step, AssistantMessage("", "Only thought."), *HI]
    history += [AssistantMessage("a", replay=foreign), *HI, AssistantMessage("b", replay=damaged), *HI]
    await ask(provider, "system", history, tools, Sampling(0, 1, 5, ("\nObservation:",)), brief=True)
    assert not services[name].broken


@each_service
async def test_an_image_from_a_tool_reaches_the_model(omni, services, name):
    omni.write("a.png", base64.b64decode(PIXEL))
    services[name].script(Reply(calls=[Call("read_file", {"path": "a.png"}), Call("glob", {"pattern": "*"})]))
    assert (await omni.turn(model=name)).end.status == "done"
    assert PIXEL in json.dumps(services[name].served[1]) and not services[name].broken


@each_service
async def test_a_refused_image_does_not_end_the_conversation(connect, services, name):
    provider = await connect(name)
    await ask(provider, "", [UserMessage("", (Image("image/png", b"damaged"),))])
    await ask(provider, "", [UserMessage("", (Image("image/png", base64.b64decode(PIXEL)),))])
    refused, good = map(json.dumps, services[name].served)
    assert "the server refused it" in refused and PIXEL in good


ADAPTIVE = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("model", "off", "high"),
    [
        ("anthropic:claude-haiku-4-5", None, {"type": "enabled", "budget_tokens": 16_384}),
        ("anthropic:claude-sonnet-5-5", None, ADAPTIVE),
        ("anthropic:claude-unheard-of-9", None, ADAPTIVE),
        ("anthropic:claude-sonnet-latest", None, ADAPTIVE),
        ("mimo", {"type": "disabled"}, {"type": "enabled"}),
        ("mimo-anthropic", {"type": "disabled"}, {"type": "enabled"}),
        ("openai:gpt-5.4", {"effort": "none"}, {"effort": "high", "summary": "auto"}),
        ("openai:o3", {"effort": "low"}, {"effort": "high", "summary": "auto"}),
        ("openai:gpt-4o", None, None),
        ("google:gemini-2.5-pro", {"thinkingBudget": 128}, {"includeThoughts": True, "thinkingBudget": 16_384}),
        ("google:gemini-3.1-pro-preview", {"thinkingLevel": "low"}, {"includeThoughts": True, "thinkingLevel": "high"}),
    ],
)
async def test_think_takes_the_form_that_the_model_accepts(connect, services, model, off, high):
    service, provider = services[model.partition(":")[0]], await connect(model, think="high")
    for brief in (True, False):
        await ask(provider, "", HI, sampling=Sampling(temperature=0, max_tokens=10), brief=brief)
    sent = [
        body.get("thinking") or body.get("reasoning") or body.get("generationConfig", {}).get("thinkingConfig")
        for body in service.served
    ]
    assert sent == [off, high] and not service.broken


async def test_an_account_without_summaries_keeps_its_effort(connect, services):
    message = "Your organization must be verified to generate reasoning summaries."
    services["openai"].script(error(400, message=message))
    await ask(await connect("openai", think="high"), "", HI)
    assert services["openai"].served[-1]["reasoning"] == {"effort": "high"}


async def test_claude_s_cache_is_marked_where_the_last_request_ended(connect, services):
    reply = AssistantMessage("ok")
    await ask(await connect("anthropic"), "system", [*HI, reply, *HI, reply, *HI])
    [body] = services["anthropic"].served
    marked = ["cache_control" in turn["content"][-1] for turn in body["messages"]]
    assert marked == [False, False, True, False, True] and "cache_control" in body["system"][0]


@each_service
async def test_passing_faults_are_retried_and_run_no_call(omni, services, quick_retries, name):
    cut, failed = Reply(calls=LOOK.calls, cut=True), Reply(calls=LOOK.calls, error="Overloaded")
    services[name].script(error(429, message="Slow down"), error(529, message="Busy"), failed, cut)
    events = await omni.turn(model=name)
    said = [repr(event) for event in events.of("model.retry")]
    wanted = ["limiting requests", "is overloaded", "is overloaded", "stopped short"]
    assert all(words in one for words, one in zip(wanted, said, strict=True))
    assert events.end.status == "done" and not events.results


@each_service
async def test_a_refusal_and_a_spent_quota_end_the_turn_with_their_reason(omni, services, name):
    service = services[name]
    service.script(Reply(calls=LOOK.calls, finish=service.refusal), error(402, message="Pay"))
    async with omni.session(model=name) as chat:
        for words in ("declined", "no quota"):
            events = await chat.say("go")
            assert events.end.status == "error" and words in events.end.reason
            assert not events.of("model.retry", "tool.result")


@each_service
async def test_check_tries_the_key(connect, services, monkeypatch, name):
    await (await connect(name)).check()
    for variable in ("MIMO", "ANTHROPIC", "OPENAI", "GEMINI"):
        monkeypatch.setenv(f"{variable}_API_KEY", "wrong")
    with pytest.raises(ProviderError, match="_API_KEY"):
        await (await connect(name)).check()


@pytest.mark.parametrize(("name", "finish"), [("google", "CONTINUATION"), ("mimo", "model_length")])
async def test_other_words_for_a_reply_that_ran_out_of_tokens(connect, services, name, finish):
    services[name].script(Reply("Half of", finish=finish))
    last = (await ask(await connect(name), "", HI))[-1]
    assert last == Finish(True, last.usage, last.replay)


async def test_an_older_gemini_gets_calls_without_ids(connect, services):
    step = [AssistantMessage("", calls=(ToolCall("a", "look", {}),)), ToolMessage("a", "look", "x")]
    await ask(await connect("google:gemini-2.5-flash-lite"), "", [*HI, *step], TOOLS)
    assert not services["google"].broken


async def test_google_s_own_ways_to_fail(connect, services):
    provider = await connect("google")
    bare = json.dumps({"error": {"code": 429, "message": "Slow down"}}, indent=1).encode()
    for answer, words in (
        (sse([{"promptFeedback": {"blockReason": "OTHER"}}]), "declined"),
        (Reply(finish="ESCALATION"), "declined"),
        (Reply(finish="PUP_LIMITED_DISABLED"), "declined"),
        (Reply(finish="MALFORMED_FUNCTION_CALL"), "no usable reply"),
        (Raw([b"data: {}\n\n", bare]), "limiting requests"),
    ):
        services["google"].script(answer)
        with pytest.raises(ProviderError, match=words):
            await ask(provider, "", HI)


async def test_the_table_is_for_a_provider_s_own_service_and_the_user_s_prices_win(omni, connect, services, server):
    own = (await connect("anthropic:claude-haiku-4-5")).info
    assert (own.window, own.images, own.price) == (200_000, True, Price(1, 5, 0.1, 1.25))
    other = (await connect("anthropic:claude-haiku-4-5", base_url=server.url)).info
    assert (other.window, other.images, other.price, other.endpoint) == (32_768, None, None, f"{server.url}/v1")
    assert (await connect("anthropic:claude-unheard-of-9")).info.price is None
    omni.configure(providers={"anthropic": {"prices": {"claude-haiku-4-5": {"input": 7, "output": 8}}}})
    assert (await connect("anthropic:claude-haiku-4-5")).info.price == Price(7, 8)


@each_service
async def test_any_reply_split_at_any_byte_is_read_whole(connect, services, name):
    service, provider, chance = services[name], await connect(name), random.Random(5)

    def words():
        return "".join(chance.choices('ab :"\\{\n\r\x85\u2028é😀', k=chance.randrange(12)))

    for _ in range(40):
        calls = [Call(f"tool{n}", {"text": words()}) for n in range(chance.randrange(3))]
        reply = Reply(words(), calls, words(), chance.choice(["stop", service.length]))
        data = b"".join(sse(service.events(reply, {"messages": []})).pieces)
        data = data.replace(b"\n", chance.choice([b"\n", b"\r\n"]))
        cuts = sorted(chance.sample(range(len(data)), chance.choice([0, 5, 60])))
        service.script(Raw([data[start:end] for start, end in pairwise([0, *cuts, None])]))
        *chunks, finish = await ask(provider, "", HI)
        text, thought = ("".join(c.text for c in chunks if isinstance(c, kind)) for kind in (Text, Reasoning))
        read = [Call(c.name, json.loads(c.arguments)) for c in chunks if isinstance(c, RawCall)]
        assert (text, thought, read) == (reply.text, reply.reasoning, calls)
        assert finish == Finish(reply.finish != "stop", Usage(100, 20, 60), finish.replay)
