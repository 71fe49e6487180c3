import asyncio
import json
import os
from contextlib import asynccontextmanager

import pytest

from omni.config.options import Options
from omni.session.setup import load_setup
from omni.surfaces.tui import answering, outside
from omni.surfaces.tui.app import OmniApp
from omni.surfaces.tui.link import Link
from tests.surfaces.tui.user import User


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("OMNI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OMNI_HOME", str(tmp_path / "home"))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def start(project):
    @asynccontextmanager
    async def start(*replies, size=(80, 24), **options):
        (project.parent / "script.json").write_text(json.dumps(replies))
        setup = load_setup(Options(**{"model": "mock:../script.json", "no_probe": True, **options}))
        link = Link(setup)
        try:
            async with OmniApp(link).run_test(size=size) as pilot:
                user = User(pilot, await asyncio.wait_for(link.ready(), 10))
                await user.sees(user.session.state.model[:5])
                yield user
        finally:
            if link.opened:
                await link.opened.close()

    return start


@pytest.fixture
def quick_answers(monkeypatch):
    """Takes away the pauses that guard a question, so that any key that could answer it does."""
    monkeypatch.setattr(answering, "READING_SECONDS", 0)
    monkeypatch.setattr(answering, "TYPING_SECONDS", 0)
    monkeypatch.setattr(answering, "ALONE_SECONDS", 0.01)


@pytest.fixture(autouse=True)
def _own_clipboard(monkeypatch):
    """What is copied goes to `app.clipboard` alone, and not to the developer's."""
    monkeypatch.setattr(outside, "_COPIERS", {})
    monkeypatch.delenv("TMUX", raising=False)
