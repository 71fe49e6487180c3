import json
import signal
import subprocess
import threading

import pytest

from tests.support import PATIENCE, Call, Reply, call, until


def test_stdout_holds_only_the_answer(omni, server):
    omni.write("calc.py", "x = 1\n")
    edit = Call("edit", {"path": "calc.py", "old_text": "1", "new_text": "2"})
    server.script(Reply("Editing.", [edit]), "It is \x1b[31mtwo\x1b[0m.")
    run = omni.run("-p", "go", "--allow", "edit")
    assert (run.code, run.out, omni.read("calc.py")) == (0, "It is two.\n", "x = 2\n")
    assert "Editing." in run.err and "edit calc.py" in run.err


def test_json_has_the_public_events_and_fields(omni, server):
    omni.write("a", "one\u2028two")
    server.script(call("read_file", path="a"), call("write_file", path="b", content=""))
    run = omni.run("-p", "go", "--json", *server.openai_flags)
    events = [json.loads(line) for line in run.out.split("\n")[:-1]]
    first = {event["type"]: event for event in reversed(events)}
    assert events[0]["session"] == omni.traces[0].stem
    assert (first["tool.start"]["name"], first["tool.start"]["arguments"]) == ("read_file", {"path": "a"})
    assert (
        first["tool.result"].items() >= {"id": first["tool.start"]["id"], "ok": True, "output": "one\u2028two"}.items()
    )
    assert first["tool.denied"]["name"] == "write_file" and first["tool.denied"]["reason"]
    assert (run.code, events[-1]["type"], events[-1]["status"]) == (3, "turn.end", "blocked")


def test_a_budget_exits_3(omni, server):
    server.script(call("glob", pattern="*"))
    run = omni.run("-p", "go", "--max-steps", "1")
    assert (run.code, run.out) == (3, "") and "--max-steps" in run.err


def test_piped_input_is_attached_even_to_a_task_like_a_command(omni, server):
    assert omni.run("-p", "/help", piped=b"\xef\xbb\xbfone\r\ntwo \xff\r\n").code == 0
    sent = server.chats[0].messages[-1]["content"]
    assert sent.startswith("/help") and "\none\ntwo \ufffd\n" in sent


def test_piped_input_may_be_the_task(omni, server):
    omni.run("-p", "", piped="the task\n")
    assert server.chats[0].messages[-1]["content"] == "the task"


def test_too_much_input_is_refused(omni, server):
    run = omni.run("-p", "go", piped=b"x" * 10_000_001)
    assert run.code == 2 and "10 MB" in run.err and not server.chats


def test_an_open_but_silent_stdin_does_not_hang(omni):
    shorten = "from omni.surfaces.plain import task; task.FIRST_INPUT_SECONDS = 0.05"
    process = omni.start("-p", "go", stdin=subprocess.PIPE, before=shorten)
    assert process.wait(PATIENCE) == 0
    assert "none is attached" in omni.finish(process).err


def test_a_narrow_encoding_does_not_stop_the_output(omni, server, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    server.script("Café")
    run = omni.run("-p", "go \udcff")
    assert (run.code, run.out) == (0, "Caf?\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
async def test_a_signal_ends_the_turn_and_its_command(omni, server, lifeline, number):
    server.script(call("bash", command=lifeline.HOLD + "sleep 300"))
    process = omni.start("-p", "go", "--json", "--mode", "auto")
    await until(lifeline.is_alive)
    process.send_signal(number)
    run = omni.finish(process)
    assert (run.code, run.events.end.status, len(run.events.results)) == (130, "interrupted", 1)
    await until(lifeline.has_ended)


@pytest.mark.parametrize(
    "so_far", [{}, {"reasoning": "Hmm."}, {"text": "Well"}], ids=["prefill", "thinking", "writing"]
)
async def test_a_long_wait_is_shown(omni, server, tmp_path, so_far):
    release, log = threading.Event(), tmp_path / "stderr"
    server.script(Reply(hold=release, **so_far))
    shorten = "from omni.surfaces.plain import printer; printer.SLOW_SECONDS = printer.REMINDER_SECONDS = 0.05"
    with log.open("wb") as stderr:
        process = omni.start("-p", "go", stderr=stderr, before=shorten)
    await until(lambda: log.read_bytes().count("…".encode()) >= 3)
    release.set()
    assert omni.finish(process).code == 0
