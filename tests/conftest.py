"""Fixtures for every test. `tests/support/__init__.py` shows how to use them."""

import os
import re
import socket

import pytest
from hypothesis import settings

from tests.support import Lifeline, ModelServer, Omni

settings.register_profile("omni", derandomize=True, deadline=None, database=None)
settings.load_profile("omni")

_OUTSIDE_SETTINGS = re.compile(r"(OMNI|OLLAMA|GIT|XDG)_.*|.*_(API_KEY|BASE_URL|PROXY)|NO_COLOR", re.IGNORECASE)


@pytest.fixture(scope="session")
def dead_url():
    """An address that refuses connections. The port is held, so that no other program can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(scope="session", autouse=True)
def _isolated(dead_url, tmp_path_factory):
    """No test sees the developer's keys, proxy, home or Ollama."""
    with pytest.MonkeyPatch.context() as patch:
        for name in filter(_OUTSIDE_SETTINGS.fullmatch, list(os.environ)):
            patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("OLLAMA_HOST", dead_url)
        yield


@pytest.fixture
def server():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def omni(server, tmp_path, monkeypatch):
    user, project = tmp_path.resolve() / "user", tmp_path.resolve() / "project"
    user.mkdir()
    project.mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    omni = Omni(user / ".omni", project, server)
    yield omni
    omni.close()


@pytest.fixture(params=["ollama", "openai"])
def wire(request, server):
    """Runs a test on each wire: pass it on as `omni.turn(**wire)`."""
    return server.openai_options if request.param == "openai" else {}


@pytest.fixture
def quick_retries(monkeypatch):
    """Shortens the waits between tries, for sessions in this process."""
    from omni.engine import model

    monkeypatch.setattr(model, "BACKOFF_SECONDS", tuple(seconds / 1000 for seconds in model.BACKOFF_SECONDS))


@pytest.fixture
def lifeline(omni):
    lifeline = Lifeline(omni.project)
    yield lifeline
    lifeline.close()
