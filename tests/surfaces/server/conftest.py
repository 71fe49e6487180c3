import os

import pytest

from tests.support import ModelServer, Omni
from tests.surfaces.server.client import TOKEN, Served


@pytest.fixture(scope="session")
def _shared(tmp_path_factory):
    root, model = tmp_path_factory.mktemp("served").resolve(), ModelServer()
    (root / "user").mkdir()
    (root / "project").mkdir()
    omni = Omni(root / "user" / ".omni", root / "project", model)
    variables = {"HOME": str(root / "user"), "OLLAMA_HOST": model.url, "OMNI_SERVER_TOKEN": TOKEN}
    try:
        served = Served(omni, "--allow-host", "Proxy.test", env=os.environ | variables)
        yield served
        served.stop()  # so whatever any test made it print is a failure
    finally:
        omni.close()
        model.close()


@pytest.fixture
def served(_shared):
    """One process for many tests, so each must use file names and words of its own."""
    yield _shared
    _shared.hang_up()


@pytest.fixture
def model(served):
    """That of `served`."""
    yield served.omni.server
    served.omni.server._script.clear()


@pytest.fixture
def serve(omni, monkeypatch):
    """Starts a process for this test alone, on the usual `omni` and `server`."""
    monkeypatch.setenv("OMNI_SERVER_TOKEN", TOKEN)
    started = []

    def serve(*flags, **start):
        started.append(Served(omni, *flags, **start))
        return started[-1]

    yield serve
    for one in started:
        one.hang_up()
