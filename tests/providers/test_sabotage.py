"""Whatever a server sends, a turn ends in a retry or a clear error, and the conversation can go on.

FAULT_ROUNDS=2000 makes a long run of it.
"""

import os
import random

import pytest

from omni.calls import read_reply
from omni.core.messages import UserMessage
from omni.core.provider import Request
from omni.core.tool import ToolSpec
from omni.engine import model
from omni.providers import faults, http, wire
from tests.providers.sabotage import FAULTS, Spoilt, Stream, chunked, sabotaged
from tests.providers.services import SERVICES, sse
from tests.support import Call, Raw, Reply
from tests.support.server import _ollama, _openai

ROUNDS = int(os.environ.get("FAULT_ROUNDS", "12"))
LOOK = Reply("Looking.", [Call("glob", {"pattern": "every-byte-counts/*.txt"})], "Let me see.")
WIRES = ["ollama", "chat", "openai", "anthropic", "google"]


@pytest.fixture
def impatient(monkeypatch, quick_retries):
    for module, name in ((http, "SILENCE_SECONDS"), (http, "LINGER_SECONDS"), (faults, "COMPLAINT_SECONDS")):
        monkeypatch.setattr(module, name, 0.03)


def target_of(name, server, services):
    """The server, the options that lead to it, and `LOOK` on its wire."""
    if name in SERVICES:
        events = [*services[name].events(LOOK, {"messages": []})]
        last = len(events) - 1 - (name == "anthropic")
        return sabotaged(services[name]), {"model": name}, Stream(events, last, is_sse=True)
    body, end = (_ollama if name == "ollama" else _openai)(LOOK)
    options = {"model": "ollama:coder:7b"} if name == "ollama" else server.openai_options
    return sabotaged(server), options, Stream([*body, *end], len(body), is_sse=name != "ollama")


@pytest.mark.parametrize("name", WIRES)
async def test_no_fault_crashes_hangs_or_runs_a_broken_call(omni, server, services, impatient, monkeypatch, name):
    service, options, stream = target_of(name, server, services)
    wrong = []
    for first in range(0, ROUNDS, 20):
        async with omni.session(strategy="lean", **options) as chat:
            for seed in range(first, min(first + 20, ROUNDS)):
                chance = random.Random(f"{name} {seed}")
                fault = chance.choice(FAULTS)
                spoilt = fault(stream, chance)
                service.spoilt[:] = [spoilt]
                with monkeypatch.context() as patch:
                    if spoilt.ending == "stall":
                        patch.setattr(http, "FIRST_BYTE_SECONDS", 0.05)
                    events = await chat.say(f"Turn {seed}.")
                assert not service.spoilt or spoilt.ending == "stall"
                ran = [one.arguments for one in events.of("tool.start")]
                is_intact = fault.__name__ == "mistyped" or ran in ([], [LOOK.calls[0].arguments])
                if "Omni failed" in events.end.reason or (ran and not spoilt.may_run) or not is_intact:
                    wrong.append((seed, fault.__name__, ran, events.end.reason[:200]))
            if (end := (await chat.say("And now?")).end).status != "done":
                wrong.append((first, "cannot go on", end.reason[:200]))
    assert not wrong, "\n".join(map(str, wrong))


@pytest.mark.parametrize("name", ["ollama", "chat", "openai", "anthropic"])
async def test_a_whole_reply_counts_though_its_response_never_ends(omni, server, services, impatient, name):
    service, options, stream = target_of(name, server, services)
    service.spoilt.append(Spoilt(stream.head + chunked(*stream.lines), "stall"))
    events = await omni.turn(**options)
    assert len(events.results) == 1 and not events.of("model.retry")


async def test_the_wait_for_the_first_token_has_its_own_limit(omni, server, services, impatient, monkeypatch):
    monkeypatch.setattr(http, "FIRST_BYTE_SECONDS", 0.1)
    service, options, stream = target_of("chat", server, services)
    service.spoilt += [Spoilt(stream.head + chunked(stream.lines[0]), "stall"), Spoilt(stream.head, "stall")]
    events = await omni.turn(**options)
    [retry] = events.of("model.retry")
    assert "went silent" in repr(retry) and "sent no reply" in events.end.reason


@pytest.mark.parametrize(
    ("status", "piece", "words"),
    [
        (200, b"x" * 1000, "a line of over"),
        (200, b": wait\n" * 150, "a response of over"),
        (200, b"[ 1,\n" * 200, "no event"),
        (500, b"no\n" * 300, "a response of over"),
    ],
    ids=["line", "stream", "no-events", "error"],
)
async def test_an_endless_response_is_refused(omni, server, monkeypatch, status, piece, words):
    for module in (http, wire):
        monkeypatch.setattr(module, "MAX_LINE_BYTES", 5000)
    monkeypatch.setattr(http, "MAX_STREAM_BYTES", 20_000)
    server.script(Raw([piece] * 30, status=status))
    assert words in (await omni.turn(**server.openai_options)).end.reason


async def test_a_reply_has_limits_of_its_own(omni, server, monkeypatch):
    monkeypatch.setattr(model, "MAX_REPLY_CHARACTERS", 1000)
    server.script(Reply(" ".join(map(str, range(1000))), LOOK.calls), Reply(calls=LOOK.calls * (model.MAX_CALLS + 1)))
    async with omni.session() as chat:
        await chat.say("go")
        await chat.say("again")
    assert "999" not in chat.events.of("model.reply")[0].text and not chat.events.results
    assert any("calls in one reply" in end.reason for end in chat.events.of("turn.end"))


@pytest.mark.parametrize("count", [-5, 10**400], ids=["negative", "huge"])
async def test_impossible_counts_are_replaced_by_an_estimate(omni, server, count):
    server.script(Reply("Done.", usage=(10, count)))
    [used] = (await omni.turn()).of("model.usage")
    assert used.estimated and 0 < used.usage.output < 10


async def test_a_call_cut_off_before_its_arguments_does_not_run(connect, services):
    head = {"type": "content_block_start", "content_block": {"type": "tool_use", "name": "clean", "input": {}}}
    provider, tools = await connect("anthropic"), {"clean": ToolSpec("clean", "", {})}
    for reason, is_refused in (("max_tokens", True), ("tool_use", False)):
        services["anthropic"].script(sse([head, {"type": "message_delta", "delta": {"stop_reason": reason}}]))
        reply = await model.ask_model(provider, Request("", [UserMessage("go")]), model.Listener([].append, "", bool))
        assert bool(read_reply(reply, tools).calls[0].problem) == is_refused
