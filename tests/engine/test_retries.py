import time
from email.utils import formatdate

import pytest

from tests.support import Call, Raw, Refusal, Reply

pytestmark = pytest.mark.usefixtures("quick_retries")
WRITE = [Call("write_file", {"path": "a", "content": "x"})]


@pytest.mark.parametrize(
    "fault",
    [
        Refusal(429),
        Refusal(503, headers={"Retry-After": "soon"}),
        Raw([b"<html>Bad gateway</html>"], "text/html", 502),
        Reply("half", WRITE, cut=True),
        Reply("half", WRITE, error="the runner stopped"),
        Raw([]),
        Raw([b'data: {"choices": [\n\n']),
    ],
    ids=["429", "503", "html", "cut", "error in a 200", "no end", "garbled"],
)
async def test_a_passing_fault_is_retried_and_nothing_of_it_runs(omni, server, wire, fault):
    server.script(fault, "Whole.")
    events = await omni.turn(mode="auto", **wire)
    assert (events.end.status, events.end.answer, len(events.of("model.retry"))) == ("done", "Whole.", 1)
    assert server.chats[0].data == server.chats[1].data
    assert not events.results and not (omni.project / "a").exists()


async def test_retries_back_off_and_end_and_the_conversation_goes_on(omni, server, wire):
    server.fallback = Refusal(503, "overloaded")
    async with omni.session(**wire) as chat:
        events = await chat.say("the task")
        delays = [retry.delay for retry in events.of("model.retry")]
        assert events.end.status == "error" and "overloaded" in events.end.reason
        assert delays == sorted(set(delays)) and 2 < len(server.chats) == len(delays) + 1 < 10
        server.script("Back.")
        assert (await chat.say("again")).end.status == "done"
    assert "the task" in server.chats[-1].text


async def test_retry_after_sets_the_wait(omni, server, wire):
    server.script(Refusal(429, headers={"Retry-After": "100"}))
    async with omni.session(**wire) as chat:
        chat.submit("go")
        assert (await chat.until("model.retry"))[-1].delay == 100
    assert len(server.chats) == 1


@pytest.mark.parametrize("as_date", [False, True])
async def test_a_very_long_wait_is_left_to_the_user(omni, server, as_date):
    wait = formatdate(time.time() + 86_400, usegmt=True) if as_date else "86400"
    server.script(Refusal(429, headers={"Retry-After": wait}))
    end = (await omni.turn()).end
    assert end.status == "error" and "wait" in end.reason and len(server.chats) == 1


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (Refusal(400, "bad field"), "bad field"),
        (Refusal(404, "model not found"), "coder:7b"),
        (Refusal(429, "You exceeded your current quota"), "credit"),
        (Refusal(500, "model requires more system memory (9 GiB) than is available (4 GiB)"), "--context"),
        (Reply(error="insufficient_quota"), "credit"),
    ],
)
async def test_a_lasting_fault_is_not_retried(omni, server, wire, fault, advice):
    server.script(fault)
    end = (await omni.turn(**wire)).end
    assert end.status == "error" and advice in end.reason and len(server.chats) == 1


async def test_an_overflow_is_never_done(omni, server):
    server.fallback = Refusal(400, "the input length exceeds the context length")
    end = (await omni.turn()).end
    assert end.status != "done" and "window" in end.reason


async def test_a_placeholder_key_does_not_garble_the_message(omni, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    server.script(Refusal(400, "unexpected max_tokens"))
    assert "unexpected max_tokens" in (await omni.turn(**server.openai_options)).end.reason
