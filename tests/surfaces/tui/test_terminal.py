"""The real program in a real pseudo-terminal."""

import os
import re
import select
import shlex
import signal
import subprocess
import sys
import time

import pytest

from omni.surfaces import tui

termios = pytest.importorskip("termios")


def read_until(terminal, wanted):
    seen, deadline = b"", time.monotonic() + 20
    while wanted not in seen:
        assert time.monotonic() < deadline, seen[-2000:]
        if select.select([terminal], [], [], 0.2)[0]:
            seen += os.read(terminal, 65536)
    return seen


@pytest.mark.parametrize(("ending", "code"), [(None, 0), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_it_answers_without_colour_and_gives_the_terminal_back(tmp_path, ending, code):
    terminal, child = os.openpty()
    termios.tcsetwinsize(child, (24, 80))
    before = termios.tcgetattr(child)
    environment = {"PATH": os.environ["PATH"], "OMNI_HOME": str(tmp_path / "home"), "TERM": "xterm", "NO_COLOR": "1"}
    command = [sys.executable, "-m", "omni", "--model", "mock:echo", "--no-probe"]
    omni = subprocess.Popen(command, stdin=child, stdout=child, stderr=child, cwd=tmp_path, env=environment)
    try:
        read_until(terminal, b"mock:echo")
        os.write(terminal, b"\x1b[200~hello\x1b[201~")
        read_until(terminal, b"hello")
        os.write(terminal, b"\r")
        assert not re.search(rb"\x1b\[(\d+;)*[349][0-8][;m]", read_until(terminal, b"You said: hello"))
        if ending:
            omni.send_signal(ending)
        else:
            os.write(terminal, b"\x03\x03")
        last = read_until(terminal, b"omni --resume")
        assert omni.wait(10) == code
        assert all(reset in last for reset in (b"\x1b[?1049l", b"\x1b[?25h", b"\x1b[?1000l", b"\x1b[?2004l"))
        assert termios.tcgetattr(child) == before
    finally:
        omni.kill()
        omni.wait()
        os.close(terminal)
        os.close(child)


def test_the_editor_gets_the_terminal_and_the_draft_and_its_text_is_sent(omni, server, monkeypatch):
    editor = omni.write("../editor", 'echo "editing $(cat "$1")"; read -r more; echo " $more" >> "$1"')
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", f"sh {shlex.quote(str(editor))}")
    monkeypatch.setenv("TERM", "xterm")
    terminal = omni.terminal()
    terminal.expect("coder:7b")
    terminal.type("apples\x07")
    terminal.expect("\x1b[?1049l")
    terminal.expect("editing apples")
    terminal.type("quinces\n")
    terminal.expect("\x1b[?1049h")
    terminal.expect("quinces")
    assert not server.chats
    terminal.type("\r")
    terminal.expect("Done.")
    terminal.type("\x03\x03")
    assert terminal.wait() == 0 and server.chats[0].messages[-1]["content"] == "apples quinces"


@pytest.mark.parametrize(("ahead", "later"), [("apples\r", ""), ("apples\rpears\r", "plums")])
def test_enter_before_the_first_frame_sends_a_line_but_not_a_paste(omni, server, monkeypatch, ahead, later):
    monkeypatch.setenv("TERM", "xterm")
    terminal = omni.terminal()
    terminal.type(ahead)
    if later:
        terminal.expect("coder:7b")
        terminal.type(f"\x1b[200~{later}\x1b[201~")
        terminal.expect(later)
        terminal.type("\r")
    terminal.expect("Done.")
    assert server.chats[0].messages[-1]["content"] == (ahead + later).replace("\r", "\n").strip()


@pytest.mark.parametrize(("program", "disabled"), [("iTerm.app", "1"), ("ghostty", None)])
def test_only_iterm_goes_without_kitty_keys_and_no_command_inherits_that(monkeypatch, program, disabled):
    monkeypatch.setenv("TERM_PROGRAM", program)
    for name in ("LC_TERMINAL", "TEXTUAL_DISABLE_KITTY_KEY"):
        monkeypatch.delenv(name, raising=False)
    with tui._textual_settings():
        assert os.environ.get("TEXTUAL_DISABLE_KITTY_KEY") == disabled
    assert "TEXTUAL_DISABLE_KITTY_KEY" not in os.environ
