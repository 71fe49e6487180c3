"""`settings.json`: what was picked inside Omni, against every other place that can name a model or a theme."""

from codecs import BOM_UTF8

import pytest

from omni.config.options import Options
from omni.core.errors import NoModelError, StorageError
from omni.session.setup import load_setup
from tests.support import Model


@pytest.fixture(autouse=True)
def _models(server):
    server.models += [Model("picked:1b"), Model("named:1b")]


async def pick(omni, **options):
    async with omni.session(**{"attended": True, **options}) as chat:
        await chat.say("/model picked:1b")
        assert chat.session.state.model.endswith(":picked:1b")


async def model(omni, **options):
    async with omni.session(**options) as chat:
        return chat.session.state.model


def theme(omni):
    return load_setup(Options(), omni.project).settings.ui.theme


async def test_a_pick_holds_until_the_config_is_changed_on_that_subject(omni):
    config = omni.configure(adapter="ollama", model="coder:7b")
    before = config.read_bytes()
    await pick(omni)
    await omni.turn("/theme light", attended=True)
    assert (await model(omni), theme(omni), config.read_bytes()) == ("ollama:picked:1b", "light", before)
    omni.configure(adapter="ollama", model="named:1b")
    assert (await model(omni), theme(omni)) == ("ollama:named:1b", "light")
    omni.configure(ui={"theme": "ember"})
    assert theme(omni) == "ember"


async def test_a_flag_a_variable_or_the_project_wins_without_erasing_the_pick(omni, monkeypatch):
    await pick(omni)
    assert await model(omni, model="named:1b") == "ollama:named:1b"
    with monkeypatch.context() as patch:
        patch.setenv("OMNI_MODEL", "named:1b")
        assert await model(omni) == "ollama:named:1b"
    config = omni.write(".omni/config.json", '{"model": "named:1b"}')
    assert await model(omni, trust_project=True) == "ollama:named:1b"
    config.unlink()
    assert await model(omni) == "ollama:picked:1b"


async def test_a_resumed_conversation_keeps_its_own_model(omni):
    await omni.turn(model="named:1b")
    [trace] = omni.traces
    await pick(omni)
    assert await model(omni, resume=trace.stem) == "ollama:named:1b"


async def test_a_model_behind_a_base_url_is_not_remembered(omni, server):
    await pick(omni, **server.openai_options)
    assert not (omni.home / "settings.json").exists()


@pytest.mark.parametrize("line", ["/model picked:1b", "/theme light"])
async def test_a_piped_run_remembers_nothing(omni, line):
    await omni.turn(line, attended=False)
    assert not (omni.home / "settings.json").exists()


async def test_a_file_saved_on_windows_is_read_and_added_to(omni):
    omni.write(omni.home / "settings.json", BOM_UTF8 + b'{\r\n  "theme": "light"\r\n}\r\n')
    await pick(omni)
    assert (await model(omni), theme(omni)) == ("ollama:picked:1b", "light")


@pytest.mark.parametrize(("text", "advice"), [("{", "delete it"), ('{"version": 99}', "newer Omni")])
def test_a_file_that_cannot_be_used_is_named(omni, text, advice):
    omni.write(omni.home / "settings.json", text)
    with pytest.raises(StorageError, match=rf"settings\.json.*{advice}"):
        theme(omni)


async def test_a_picked_model_that_is_gone_is_explained_and_not_replaced_silently(omni, server):
    await pick(omni)
    del server.models[1]
    with pytest.raises(NoModelError, match=r"(?s)You last picked ollama:picked:1b.*--model"):
        await model(omni)
