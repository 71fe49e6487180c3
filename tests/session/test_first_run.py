"""From no model to one, without a screen, and as numbered lines."""

import io
import json
import os

import pytest

from omni.config.options import Options
from omni.core.errors import ConfigError, ProviderError
from omni.session import first_run
from omni.session.first_run import Guide
from omni.session.setup import load_setup
from omni.surfaces.plain import first_run as plain
from tests.support import Model, Raw

KEY = "sk-test-0123456789"


@pytest.fixture
def guide(omni, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    return lambda: Guide(load_setup(Options(), omni.project))


def pulls(server, *lines):
    server.models = []
    server.overrides["/api/pull"] = Raw([json.dumps(line).encode() + b"\n" for line in lines], "application/x-ndjson")


async def test_the_default_is_a_model_that_can_call_tools_and_the_pick_is_remembered(guide, server):
    server.models = [Model("embed", ("embedding",)), Model("plain", ("completion",)), Model("qwen3:8b")]
    survey = await guide().survey()
    assert [one.label for one in survey.offers[:-1]] == ["plain", "qwen3:8b", "qwen3:4b", "qwen3-coder:30b"]
    settings = guide().use(survey.default.value).settings
    assert (settings.adapter, settings.model) == ("ollama", "qwen3:8b")


@pytest.mark.parametrize(("memory", "model"), [(0, "qwen3:4b"), (15.3, "qwen3:8b"), (64, "qwen3-coder:30b")])
async def test_the_recommendation_fits_the_memory(guide, server, monkeypatch, memory, model):
    server.models = []
    monkeypatch.setattr(first_run, "memory_gb", lambda: memory)
    assert (await guide().survey()).default.label == model


async def test_without_ollama_it_says_how_to_start_it(guide, dead_url, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", dead_url)
    survey = await guide().survey()
    assert survey.default.action == "look" and "ollama serve" in survey.groups[0].note


async def test_a_pull_adds_up_its_layers(guide, server):
    layers = [{"digest": "a", "total": 90}, {"digest": "a", "total": 90, "completed": 45}, {"digest": "b", "total": 10}]
    pulls(server, {"status": "pulling manifest"}, *layers, {"status": "verifying sha256 digest"}, {"status": "success"})
    assert [step.percent async for step in guide().pull((await guide().survey()).default)] == [0, 50, 45, 100]


@pytest.mark.parametrize(
    ("last", "fix"), [({"error": "write: no space left on device"}, "Free some disk"), ({}, "download resumes")]
)
async def test_a_pull_that_fails_inside_a_200_names_the_fix(guide, server, last, fix):
    pulls(server, {"digest": "a", "total": 9}, last)
    with pytest.raises(ProviderError, match=fix):
        [step async for step in guide().pull((await guide().survey()).default)]


@pytest.mark.parametrize("pasted", ["sk-wrong", "two words", "sk-${HOME}", "sk-é"])
async def test_a_bad_key_is_neither_saved_nor_echoed(guide, omni, server, pasted):
    server.key = KEY
    with pytest.raises(ConfigError) as caught:
        await guide().check_key("openai", pasted)
    assert pasted not in str(caught.value) and not (omni.home / ".env").exists()


async def test_a_key_is_saved_privately_among_the_other_lines(guide, omni, server):
    server.key = KEY
    others = '# mine\r\nA="x\r\nOPENAI_API_KEY=inside"\r\n\r\n'
    path = omni.write(omni.home / ".env", f"\ufeff{others}export OPENAI_API_KEY=old\r\nB=2")
    path.chmod(0o644)
    setup = guide().save_key(await guide().check_key("openai", f' export OPENAI_API_KEY="{KEY}"\n'))
    assert path.read_bytes().decode() == f"{others}B=2\r\nOPENAI_API_KEY={KEY}\r\n"
    assert path.stat().st_mode & 0o777 == 0o600 and "OPENAI_API_KEY" not in os.environ
    assert (setup.environment["OPENAI_API_KEY"], setup.settings.model, setup.warnings) == (KEY, "coder:7b", ())


async def test_the_pasted_key_is_the_one_checked_and_a_shadow_is_reported(guide, server, monkeypatch):
    server.key = KEY
    monkeypatch.setenv("OPENAI_API_KEY", "stale")
    assert "Unset it" in guide().save_key(await guide().check_key("openai", KEY)).warnings[0]


async def test_a_key_that_cannot_be_checked_may_be_saved(guide, dead_url, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", dead_url)
    checked = await guide().check_key("anthropic", KEY)
    assert checked.doubt and KEY not in repr(checked)
    assert guide().save_key(checked).settings.adapter == "anthropic"


async def test_the_numbered_lines_report_every_tenth(omni, server, monkeypatch, capsys):
    pulls(server, *({"digest": "a", "total": 100, "completed": done} for done in range(101)), {"status": "success"})
    typed = io.StringIO("9\n2\n")
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    setup = await plain.first_run(load_setup(Options(), omni.project), "Gone.")
    said = capsys.readouterr().err
    assert setup.settings.model == "qwen3:8b" and said.count("%") == 10 and "from 1 to 4" in said
