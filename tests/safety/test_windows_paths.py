"""The judge and the file tools, given Windows's rules for names."""

import pytest

from omni.core import windows_rules
from omni.core.errors import ToolError
from omni.safety.places import Places
from omni.safety.shell.judge import judge_command
from omni.workspace import Workspace


@pytest.fixture
def places(tmp_path, monkeypatch):
    for name in ("judge.is_reserved", "destruction.is_reserved", "wrappers.program_name"):
        monkeypatch.setattr(f"omni.safety.shell.{name}", getattr(windows_rules, name.partition(".")[2]))
    monkeypatch.setattr("omni.safety.shell.paths.joined", windows_rules.joined)
    return Places(tmp_path / "app", tmp_path / "home")


@pytest.mark.parametrize("command", ["ls > nul", "ls 2>NUL", "ls &> src/con.txt", "ls | tee nul", "RM.EXE -rf ~"])
def test_denied(places, command):
    assert judge_command(command, places).kind == "deny"


def test_the_refusal_names_the_way_that_works(places):
    assert "/dev/null" in judge_command("ls > nul", places).reason
    assert judge_command("ls 2> /dev/null", places).kind == "read-only"


@pytest.mark.parametrize("command", ["cat .env.", "cat '.ENV::$DATA'", r"cat '..\home\a'", r"echo > '.git.\config'"])
def test_another_spelling_is_still_guarded(places, command):
    assert judge_command(command, places).guard


def test_the_file_tools_refuse_a_reserved_name(tmp_path, monkeypatch):
    monkeypatch.setattr("omni.workspace.project.name_fault", windows_rules.name_fault)
    with pytest.raises(ToolError, match="reserves"):
        Workspace(tmp_path).resolve("nul")
