"""Each fault gets its exit code and a message with the fix. The harness fails any run that shows a traceback."""

import os
import subprocess

import pytest

from tests.support import Raw, call


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--frobnicate"], "--frobnicate"),
        (["fix", "it"], "-p"),
        (["--json"], "-p"),
        (["-p", " "], "empty"),
        (["-p", "go", "--max-steps", "0"], "above 0"),
        (["--continue", "--resume", "x"], "--continue"),
    ],
)
def test_wrong_usage(omni, server, arguments, named):
    run = omni.run(*arguments)
    assert (run.code, run.out) == (2, "") and named in run.err.splitlines()[-1] and not server.chats


@pytest.mark.parametrize(
    ("arguments", "variables", "fix"),
    [
        ([], {"OLLAMA_HOST": "DEAD"}, "ollama pull"),
        (["--model", "ollama:m"], {"OLLAMA_HOST": "DEAD"}, "ollama serve"),
        (["--model", "openai:m", "--base-url", "DEAD"], {}, "Start the server"),
        (["--model", "openai:m", "--base-url", "nonsense"], {}, "http://"),
        (["--model", "openai:m", "--base-url", "DEAD/\udcff"], {}, "Start the server"),
        (["--model", "ollama:nope"], {}, "ollama pull nope"),
        (["--model", "ollama:\udcff"], {}, "ollama pull"),
        (["--model", "mock:missing.json"], {}, "mock:echo"),
        (["--resume", "nope"], {}, "omni sessions"),
        ([], {"OMNI_CONFIG": "missing.json"}, "OMNI_CONFIG"),
        ([], {"OMNI_CONFIG": "~no-such-user/c.json"}, "OMNI_CONFIG"),
        ([], {"OMNI_CONFIG": "file"}, "line 1"),
        ([], {"OMNI_HOME": "file/home"}, "OMNI_HOME"),
    ],
)
def test_a_run_that_cannot_start(omni, server, monkeypatch, dead_url, arguments, variables, fix):
    omni.write("file", "{,")
    for name, value in variables.items():
        monkeypatch.setenv(name, value.replace("DEAD", dead_url))
    run = omni.run("-p", "go", *(argument.replace("DEAD", dead_url) for argument in arguments))
    assert (run.code, run.out) == (1, "") and fix in run.err and not server.chats
    assert len(run.err.splitlines()) <= 5


@pytest.mark.parametrize(("key", "fix"), [("sk-wrong-one", "OPENAI_API_KEY"), ("sk-wrong\none", "Enter it again")])
def test_a_bad_key_is_never_shown_or_stored(omni, server, monkeypatch, key, fix):
    server.key = "sk-right"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    run = omni.run("-p", "go", "--json", *server.openai_flags)
    assert (run.code, run.events.end.status) == (1, "error") and fix in run.err
    assert "sk-wrong" not in run.out + run.err + omni.traces[0].read_text()


def test_a_server_that_is_not_a_model_server(omni, server):
    server.overrides["/api/ps"] = Raw([b"<html>Welcome</html>"], "text/html")
    run = omni.run("-p", "go", "--model", "ollama:m")
    assert run.code == 1 and server.url in run.err


def test_a_project_folder_that_is_gone(omni):
    run = omni.run("-p", "go", before="import os; os.rmdir(os.getcwd())")
    assert run.code == 1 and "no longer exists" in run.err


async def test_a_full_disk_stops_the_turn_before_it_acts_and_loses_nothing(omni, server):
    await omni.turn("apples")
    [trace] = omni.traces
    saved = trace.read_bytes()
    server.script(call("write_file", path="a", content="x" * 4000))
    run = omni.run("-p", "go", "--continue", "--mode", "auto", file_limit=len(saved) + 3000)
    assert run.code == 1 and "Free some space" in run.err
    assert trace.read_bytes().startswith(saved) and not (omni.project / "a").exists()
    assert (await omni.turn(continue_last=True)).end.status == "done"
    assert "apples" in server.chats[-1].text


def test_a_full_disk_leaves_an_edited_file_whole(omni, server):
    content = "first\n" + "line\n" * 100_000
    omni.write("big", content)
    server.script(call("edit", path="big", old_text="first", new_text="changed"))
    run = omni.run("-p", "go", "--json", "--mode", "auto", file_limit=200_000)
    assert not run.events.results[0].ok
    assert omni.read("big") == content and os.listdir(omni.project) == ["big"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_output_to_a_full_disk(omni, flags):
    with open("/dev/full", "wb") as full:
        run = omni.run("-p", "go", *flags, stdout=full)
    assert run.code == 1 and "Free some space" in run.err and "Exception" not in run.err


def test_a_reader_that_leaves_early(omni):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        run = omni.run("-p", "go", "--json", stdout=pipe)
    assert run.code == 1 and "Broken" not in run.err


def test_closed_standard_streams(omni, server):
    # Python sets a stream to None when it starts with that descriptor closed.
    run = omni.run("-p", "go", before="import sys; sys.stdin = sys.stdout = None", stdout=subprocess.DEVNULL)
    assert run.code == 0 and server.chats


def test_a_fault_at_the_start_is_a_turn_end_under_json(omni):
    omni.write(omni.home / "config.json", "{")
    run = omni.run("-p", "go", "--json")
    assert (run.code, run.events.end.status) == (1, "error") and "config.json" in run.events.end.reason
