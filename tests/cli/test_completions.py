"""The completion scripts, each in its real shell where that is installed."""

import os
import pty
import re
import select
import shutil
import subprocess
import sys

import pytest

from omni.cli import SUBCOMMANDS, completions

PROGRAMS = {"bash": "bash", "zsh": "zsh", "fish": "fish", "powershell": "pwsh"}
INTERACTIVE = {
    "bash": ("--norc", "bind 'set show-all-if-ambiguous on' 'set page-completions off'; . ./script"),
    "zsh": ("-f", "cp script _omni; fpath=($PWD $fpath); autoload -Uz compinit; compinit -uD; unsetopt list_ambiguous"),
}


def typed(shell, line, folder):
    """What the screen shows once Tab is pressed after `line`."""
    flag, setup = INTERACTIVE[shell]
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = {**os.environ, "TERM": "vt100", "LINES": "200", "COLUMNS": "200", "PS1": "> "}
    process = subprocess.Popen([shell, flag, "-i"], cwd=folder, env=environment, start_new_session=True, **streams)

    def until(pattern):
        seen = ""
        while not re.search(pattern, seen, re.DOTALL):
            assert select.select([ours], [], [], 30)[0], seen
            seen += os.read(ours, 65536).decode(errors="replace")
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00\x07]|.\x08", "", seen)

    try:
        os.write(ours, f"{setup}; PS1=READY$((1+1))\n".encode())
        until("READY2")
        os.write(ours, f"{line}\t\x15echo DONE$((1+1))\n".encode())
        return until("DONE2")
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def offered(shell, line, folder):
    if shell in INTERACTIVE:
        return typed(shell, line, folder)
    if shell == "fish":
        command = ["fish", "--no-config", "-c", f"source script; complete -C '{line}'"]
    else:
        ask = f"(TabExpansion2 '{line}' {len(line)}).CompletionMatches.CompletionText"
        command = ["pwsh", "-NoProfile", "-Command", f"Get-Content -Raw script | Invoke-Expression; {ask}"]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    assert finished.stderr == ""
    return finished.stdout


@pytest.mark.parametrize("shell", PROGRAMS)
@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("omni pro", "protocol"),
        ("omni --max-s", "--max-steps"),
        ("omni --mode p", "plan"),
        ("omni mcp rem", "remove"),
        ("omni trace export --format m", "markdown"),
        ("omni restore sav", "saved.tar.gz"),
    ],
)
def test_the_shell_completes(shell, line, word, tmp_path, capsys, monkeypatch):
    if not shutil.which(PROGRAMS[shell]):
        pytest.skip(f"{shell} is not installed")
    assert completions.main([shell]) == 0
    (tmp_path / "script").write_text(capsys.readouterr().out)
    (tmp_path / "saved.tar.gz").touch()
    (tmp_path / "omni").touch(0o755)  # fish completes only a command that exists
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert word in offered(shell, line, tmp_path)


def test_every_command_is_there_and_none_has_run(omni):
    assert list(completions.whole_parser()._actions[-1].choices) == list(SUBCOMMANDS)
    assert not (omni.project.parent / "user" / ".omni").exists()


def test_start_up_does_not_load_it():
    program = "import sys, omni.cli.chat; print({'shtab', 'omni.cli.completions'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
