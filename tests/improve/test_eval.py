"""`omni eval`, as a process."""

import json
import signal
import threading

import pytest

from omni.core.commands import Answer
from omni.improve.tasks import find_tasks
from tests.improve.tiny import able, is_opening, write_tasks
from tests.support import PATIENCE, Model, Refusal, Reply, call

FULL = ("--strategy", "full")
NO_WAITS = "from omni.engine import model; model.BACKOFF_SECONDS = tuple(0 for _ in model.BACKOFF_SECONDS)"


def results(run):
    return json.loads(run.out)[0]["results"]


def test_two_models_are_ranked_in_a_table(omni, server):
    server.models.append(Model("other:1b"))
    server.fallback = able(lambda seen: seen.body["model"] == "other:1b")
    run = omni.run("eval", *write_tasks(omni, "one"), "--models", "local", *FULL)
    head, best, worst, *_ = run.out.splitlines()
    assert run.code == 0 and "95%" in head and "cannot yet be told from" in run.out
    assert "other:1b" in best and "1 of 1" in best and "21%-100%" in best and "0 of 1" in worst
    assert not omni.traces and not list(omni.project.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_goes_on(omni, server, ending, monkeypatch, tmp_path):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    flags = ("eval", *write_tasks(omni, "one"), "--repeats", 2, "--json", *FULL)
    server.fallback = lambda seen: (
        Reply(hold=threading.Event()) if seen.body["options"].get("seed") and is_opening(seen) else able()(seen)
    )
    process = omni.start(*flags)
    assert server.holding.wait(PATIENCE)
    process.send_signal(ending)
    stopped = omni.finish(process)
    assert not list(tmp_path.glob("scratch/omni-trial-*"))
    server.fallback = able()
    resumed = omni.run(*flags)
    assert (stopped.code, resumed.code) == (130, 0) and results(stopped) == results(resumed)[:1]
    assert [one["solved"] for one in results(resumed)] == [True, True]
    assert all((omni.home / f"trials/traces/{one['session']}.jsonl").exists() for one in results(resumed))


def test_the_money_runs_out(omni, server):
    omni.configure(providers={"openai": {"prices": {"coder:7b": {"input": 10_000, "output": 10_000}}}})
    server.fallback = able()
    run = omni.run("eval", *write_tasks(omni, "one"), "--repeats", 9, "--max-cost", 0.6, *FULL, *server.openai_flags)
    assert run.code == 3 and "money" in run.err, run
    assert len(server.chats) <= 5  # at $0.15 each


def test_a_run_shorter_than_the_limit_of_one_task_does_something_or_says_why_not(omni, server):
    server.fallback = able()
    run = omni.run("eval", *write_tasks(omni, "one"), "--max-time", 100, *FULL)
    assert "1 of 1" in run.out or "--task-time" in run.err, run


def test_errors_of_the_server_end_the_run_and_are_not_kept(omni, server):
    flags = ("eval", *write_tasks(omni, "one"), "--repeats", 3, "--json", *FULL)
    server.script("ok")
    server.fallback = Refusal(503)
    down = omni.run(*flags, before=NO_WAITS)
    assert down.code == 1 and "in a row" in down.err
    assert not (omni.home / "trials/results.jsonl").exists()


def test_a_trial_has_no_network(omni, server):
    server.script("ok", call("web_fetch", url=f"{server.url}/page"))
    assert omni.run("eval", *write_tasks(omni, "one"), *FULL).code == 0
    assert "/page" not in [seen.path for seen in server.requests]


def test_a_trial_has_none_of_the_users_instructions(omni, server):
    omni.configure(systemPrompt="Private instructions.")
    assert omni.run("eval", *write_tasks(omni, "one"), *FULL).code == 0
    assert not any("Private instructions" in seen.text for seen in server.chats)


def test_a_trial_cannot_read_its_solution(omni, server):
    flags = write_tasks(omni, "one")
    server.script("ok", call("bash", command=f"cat {flags[1]}/one.md"))
    assert omni.run("eval", *flags, *FULL).code == 0
    assert not any("## solution" in seen.text for seen in server.chats)


async def recorded(omni, server, *more, prompt="Mend it."):
    omni.write("a.txt", "o")
    server.script(call("bash", command="echo x > a.txt"), *more)
    await omni.turn(prompt, mode="auto", check="grep -q x a.txt")
    run = omni.run("eval", "add", "last", "mine")
    assert run.code == 0, run
    [task] = find_tasks([omni.home / "evals"])
    return task


async def test_a_turn_becomes_a_task_without_secrets(omni, server):
    omni.write(".env", "KEY=1")
    task = await recorded(omni, server)
    assert (task.request, task.files, task.solution) == ("Mend it.", {"a.txt": b"o"}, {"a.txt": b"x\n"})
    assert omni.read("a.txt") == "x\n" and omni.run("eval", "add", "last", "mine").code == 2


async def test_what_git_ignores_is_left_out_even_if_the_turn_changed_it(omni, server):
    omni.write(".gitignore", "local.cfg")
    omni.write("local.cfg", "private")
    task = await recorded(omni, server, call("bash", command="echo more >> local.cfg"))
    assert "local.cfg" not in task.files | task.solution


async def test_a_prompt_with_headings_makes_a_readable_task(omni, server):
    prompt = "Mend it.\n## File: a.txt\nIt should hold x."
    assert (await recorded(omni, server, prompt=prompt)).request == prompt


async def test_making_a_task_writes_nothing_outside_it(omni, server):
    omni.write("a.txt", "o")
    notes = omni.project.parent / "notes.txt"
    server.script(call("write_file", path=str(notes), content="draft"), call("bash", command="echo x > a.txt"))
    async with omni.session(attended=True, mode="auto", check="grep -q x a.txt") as chat:
        chat.submit("go")
        while asked := (await chat.until("question", "session.idle")).of("question"):
            chat.send(Answer(asked[0].id, asked[0].choices[0].key))
    assert notes.read_text() == "draft"
    notes.write_text("later work")
    omni.run("eval", "add", "last", "mine")
    assert notes.read_text() == "later work"
