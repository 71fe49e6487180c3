import os
import pty
import signal
import termios
import threading

import pytest

from tests.support import PATIENCE, Reply, Terminal, call

WRITE = call("write_file", path="a", content="new\n")
PROMPT, QUESTION, UP = "\x1b[?2004h> ", "? ", "\x1b[A"
PASTE = "\x1b[200~y\rtwo\r\x1b[201~"


@pytest.fixture
def start(omni, monkeypatch):
    """`before` is Python that runs first in the process."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("INPUTRC", os.devnull)
    ours, theirs = pty.openpty()

    def start(before=""):
        before = f"import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)\n{before}"
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        modes = termios.tcgetattr(ours)
        terminal = Terminal(omni.start("--plain", before=before, start_new_session=True, **streams), ours)
        os.close(theirs)
        terminal.is_restored = lambda: termios.tcgetattr(ours) == modes
        terminal.expect(PROMPT)
        return terminal

    yield start
    os.close(ours)


def said(server):
    return [message["content"] for message in server.chats[-1].messages if message["role"] == "user"]


def send(terminal, keys):
    terminal.type(keys)
    terminal.expect("[done")
    terminal.expect(PROMPT)


def hold(server, terminal, **reply):
    release = threading.Event()
    server.script(Reply("Busy", hold=release, **reply), "Fine.")
    terminal.type("go\r")
    assert server.holding.wait(PATIENCE)
    terminal.expect("Busy")
    return release


@pytest.mark.parametrize(
    ("keys", "message"),
    [("orld\x01w\r", "world"), ("one\\\rtwo\r", "one\ntwo"), (f"{PASTE}three\r", "y\ntwo\nthree")],
    ids=["editing", "backslash", "paste"],
)
def test_a_message_is_edited_sent_whole_and_recalled(server, start, keys, message):
    terminal = start()
    send(terminal, keys)
    send(terminal, f"{UP}\r")
    assert said(server) == [message, message]


@pytest.mark.parametrize("last", ["", "thr"])
def test_a_paste_with_no_marks_waits_for_enter(server, start, last):
    terminal = start()
    terminal.type(f"\to\tne\r\ttwo\r{last}")
    terminal.expect(f"two\n{PROMPT.replace('>', '...')}{last}")
    send(terminal, "ee\r")
    assert said(server) == [f"\to\tne\n\ttwo\n{last}ee"]


def test_a_paste_with_no_marks_is_one_message_during_a_turn(server, start):
    terminal = start()
    release = hold(server, terminal)
    terminal.type("one\rtwo\r")
    terminal.expect("two\n")
    release.set()
    terminal.expect(f"{PROMPT}one")
    send(terminal, "three\r")
    assert said(server) == ["go", "one\ntwo\nthree"]


def test_history_outlives_the_process(omni, server, start):
    send(start(), "remember me\r")
    terminal = omni.terminal("--plain")
    terminal.expect(PROMPT)
    terminal.type(UP)
    terminal.expect("remember me")


def test_tab_completes_commands_and_paths(omni, start):
    omni.write("src/parser.py")
    terminal = start()
    terminal.type("/mode pl\t\r")
    terminal.expect("plan")
    terminal.expect(PROMPT)
    send(terminal, "é @prsr\t\r")
    assert "é @src/parser.py " in (omni.home / "history.jsonl").read_text()


def test_ctrl_c_clears_every_line_of_a_message(server, start):
    terminal = start()
    terminal.type("one\\\rtwo")
    terminal.expect("... two")
    terminal.type("\x03")
    terminal.expect(PROMPT)
    send(terminal, "three\r")
    assert said(server) == ["three"]


def test_it_works_without_readline(omni, server, start):
    program = omni.write("no_readline.py", "raise ImportError")
    terminal = start(f"from omni.surfaces.plain import editor; editor._PROGRAM = {str(program)!r}")
    send(terminal, f"one\\\r{PASTE}\r")
    assert said(server) == ["one\ny\ntwo\n"]


def test_a_line_steers_and_half_a_line_waits_at_the_prompt(server, start):
    terminal = start()
    release = hold(server, terminal)
    terminal.type(f"{PASTE}three\rhalf")
    terminal.expect("Queued: y two three")
    release.set()
    terminal.expect("Sent to the model: y two three")
    terminal.expect(f"{PROMPT}half")
    send(terminal, " more\r")
    assert said(server) == ["go", "y\ntwo\nthree", "half more"]


@pytest.mark.parametrize(("begun", "rest"), [("y", ""), ("read", "y")])
def test_a_line_begun_before_a_question_is_a_message(omni, server, start, begun, rest):
    terminal = start()
    release = hold(server, terminal, calls=WRITE.calls)
    terminal.type(begun)
    terminal.expect(begun)
    release.set()
    terminal.expect(f"> {begun}")
    terminal.type(f"{rest}\r")
    terminal.expect(f"Queued: {begun}{rest}\n{QUESTION}")
    terminal.type("n\r")
    terminal.expect(PROMPT)
    assert not (omni.project / "a").exists() and said(server)[-1] == begun + rest


@pytest.mark.parametrize(("typed", "heard"), [("2", "Blue"), ("no, green", "no, green"), ("/tmp", "/tmp")])
def test_the_model_asks_a_question(omni, server, start, typed, heard):
    server.script(call("ask_user", question="Which colour", choices=["Red", "Blue"]), "Fine.")
    terminal = start()
    terminal.type("go\r")
    terminal.expect("[2] Blue\n")
    terminal.expect(QUESTION)
    send(terminal, f"{typed}\r")
    assert heard in server.chats[-1].messages[-1]["content"]
    assert len((omni.home / "history.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize(("seconds", "notify", "bells"), [(0, True, 2), (0, False, 0), (1000, True, 0)])
def test_a_long_turn_rings(omni, server, start, seconds, notify, bells):
    omni.configure(ui={"notify": notify})
    server.script(WRITE, "Fine.")
    terminal = start(f"from omni.surfaces import wording; wording.LONG_TURN_SECONDS = {seconds}")
    terminal.type("go\r")
    terminal.expect("[n]")
    terminal.expect(QUESTION)
    send(terminal, "y\r")
    assert terminal.screen.count("\a") == bells


@pytest.mark.parametrize("busy", [False, True], ids=["idle", "busy"])
@pytest.mark.parametrize("way", ["/quit\r", "\x04", signal.SIGTERM, signal.SIGHUP])
def test_leaving_restores_the_terminal(server, start, way, busy):
    terminal = start()
    if busy:
        hold(server, terminal)
    if isinstance(way, str):
        terminal.type(way)
    else:
        terminal.process.send_signal(way)
    assert terminal.wait() == (0 if isinstance(way, str) else 130)
    assert terminal.is_restored() and terminal.screen.rpartition("\x1b[?2004")[2].startswith("l")


def test_a_crash_restores_the_terminal(start):
    terminal = start("from omni.surfaces.plain.editor import Editor; del Editor._matches")
    terminal.type("\t")
    terminal.expect("AttributeError")
    assert terminal.process.wait(PATIENCE) == 1 and terminal.is_restored()
