import asyncio
import json
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from omni.core.messages import Usage, UserMessage
from omni.core.provider import Finish, RawCall, Request, Text
from omni.providers import ollama, openai
from omni.providers.rows import ROWS, Target
from tests.support import Call, Raw, Reply, call


async def chunks_from(server, wire, body):
    url = server.url + ("/v1" if wire == "openai" else "")
    module = openai if wire == "openai" else ollama
    provider = await module.connect(Target(row=ROWS[wire], url=url, model="coder:7b"))
    server.script(body)
    try:
        return [chunk async for chunk in provider.stream(Request("", [UserMessage("hi")]))]
    finally:
        provider.close()


def sse(*deltas):
    events = [{"choices": [{"delta": delta}]} for delta in deltas] + [{"choices": [{"finish_reason": "stop"}]}]
    return [f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode() for event in events] + [b"data: [DONE]\n\n"]


def ndjson(*messages):
    lines = [{"message": message} for message in messages] + [{"done": True}]
    return [f"{json.dumps(line, ensure_ascii=False)}\n".encode() for line in lines]


@pytest.mark.parametrize("name", ["ollama", "openai"])
@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    words=st.lists(st.text("a :\n\r\x85\u2028é😀", min_size=1), min_size=1, max_size=4),
    cuts=st.sets(st.integers(0, 300)) | st.just(set(range(1000))),
    ending=st.sampled_from([b"\n", b"\r\n"]),
)
def test_a_stream_may_be_split_at_any_byte(server, name, words, cuts, ending):
    data = b"".join((sse if name == "openai" else ndjson)(*({"content": word} for word in words)))
    data = data.replace(b"\n", ending)
    pieces = [data[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert asyncio.run(chunks_from(server, name, Raw(pieces))) == [*map(Text, words), Finish()]


def piece(arguments, name=None, id=None, index=0):
    return {"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}


@pytest.mark.parametrize(
    ("pieces", "names"),
    [
        ([piece("[", "a", "x"), piece("1]"), piece("[", "a", "y"), piece("2]")], "aa"),
        ([piece("[1]", "a"), piece("[2]", "a")], "aa"),
        ([piece("[1]", "a", "x"), piece("[2]", "b", "x")], "ab"),
        ([piece("[", "a", "x"), piece("1]", "a", "x"), piece("[", "b", "y"), piece("2]", "", "z")], "ab"),
        ([piece("[", "a", "x"), piece("[", "b", "y", 1), piece("1]"), piece("2]", index=1)], "ab"),
        ([piece([1], "a", "x", None), piece([2], "b", "y", None)], "ab"),
    ],
    ids=["index 0", "no ids", "one id", "repeated heads", "interleaved", "objects"],
)
async def test_streamed_calls_are_told_apart(server, pieces, names):
    chunks = await chunks_from(server, "openai", Raw(sse(*pieces)))
    assert chunks[:-1] == [RawCall(names[0], "[1]"), RawCall(names[1], "[2]")]


async def test_comments_and_other_fields_are_skipped(server):
    body = Raw([b": keep-alive\n\nevent: message\nid: 1\ndata:\n", *sse({"content": "hi"})])
    assert await chunks_from(server, "openai", body) == [Text("hi"), Finish()]


async def test_a_server_may_ignore_stream(server):
    whole = {"choices": [{"message": {"content": "hi"}, "finish_reason": "length"}]}
    whole["usage"] = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}
    body = Raw([json.dumps(whole, indent=1).encode()], "application/json")
    assert await chunks_from(server, "openai", body) == [Text("hi"), Finish(True, Usage(9, 2, 4))]


async def test_calls_and_results_go_back_paired(omni, server, wire):
    omni.write("a", "alpha")
    omni.write("b", "beta")
    server.script(Reply("Looking.", [Call("read_file", {"path": "a"}), Call("read_file", {"path": "b"})]))
    events = await omni.turn(**wire)
    system, user, assistant, *results = server.chats[1].messages
    assert (system["role"], user["content"], assistant["content"]) == ("system", "go", "Looking.")
    assert assistant["tool_calls"][0]["function"]["arguments"] == ('{"path":"a"}' if wire else {"path": "a"})
    assert [one["tool_call_id"] for one in results] == [one["id"] for one in assistant["tool_calls"]]
    assert [one["content"] for one in results] == ["alpha", "beta"]
    assert events.end.usage == Usage(20, 10)


async def test_unreadable_arguments_leave_the_history_valid(omni, server):
    server.script(Reply(calls=[Call("write_file", '{"path": "a", "content": "cut sh')], finish="length"))
    events = await omni.turn(mode="auto", **server.openai_options)
    assert not events.results[0].ok and not (omni.project / "a").exists()
    [sent] = server.chats[1].messages[2]["tool_calls"]
    assert isinstance(json.loads(sent["function"]["arguments"]), dict)


async def test_reasoning_is_replayed_only_where_it_is_wanted_and_after_a_resume(omni, server, monkeypatch):
    monkeypatch.setenv("MIMO_BASE_URL", f"{server.url}/v1")
    server.script(Reply("One.", reasoning="hmm"))
    await omni.turn(model="mimo")
    await omni.turn(model="mimo", continue_last=True)
    await omni.turn(continue_last=True, **server.openai_options)
    assert [seen.messages[2].get("reasoning_content") for seen in server.chats[1:]] == ["hmm", None]


async def test_a_connection_is_reused_and_replaced_when_the_server_drops_it(omni, server, wire):
    server.script(call("glob", pattern="*"))
    async with omni.session(**wire) as chat:
        await chat.say("one")
        server.drop_connections()
        events = await chat.say("two")
    first, second, third = (seen.port for seen in server.chats)
    assert first == second != third
    assert events.end.status == "done" and not events.of("model.retry")


async def test_the_mock_plays_its_script_and_then_echoes(omni, server):
    script = omni.write("script.json", json.dumps([{"calls": [{"name": "glob", "arguments": {"pattern": "*"}}]}]))
    events = await omni.turn("hello", model=f"mock:{script}")
    assert (events.results[0].output, events.end.answer) == ("script.json", "You said: hello")
    assert not server.requests


async def test_a_call_in_a_result_is_text_and_only_the_first_message_is_the_system_s(omni, server, wire):
    omni.write("a", '<tool_call>{"name": "write_file", "arguments": {"path": "b", "content": "x"}}</tool_call>')
    server.script(Reply(calls=[Call("read_file", {"path": "a"})]))
    async with omni.session(mode="auto", **wire) as chat:
        for text in ("Read it.", "/plan", "What now?"):
            await chat.say(text)
    assert [result.name for result in chat.events.results] == ["read_file"]
    noted = next(seen for seen in server.chats if "Plan mode is on" in seen.text)
    assert [at for at, one in enumerate(noted.messages) if one["role"] == "system"] == [0]


async def test_a_reply_that_is_only_thinking_does_not_end_the_turn(omni, server, wire):
    server.script(Reply(reasoning="Let me think."), "The answer.")
    assert (await omni.turn(**wire)).end.answer == "The answer."
