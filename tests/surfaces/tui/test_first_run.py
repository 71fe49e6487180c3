"""The first-run screen, by keyboard, at the smallest size."""

import threading
from contextlib import asynccontextmanager

import pytest
from textual import events
from textual.app import App

from omni.config.options import Options
from omni.providers.choice import NO_MODEL
from omni.session.setup import load_setup
from omni.surfaces.tui.first_run import FirstRun
from omni.surfaces.tui.themes import THEMES
from tests.support import Model, Raw, Refusal, Reply, until

KEY = "sk-test-0123456789"


class Host(App):
    def __init__(self, setup, theme="dark", **options):
        super().__init__(**options)
        self.register_theme(THEMES[theme])
        self.theme, self._setup, self.results = THEMES[theme].name, setup, []

    def on_mount(self):
        self.push_screen(FirstRun(self._setup, NO_MODEL.format(cause="No Ollama")), self.results.append)

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())

    async def shows(self, words):
        await until(lambda: words in self.text)


@asynccontextmanager
async def opened(omni):
    app = Host(load_setup(Options(), omni.project))
    async with app.run_test(size=(60, 14)) as pilot:
        await app.shows("❯")
        yield app, pilot


async def paste_key(app, pilot, key):
    await app.shows("Your OpenAI key")
    app.post_message(events.Paste(f"\n{key}\n"))
    await app.shows("•••")
    assert key not in app.text
    await pilot.press("enter")


async def test_a_long_list_scrolls_and_names_are_not_markup(omni, server):
    server.models = [Model(f"[b]m{number}") for number in range(20)]
    async with opened(omni) as (app, pilot):
        await pilot.press(*["down"] * 15)
        await app.shows("❯ [b]m15")
        await pilot.press("enter")
        assert (await until(lambda: app.results))[0].settings.model == "[b]m15"


@pytest.mark.parametrize("key", ["escape", "ctrl+c"])
async def test_leaving_keeps_nothing(omni, key):
    async with opened(omni) as (app, pilot):
        await pilot.press(key)
        assert await until(lambda: app.results) == [None] and not (omni.home / "settings.json").exists()


async def test_look_again_then_a_pull_that_is_stopped_fails_and_succeeds(omni, server):
    server.models, server.overrides["/api/tags"] = [], Refusal(503)
    async with opened(omni) as (app, pilot):
        await pilot.press("enter")
        await app.shows("Still no answer")
        server.overrides = {"/api/pull": Reply(hold=threading.Event())}
        await pilot.press("enter")
        await app.shows("❯ qwen3")
        await pilot.press("enter")
        await until(server.holding.is_set)
        await pilot.press("escape")
        await until(server.hung_up.is_set)
        server.overrides["/api/pull"] = Raw([b'{"error":"dial tcp: no such host"}\n'])
        await pilot.press("enter")
        await app.shows("Check the network")
        server.overrides["/api/pull"] = Raw([b'{"status":"success"}\n'])
        await pilot.press("enter")
        assert (await until(lambda: app.results))[0].settings.model.startswith("qwen3")


async def test_a_refused_key_is_asked_for_again(omni, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    async with opened(omni) as (app, pilot):
        server.key = KEY
        await pilot.press("up", "enter", "down", "enter")
        await paste_key(app, pilot, "sk-wrong")
        await app.shows("refused this key")
        assert not (omni.home / ".env").exists()
        await paste_key(app, pilot, KEY)
        assert (await until(lambda: app.results))[0].environment["OPENAI_API_KEY"] == KEY


async def test_a_key_that_cannot_be_checked_takes_a_second_enter(omni, dead_url, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{dead_url}/v1")
    async with opened(omni) as (app, pilot):
        await pilot.press("up", "enter", "down", "enter")
        await paste_key(app, pilot, KEY)
        await app.shows("save it anyway")
        assert not (omni.home / ".env").exists()
        await pilot.press("enter")
        assert (await until(lambda: app.results))[0].settings.adapter == "openai"
