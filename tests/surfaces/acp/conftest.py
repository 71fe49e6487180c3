"""The tests share one process, since it takes a second to start. Each has a project of its own."""

import pytest
import pytest_asyncio

from tests.support import ModelServer
from tests.surfaces.acp.editor import started


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def _shared(tmp_path_factory):
    model, user = ModelServer(), tmp_path_factory.mktemp("editing")
    flags = ("--model", "ollama:coder:7b", "--max-steps", "6")
    async with started(*flags, HOME=str(user), OLLAMA_HOST=model.url, QUINCE="Omni's own") as editor:
        editor.model, editor.home = model, user / ".omni"
        yield editor
    model.close()


@pytest_asyncio.fixture(loop_scope="module")
async def editor(_shared):
    await _shared.initialize()
    return _shared


@pytest.fixture
def model(editor):
    return editor.model


@pytest.fixture
def project(tmp_path):
    return tmp_path.resolve()
