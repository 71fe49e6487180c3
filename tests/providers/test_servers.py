import asyncio
import json
import threading
from contextlib import aclosing

import pytest

from omni.core.errors import ConfigError, ProviderError
from omni.core.messages import AssistantMessage, Image, ToolCall, ToolMessage, Usage, UserMessage
from omni.core.provider import Request
from omni.providers import served
from tests.support import Model, Raw, Refusal, Reply

HI = Request("", [UserMessage("hi")])
STEP = [UserMessage("hi"), AssistantMessage("", calls=(ToolCall("abcdefghi", "look", {}),))]


def page(value):
    return Raw([json.dumps(value).encode()], "application/json")


def listing(**fields):
    return page({"data": [{"id": "coder:7b", **fields}]})


async def ask(provider, request=HI):
    return [chunk async for chunk in provider.stream(request)]


@pytest.mark.parametrize(
    ("pages", "window"),
    [
        ({"/v1/models": listing(owned_by="vllm", max_model_len=4096)}, 4096),
        ({"/v1/models": listing(id="a.gguf", owned_by="llamacpp", meta={"n_ctx": 4096, "n_ctx_train": 9999})}, 4096),
        (
            {
                "/v1/models": listing(owned_by="llamacpp", meta={"n_ctx_train": 9999}),
                "/props": page({"default_generation_settings": {"n_ctx": 4096}}),
            },
            4096,
        ),
        ({"/v1/models": listing(owned_by="openai", max_input_tokens=4096)}, 4096),
        (
            {
                "/v1/models": listing(owned_by="openai"),
                "/v1/model/info": page(
                    {"data": [{"model_name": "coder:7b", "model_info": {"max_input_tokens": 4096}}]}
                ),
            },
            4096,
        ),
        ({"/v1/models": listing(id="another", max_model_len=4096)}, 32_768),
        ({"/v1/models": listing(max_model_len=0, meta=[], context_length="big")}, 32_768),
        ({"/v1/models": Raw([b"<html>"])}, 32_768),
        ({"/v1/models": page([1])}, 32_768),
        ({"/v1/models": Refusal(500)}, 32_768),
    ],
)
async def test_the_window_comes_from_the_server_where_it_tells(connect, server, pages, window):
    server.overrides |= pages
    assert (await connect(**server.openai_options)).info.window == window


async def test_a_server_that_tells_nothing_is_asked_once_and_not_waited_for(connect, server, monkeypatch):
    await connect(**server.openai_options)
    assert [seen.path for seen in server.requests] == ["/v1/models"]
    monkeypatch.setattr(served, "OPTIONAL_SECONDS", 0.01)
    server.overrides["/v1/models"] = Reply(hold=threading.Event())
    assert (await connect(**server.openai_options)).info.window == 32_768


async def test_context_can_lower_the_server_s_window_but_not_raise_it(connect, server):
    server.overrides["/v1/models"] = listing(max_model_len=8192)
    assert [(await connect(context=n, **server.openai_options)).info.window for n in (4096, 99_999)] == [4096, 8192]


@pytest.mark.parametrize(("owner", "sent"), [("vllm", {"enable_thinking": False}), ("someone", None)])
async def test_a_brief_request_switches_thinking_off_only_where_that_is_safe(connect, server, owner, sent):
    server.overrides["/v1/models"] = listing(owned_by=owner)
    await ask(await connect(**server.openai_options), Request("", HI.messages, brief=True))
    assert server.chats[0].body.get("chat_template_kwargs") == sent and "reasoning_effort" not in server.chats[0].body


async def test_extra_headers_are_filled_in_and_replace_ours(omni, server, wire, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    own = {"headers": {"authorization": "Team ${TEAM_TOKEN}", "X-Group": "${GROUP:-all}"}}
    omni.configure(model="ollama", providers={"openai": own, "ollama": own})
    with pytest.raises(ConfigError, match="TEAM_TOKEN"):
        await omni.turn(**wire)
    omni.write(omni.home / ".env", "TEAM_TOKEN=t0ken\n")
    await omni.turn(**wire)
    assert {(seen.headers["authorization"], seen.headers["x-group"]) for seen in server.requests} == {
        ("Team t0ken", "all")
    }


async def test_requests_to_one_endpoint_wait_their_turn(omni, connect, server):
    omni.configure(providers={"openai": {"maxConcurrentRequests": 1}})
    first, second = await connect(**server.openai_options), await connect(**server.openai_options)
    server.script(Reply("Slow.", hold=threading.Event()))
    async with aclosing(first.stream(HI)) as chunks:
        await anext(chunks)
        waiting = asyncio.create_task(ask(second))
        await asyncio.wait([waiting], timeout=0.05)
        assert len(server.chats) == 1
    assert await waiting


async def test_a_server_that_refuses_a_note_after_results_is_humoured_from_then_on(connect, server):
    def strict(seen):
        roles = " ".join(message["role"] for message in seen.messages)
        return Refusal(400, "Unexpected role 'user' after role 'tool'") if "tool user" in roles else "Done."

    server.fallback, provider = strict, await connect(**server.openai_options)
    for _ in range(2):
        await ask(provider, Request("", [*STEP, ToolMessage("abcdefghi", "look", "x"), UserMessage("A note.")]))
    assert len(server.chats) == 3 and server.chats[-1].messages[-1]["content"] == "A note."


async def test_a_guess_that_does_not_help_is_forgotten(connect, server):
    provider = await connect(think="high", **server.openai_options)
    server.script(*[Refusal(400, "Something about reasoning")] * 2)
    with pytest.raises(ProviderError, match="Something"):
        await ask(provider)
    await ask(provider)
    assert [seen.body.get("reasoning_effort") for seen in server.chats] == ["high", None, "high"]


async def test_ollama_s_cached_tokens_are_counted(connect, server):
    server.script(page({"done": True, "prompt_eval_count": 100, "prompt_eval_cached_count": 60, "eval_count": 20}))
    assert (await ask(await connect("ollama")))[-1].usage == Usage(100, 20, 60)


async def test_a_cloud_model_under_a_plain_name_is_used_only_by_name(connect, server):
    server.overrides["/api/show"] = page({"remote_host": "https://cloud.test"})
    with pytest.raises(ConfigError, match="no chat model"):
        await connect("ollama")
    assert (await connect("ollama:coder:7b")).info.name == "coder:7b"


@pytest.mark.parametrize("sees", [True, False])
async def test_ollama_gets_images_only_for_a_model_that_takes_them(connect, server, sees):
    server.models = [Model("coder:7b", ("completion", "tools", *["vision"] * sees))]
    result = ToolMessage("abcdefghi", "look", "x", (Image("image/png", b"abc"),))
    await ask(await connect("ollama"), Request("", [*STEP, result]))
    last = server.chats[0].messages[-1]
    assert (last["role"], last.get("images")) == (("user", ["YWJj"]) if sees else ("tool", None))
    assert ("takes no images" in last["content"]) is not sees
