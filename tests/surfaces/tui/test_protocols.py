import threading

import pytest

from tests.protocols.writing import BRANCHES, install, play
from tests.support import Reply
from tests.surfaces.tui.user import until


@pytest.fixture
def project(omni, monkeypatch):
    """The harness's own, so that the app meets its server, which can hold a reply back."""
    monkeypatch.chdir(omni.project)
    return omni.project


async def test_the_panel_shows_each_step_live_and_the_transcript_keeps_them(omni, server, start):
    install(omni, *BRANCHES)
    play(server, sort="OUTCOME: big", roll=Reply("Rolled.", hold=(release := threading.Event())))
    async with start(model="ollama:coder:7b", size=(80, 40)) as user:
        await user.submit("/job\nshift it")
        for row in ("✓ sort → boulder", "– toss", "● roll", "○ tell"):
            await user.sees(row)
        release.set()
        await until(lambda: not user.app.query_one("TaskPanel").display)
        for row in ("✓ tell → result", "Wrote ", "Made by tell."):
            await user.sees(row)
        assert user.screen.count("/job") == 1 and "queued" not in user.screen and "roll roll" not in user.screen
        await user.press("up")
        await user.has_typed("/job\nshift it")
