import asyncio
import threading

import pytest

from omni.cli import main
from tests.protocols.writing import BRANCHES, CHAIN, install, optional, outputs, play, protocol, step, titles
from tests.subagents.shelf import write
from tests.support import PATIENCE, Reply, Run


@pytest.fixture
def here(omni, monkeypatch, capsys):
    """Runs a command that holds no conversation, in this process."""
    monkeypatch.chdir(omni.project)
    return lambda *arguments: Run(main(list(map(str, arguments))), *capsys.readouterr())


def test_the_list_has_origins_and_inputs_and_a_projects_own_once_trusted(omni, here):
    install(omni, step("only", "ghost", "result"))
    own = omni.write(".omni/protocols/own/PROTOCOL.md", protocol(*CHAIN, name="own"))
    run = here("protocol")
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in run.out.splitlines()}
    assert list(rows) == ["job", "fix", "review", "verify"] and "omni trust" in run.err
    assert rows["job"].startswith("user Not valid") and rows["review"].startswith("shipped [diff] [request]")
    assert str(own) in here("trust").out and here("protocol", "list").out.split()[:3] == ["own", "project", "task"]
    omni.write(own, protocol(*CHAIN, name="own", more="And more."))
    assert "project " not in here("protocol").out.split("\n")[0]


def test_validate_takes_files_folders_and_names_and_reports_on_each(omni, here):
    omni.write("good/protocol.md", "\ufeff" + protocol(*CHAIN).replace("\n", "\r\n"))
    bad = omni.write("bad.md", protocol(step("only", "task ghost", "result"), more="## Step: nobody"))
    assert here("protocol", "validate", "good", "FIX").code == 0
    run = here("protocol", "validate", bad, "good")
    assert f"{bad}:11: V3: " in run.out and f"{bad}:15: V7: " in run.out and f"{bad} has 2 faults." in run.out
    assert run.code == 1 and run.out.endswith("is valid.\n")


@pytest.mark.parametrize("content", [protocol(*CHAIN, more="a" * 256 * 1024), b"\0\xff\0", None], ids=range(3))
def test_a_file_too_big_or_not_text_or_not_there_is_refused(omni, here, content):
    if content:
        omni.write("odd.md", content)
    run = here("protocol", "validate", "odd.md")
    assert run.code == 1 and "odd.md" in run.err and not run.out


def test_view_draws_only_a_valid_protocol(omni, here):
    activity, state = here("protocol", "view", "fix").out, here("protocol", "view", "fix", "--state").out
    assert activity.startswith("stateDiagram-v2\n") and state.startswith(activity) and "class check pending" in state
    install(omni, step("only", "task ghost", "result"))
    run = here("protocol", "view", "job")
    assert run.code == 1 and "V3" in run.err and not run.out


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["view"], "Name a protocol"),
        (["run", "fox"], "There are: fix"),
        (["run", "fix", "bug=a", "bug=b"], "given twice"),
        (["run", "fix", "a", "bug=b"], "Name the input"),
        (["run", "fix", "@absent.txt"], "Cannot read absent.txt"),
    ],
)
def test_a_wrong_command_line_says_what_to_do(here, arguments, reason):
    run = here("protocol", *arguments)
    assert run.code == 2 and reason in run.err


def test_a_run_takes_text_a_file_and_standard_input_and_prints_its_steps(omni, server):
    first = BRANCHES[0] | {"needs": ["task", "map", optional("hint")]}
    install(omni, first, *BRANCHES[1:], inputs=["task", "map", optional("hint")])
    omni.write("map.txt", "north")
    play(server, sort="OUTCOME: big")
    run = omni.run("protocol", "run", "job", "shift", "it", "map=@map.txt", "--no-probe", "hint=-", piped="gently\n")
    assert all(one in server.chats[0].text for one in ("<task>\nshift it\n", "<map>\nnorth\n", "<hint>\ngently\n"))
    [file] = omni.home.glob("outputs/*/result.md")
    assert run.code == 0 and run.out == "## result\n\nMade by tell.\n" and f"Wrote {file}" in run.err
    lines = [line for line in run.err.split("\n") if line.startswith("[")]
    assert [line.split(":")[0] for line in lines[:4]] == [
        *("[active] sort", "[complete] sort", "[skipped] toss", "[active] roll")
    ]
    assert "boulder" in lines[1]


def test_piped_text_is_the_required_input_that_is_left_and_a_missing_one_fails(omni):
    install(omni, step("echo", "task map", "result", x_model="none"), inputs="task map")
    command = ("protocol", "run", "job", "go", "--no-probe", "--json")
    assert omni.run(*command, piped="north").events.of("protocol.start")[0].inputs == {"task": "go", "map": "north"}
    run = omni.run(*command)
    assert run.code == 1 and "`map` is missing" in run.events.end.reason


def test_after_a_kill_a_run_goes_on_without_its_finished_steps(omni, server, here):
    install(omni, *CHAIN)
    play(server, first=[write("a.txt"), "Drafted."], second=[Reply("Half", hold=threading.Event()), "Whole."])
    command = ("protocol", "run", "job", "--no-probe", "--mode", "auto", "--json")
    process = omni.start(*command, "go")
    assert server.holding.wait(PATIENCE)
    process.kill()
    process.wait()
    drawn = here("protocol", "view", "--run", "last").out
    assert "class first complete" in drawn and "class third pending" in drawn
    run = omni.run(*command, "--continue")
    assert run.code == 0 and outputs(run.events) == {"result": "Made by third."}
    assert titles(server) == ["first", "first", "second", "second", "third"] and "Drafted." in server.chats[3].text
    assert "class third complete" in here("protocol", "view", "--run", "last").out


def test_a_runs_trace_is_sound_and_shows_its_steps(omni, server, here):
    install(omni, *BRANCHES)
    play(server, sort="OUTCOME: big", roll=[write("a.txt"), "Rolled."])
    asyncio.run(omni.turn("/job go", mode="auto"))
    run = here("trace", "check", "last", "--status", "done", "--max-errors", "0")
    assert run.code == 0, run.out
    assert here("trace", "verify", "last").code == 0 and "sort: complete big" in here("trace", "show", "last").out
    assert "class toss skipped" in here("protocol", "view", "job", "--run", "last").out
    assert "has no run of fix" in here("protocol", "view", "fix", "--run", "last").err


def test_at_a_terminal_it_asks_for_an_input_and_exits_with_the_runs_code(omni):
    terminal = omni.terminal("protocol", "run", "verify", "--no-probe")
    terminal.expect("needs `claim`")
    terminal.expect("? ")
    terminal.type("add adds\n")
    terminal.expect("The claim is not verified.")
    assert terminal.wait() == 3
