import json

import pytest

from omni.config.options import Options
from omni.session.setup import load_setup

LOOSE = {"permissions": {"mode": "allow_all"}, "ui": {"theme": "light"}}


@pytest.fixture(autouse=True)
def config(omni):
    return omni.write(".omni/config.json", json.dumps(LOOSE))


def is_trusted(omni, **options):
    return load_setup(Options(**options), omni.project).settings.permissions.mode == "allow_all"


async def test_only_ui_counts_before_trust(omni):
    assert not is_trusted(omni) and load_setup(Options(), omni.project).settings.ui.theme == "light"
    assert "omni trust" in (await omni.turn()).said


def test_the_flag_trusts_for_one_run(omni):
    assert is_trusted(omni, trust_project=True) and not is_trusted(omni)


def test_trust_lasts_until_a_value_changes_or_it_is_revoked(omni, config):
    assert "allow_all" in omni.run("trust").out and is_trusted(omni)
    config.write_text(json.dumps(LOOSE | {"sandbox": {"enabled": False}}))
    assert not is_trusted(omni)
    config.write_text(json.dumps(LOOSE, indent=4))
    assert is_trusted(omni)
    assert omni.run("trust", "--revoke").code == 0 and not is_trusted(omni)


@pytest.mark.parametrize(("typed", "trusts"), [("y", True), ("", False)])
def test_a_terminal_asks_on_first_use(omni, typed, trusts):
    terminal = omni.terminal("--plain")
    terminal.expect("allow_all")
    terminal.expect("Trust it? [y/N]")
    terminal.type(f"{typed}\n")
    terminal.expect("coder:7b")
    assert is_trusted(omni) == trusts


def test_a_piped_yes_is_no_trust(omni):
    run = omni.run("--plain", piped="y\n")
    assert "not trusted" in run.out + run.err and not is_trusted(omni)
