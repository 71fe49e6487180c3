import json
import os

import pytest

from omni.config.options import Options
from omni.core.errors import ConfigError
from omni.session.setup import load_setup


@pytest.fixture
def load(omni):
    return lambda **options: load_setup(Options(**options), omni.project)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_is_read_however_an_editor_saved_it(omni, load, encoding):
    omni.write(omni.home / "config.json", '{\r\n\t"model": "é"\r\n}\r\n'.encode(encoding))
    assert load().settings.model == "é"


@pytest.mark.parametrize("content", [b"", b" \n", b"\xef\xbb\xbf", b"\xef\xbb\xbf\r\n"])
def test_an_empty_config_means_the_defaults(omni, load, content):
    omni.write(omni.home / "config.json", content)
    assert load().settings.modes.default == "build"


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b'{\n"model": "a",\n}', "column"),
        (b'{"maxIterations": 0}', "maxIterations"),
        (b'{"modes": {"default": "yolo"}}', "modes.default"),
        (b"[]", "object"),
        (b'{"model": "caf\xe9"}', "UTF-8"),
        (b"[" * 100_000, "config.json"),
        (b" " * 1_000_001, "too large"),
        (b'{"hooks": [], "model": "a", "hooks": []}', "'hooks' is given twice"),
        (rb'{"systemPrompt": "C:\Users"}', "backslash"),
        (b'{"hooks": [{"event": "onError", "command": "a", "match": {"tool": "a{99999999999}"}}]}', "not a regex"),
    ],
    ids=["comma", "range", "choice", "array", "latin-1", "deep", "huge", "twice", "backslash", "regex"],
)
def test_a_broken_config_is_named_with_its_fault(omni, load, content, named):
    path = omni.write(omni.home / "config.json", content)
    with pytest.raises(ConfigError) as caught:
        load()
    assert str(path) in str(caught.value) and named in str(caught.value)


def test_an_unknown_key_is_a_warning(omni, load):
    omni.configure(modle="a", ui={"colour": 1}, model="b", **{"$schema": "x"})
    setup = load()
    [warning] = setup.warnings
    assert "modle" in warning and "ui.colour" in warning and "$schema" not in warning
    assert setup.settings.model == "b"


def test_a_trusted_project_merges_over_the_user(omni, load):
    omni.configure(model="mine", maxIterations=7, permissions={"autoAllow": ["edit"]})
    omni.write(".omni/config.json", json.dumps({"model": "theirs", "permissions": {"autoAllow": ["bash"]}}))
    settings = load(trust_project=True).settings
    assert (settings.model, settings.max_iterations) == ("theirs", 7)
    assert settings.permissions.auto_allow == ("edit", "bash")


def test_an_untrusted_project_sets_only_the_look(omni, load):
    omni.write(".omni/config.json", json.dumps({"modes": {"default": "auto"}, "ui": {"theme": "light"}}))
    setup = load()
    assert (setup.settings.modes.default, setup.settings.ui.theme) == ("build", "light")
    assert "trust" in setup.warnings[0]


@pytest.mark.parametrize("line", ["A_API_KEY=k", "\ufeffA_API_KEY=k\r\n", "export A_API_KEY = 'k'  # mine\n"])
def test_saved_keys_are_read_but_stay_out_of_the_process(omni, load, line):
    omni.write(omni.home / ".env", line)
    assert load().environment["A_API_KEY"] == "k"
    assert "A_API_KEY" not in os.environ


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"A=1\n\nset A_API_KEY=hush\n", "line 3"),
        (b'A_API_KEY="hush\n', "line 1"),
        ("A_API_KEY=hush".encode("utf-16"), "UTF-8"),
        ("A_API_KEY=hush".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_saved_keys_that_cannot_be_read_are_named_but_not_shown(omni, load, content, named):
    path = omni.write(omni.home / ".env", content)
    with pytest.raises(ConfigError) as caught:
        load()
    assert str(path) in str(caught.value) and named in str(caught.value) and "hush" not in str(caught.value)


def test_the_environment_beats_saved_keys_unless_it_is_empty(omni, load, monkeypatch):
    omni.write(omni.home / ".env", "A_API_KEY=saved\nB_API_KEY=saved\n")
    monkeypatch.setenv("A_API_KEY", "live")
    monkeypatch.setenv("B_API_KEY", "")
    environment = load().environment
    assert (environment["A_API_KEY"], environment["B_API_KEY"]) == ("live", "saved")


async def test_variables_move_the_state(omni, monkeypatch, tmp_path):
    places = {name: tmp_path / name / "here" for name in ("OMNI_HOME", "OMNI_DB", "OMNI_TRACES", "OMNI_CONFIG")}
    for name, path in places.items():
        monkeypatch.setenv(name, str(path))
    omni.write(places["OMNI_CONFIG"], '{"model": "mock"}')
    assert (await omni.turn("hi")).end.answer == "You said: hi"
    assert places["OMNI_DB"].is_file() and list(places["OMNI_TRACES"].iterdir()) and places["OMNI_HOME"].is_dir()
    assert not omni.home.exists()


async def test_the_state_is_private(omni):
    omni.home.mkdir(mode=0o755)
    await omni.turn()
    paths = [omni.home, omni.home / "db.sqlite", omni.home / "traces", *omni.traces]
    assert [path.stat().st_mode & 0o077 for path in paths] == [0, 0, 0, 0]
