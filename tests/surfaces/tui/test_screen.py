"""What surrounds the conversation: help, the status line, the bell, the mouse, a first run and a crash."""

from functools import partialmethod

import pytest
from msgspec.structs import replace
from textual._xterm_parser import XTermParser

from omni.config.options import Options
from omni.core import events as ev
from omni.core.errors import OmniError
from omni.core.messages import Usage
from omni.session.setup import load_setup
from omni.surfaces import tui
from omni.surfaces.tui import app as app_module
from omni.surfaces.tui import outside
from omni.surfaces.tui.app import OmniApp
from omni.surfaces.tui.link import Link
from omni.surfaces.tui.status import StatusLine
from tests.support import Model, Raw
from tests.surfaces.tui.user import User, call, until


async def test_help_opens_only_from_an_empty_prompt_and_scrolls_to_the_commands(start):
    async with start(size=(60, 14)) as user:
        await user.pilot.press("question_mark")
        await user.sees("Run a shell command")
        await user.press("end")
        await user.sees(f"/{user.session.commands[-1].name}")
        await user.press("escape")
        await user.sees("mock:")
        await user.pilot.press("a", "question_mark")
        await user.has_typed("a?")


async def test_a_narrow_status_line_keeps_what_matters_most(start, project):
    (project.parent / "home").mkdir()
    (project.parent / "home/config.json").write_text('{"sandbox": {"enabled": false}}')
    async with start(size=(60, 14)) as user:
        user.session.emit(replace(user.session.state, model="ollama:" + "long-" * 20, window=10_000))
        user.session.emit(ev.ModelUsage(Usage(8000, 500), seconds=10, waited=0, cost=1.5))
        await user.sees("no sandbox")
        await user.sees("85% of 10k · $1.50")
        assert user.screen.split("\n")[-1].strip().startswith("build · ollama:long")
        user.session.emit(ev.Compacted(0, "A summary."))
        await user.sees("10k window · $1.50")
        user.app.query_one(StatusLine).replay([ev.ModelUsage(Usage(8000, 500), 10, 0, cost=2), ev.Masked(2)])
        await user.sees("10k window · $2.00")


@pytest.mark.parametrize(("long", "notify", "rings"), [(600, "true", 0), (0, "true", 2), (0, "false", 0)])
async def test_the_bell_rings_for_a_question_and_an_end_only_after_a_long_wait(
    start, project, monkeypatch, quick_answers, long, notify, rings
):
    (project.parent / "home").mkdir()
    (project.parent / "home/config.json").write_text(f'{{"ui": {{"notify": {notify}}}}}')
    rung = []
    monkeypatch.setattr(app_module, "LONG_TURN_SECONDS", long)
    monkeypatch.setattr(OmniApp, "bell", lambda _: rung.append(True))
    async with start(call("ask_user", question="Which?", choices=["This"])) as user:
        await user.opens("go", "[1] This")
        await user.press("1")
        await user.sees("done · ")
    assert len(rung) == rings


async def test_text_that_is_dragged_over_is_copied(start):
    async with start({"text": "one ripe quince here"}) as user:
        await user.say("go")
        await user.sees("done · ")
        [(y, x)] = [(y, line.find("ripe")) for y, line in enumerate(user.screen.split("\n")) if "ripe" in line]
        await user.pilot.mouse_down(offset=(x, y))
        await user.pilot.hover(offset=(x + 11, y))
        await user.pilot.mouse_up(offset=(x + 11, y))
        await until(lambda: user.app.clipboard)
        assert user.app.clipboard.strip() == "ripe quince"


async def test_a_first_run_leads_straight_to_a_prompt(omni, server):
    server.models = []
    link = Link(load_setup(Options(no_probe=True), omni.project))
    try:
        async with OmniApp(link).run_test() as pilot:
            user = User(pilot, None)
            await user.sees("❯ qwen3")
            server.models = [Model(name) for name in ("qwen3:4b", "qwen3:8b", "qwen3-coder:30b")]
            server.overrides["/api/pull"] = Raw([b'{"status":"success"}\n'])
            await user.press("enter")
            await user.sees("build · ollama:qwen3")
            await user.say("hello")
            assert server.chats[0].body["model"] in omni.read(omni.home / "settings.json")
    finally:
        if link.opened:
            await link.opened.close()


async def test_a_crash_is_one_line_with_no_traceback(project, monkeypatch, capfd):
    monkeypatch.setattr(StatusLine, "take", lambda *_: 1 / 0)
    monkeypatch.setattr(OmniApp, "run_async", partialmethod(OmniApp.run_async, headless=True))
    monkeypatch.setattr(tui, "_collect_garbage_again", lambda: None)  # it would outlast the test
    link = Link(load_setup(Options(model="mock:echo", no_probe=True)))
    with pytest.raises(OmniError, match=r"\AThe full screen failed: ZeroDivisionError.*omni --plain.*\Z"):
        await tui.run_app(link)
    await link.opened.close()
    assert "Traceback" not in "".join(capfd.readouterr())


async def test_a_copy_is_claimed_only_if_a_program_took_it_and_nothing_ticks_when_idle(start, project, monkeypatch):
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    async with start() as user:
        monkeypatch.setattr(outside, "_COPIERS", {"false": ""})
        assert "if it allows that" in await outside.copied(user.app, "quince")
        monkeypatch.setattr(outside, "_COPIERS", {"tee copied": ""})
        assert await outside.copied(user.app, "quince") == "Copied" and (project / "copied").read_text() == "quince"
        await user.say("go")
        nodes = user.app.screen.walk_children()
        await until(lambda: not any(t._repeat is None and t._active.is_set() for n in nodes for t in n._timers))


async def test_an_ime_may_commit_several_characters_at_once(start):
    async with start() as user:
        for event in XTermParser().feed("\x1b[32;;20320:22909u"):
            user.app.post_message(event)
        await user.has_typed("你好")
