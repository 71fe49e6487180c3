import threading

import pytest

from omni.engine import model
from tests.support import Refusal, Reply, until


@pytest.fixture
def release(server, monkeypatch):
    """The first reply says nothing until this is set."""
    monkeypatch.setattr(model, "LOAD_POLL_SECONDS", 0.01)
    release = threading.Event()
    server.script(lambda _: release.wait(30) and Reply("Ready."))
    yield release
    release.set()


async def test_loading_is_told_from_reading(omni, server, release):
    async with omni.session() as chat:
        chat.submit("go")
        while (await chat.until("waiting"))[-1].what != "Loading the model":
            pass
        server.models[0].loaded = 32_768
        assert (await chat.until("waiting"))[-1].what == "Reading the prompt"
        release.set()
        assert (await chat.until("session.idle")).end.answer == "Ready."


@pytest.mark.parametrize("can_say", [True, False])
async def test_a_model_that_is_not_known_to_be_loading_is_reading(omni, server, release, can_say):
    server.models[0].loaded = 32_768
    async with omni.session() as chat:
        server.requests.clear()
        server.overrides = {} if can_say else {"/api/ps": Refusal(500)}
        chat.submit("go")
        await until(lambda: any(seen.path == "/api/ps" for seen in server.requests))
        release.set()
        events = await chat.until("session.idle")
    assert "Loading the model" not in [one.what for one in events.of("waiting")] and events.end.answer == "Ready."
