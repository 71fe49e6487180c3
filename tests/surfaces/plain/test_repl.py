import sys
import threading

import pytest

from omni.core.events import ModelReply, Plan
from omni.core.plans import PlanStep
from omni.surfaces.plain.printer import Printer
from tests.support import PATIENCE, Refusal, Reply, call

WRITE = call("write_file", path="a", content="new\n")
PROMPT, QUESTION = "\n> ", "\n? "


@pytest.mark.parametrize(("flags", "ending"), [(["--plain"], "\n/quit\nnever\n"), ([], "")])
def test_piped_lines_are_prompts_and_commands(omni, server, flags, ending):
    server.script("One.", "Two.")
    run = omni.run(*flags, piped=f"first\r\n\n/mode\nsecond{ending}")
    one, mode, two = run.out.splitlines()
    assert (run.code, one, two) == (0, "One.", "Two.") and "build" in mode
    assert [seen.messages[-1]["content"] for seen in server.chats] == ["first", "second"]


def test_a_piped_line_is_never_an_approval(omni, server):
    server.script(WRITE)
    assert omni.run("--plain", piped="go\ny\n").code == 3
    assert not (omni.project / "a").exists() and server.chats[-1].messages[-1]["content"] == "y"


def test_a_script_goes_on_after_an_error_and_reports_it(omni, server):
    server.script(Refusal(400), "Fine.")
    run = omni.run("--plain", piped="one\ntwo\n")
    assert (run.code, run.out) == (1, "Fine.\n")


def test_a_pipe_gets_no_escape_codes_and_leaves_no_history(omni, server):
    omni.configure(ui={"showThinking": True})
    server.script(Reply("One.", reasoning="Let me see."), "Two.")
    run = omni.run("--plain", piped="first\\\nsecond\n")
    assert run.out == "One.\nTwo.\n" and run.err.count("Thinking: Let me see.\n") == 1
    assert "\x1b" not in run.err and not (omni.home / "history.jsonl").exists()


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (r"printf 'a\n1%%\r2%%\nb'; exit 3", "a\n2%\nb\n[Exit code 3.]\n"),
        ("seq 20000; printf end", "".join(f"{number}\n" for number in range(1, 20001)) + "end\n"),
    ],
    ids=["failing", "clipped"],
)
def test_a_shell_line_shows_its_output_once(omni, command, shown):
    assert omni.run("--plain", "--mode", "auto", piped=f"!{command}\n").out == shown


@pytest.fixture
def terminal(omni, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")  # which is sent no escape codes
    terminal = omni.terminal("--plain")
    terminal.expect(PROMPT)
    return terminal


def leave(terminal):
    terminal.expect(PROMPT)
    terminal.type("\x04")
    assert terminal.wait() == 0


def test_a_person_sees_the_diff_and_approves(omni, server, terminal):
    server.script(WRITE)
    terminal.type("go\n")
    terminal.expect("+new")
    terminal.expect(QUESTION)
    terminal.type("a moment, please\n")
    terminal.expect(QUESTION)
    assert not (omni.project / "a").exists()
    terminal.type("Yes\n")
    leave(terminal)
    assert omni.read("a") == "new\n" and f"--resume {omni.traces[0].stem}" in terminal.screen


def test_what_was_typed_before_a_question_does_not_answer_it(omni, server, terminal):
    release = threading.Event()
    server.script(Reply(calls=WRITE.calls, hold=release))
    terminal.type("go\n")
    assert server.holding.wait(PATIENCE)
    terminal.type("y\n")
    terminal.expect("y\n")
    release.set()
    terminal.expect(QUESTION)
    terminal.type("n wrong file\n")
    leave(terminal)
    assert not (omni.project / "a").exists() and "wrong file" in server.chats[1].text


def test_a_question_reveals_control_codes(server, terminal):
    server.script(call("bash", command="touch a #\r\x1b[2Kls"))
    terminal.type("go\n")
    terminal.expect(r"touch a #\r\x1b[2Kls")
    terminal.expect(QUESTION)
    terminal.type("n\n")
    leave(terminal)
    assert "\x1b" not in terminal.screen


@pytest.mark.parametrize(
    ("reply", "shown"), [(Reply("Busy", hold=threading.Event()), "Busy"), (WRITE, QUESTION)], ids=["reply", "question"]
)
def test_ctrl_c_stops_the_turn_and_not_the_repl(omni, server, terminal, reply, shown):
    server.script(reply, "Still here.")
    terminal.type("go\n")
    terminal.expect(shown)
    terminal.type("\x03")
    terminal.expect(PROMPT)
    terminal.type("again\n")
    terminal.expect("Still here.")
    leave(terminal)
    assert not (omni.project / "a").exists()


def test_a_plan_that_the_reply_lists_is_printed_once(capsys):
    printer, steps = Printer(sys.stdout), (PlanStep("Create `a.txt`"), PlanStep("Test it"))
    for event in (ModelReply("1. Create `a.txt`\n2. Test it"), *[Plan("goal", steps, "proposed")] * 2):
        printer.show(event)
    assert capsys.readouterr().err.startswith("Plan · 2 steps, as above\nPlan\n1. Create")
