import os
import shutil

import pytest

from omni.tools import background
from omni.tools.shell import Shell
from tests.support import Lifeline, call, until


@pytest.fixture(autouse=True)
def quick_first_look(monkeypatch):
    monkeypatch.setattr(background, "FIRST_LOOK_SECONDS", 0.3)


async def test_a_job_gives_only_its_new_output_and_can_be_stopped(omni):
    started, _, news, nothing, stopped = await omni.tools(
        call("start_command", command="echo ready; until [ -e go ]; do sleep 0.02; done; echo more; sleep 60"),
        call("write_file", path="go", content=""),
        call("read_output", job=1, wait=20),
        call("read_output", job=1),
        call("stop_command", job=1),
    )
    assert "Job 1 is running" in started.output and "more" in news.output
    assert (started.output + news.output).count("ready") == 1
    assert "No new output" in nothing.output and "was stopped" in stopped.output


async def test_a_job_that_fails_at_once_says_so_and_an_unknown_one_is_named(omni, monkeypatch):
    monkeypatch.setattr(background, "FIRST_LOOK_SECONDS", 20)
    failed, unknown = await omni.tools(
        call("start_command", command="echo no port; exit 7"), call("read_output", job=5)
    )
    assert not failed.ok and "no port" in failed.output and "exit code 7" in failed.output
    assert not unknown.ok and "no job 5" in unknown.output


async def test_jobs_outlive_the_turn_and_end_with_omni(omni, server):
    lifeline = Lifeline(omni.project)
    server.script(call("start_command", command=f"{Lifeline.HOLD} sleep 60"))
    async with omni.session(mode="auto") as chat:
        await chat.say("go")
        await until(lifeline.is_alive)
    await until(lifeline.has_ended)


async def test_starting_a_job_needs_the_same_approval_as_any_command(omni, server):
    server.script(call("start_command", command="touch made"))
    assert (await omni.turn(mode="build")).of("tool.denied") and not (omni.project / "made").exists()
    server.script(call("start_command", command="touch made"), call("read_output", job=1, wait=20))
    await omni.turn(mode="build", allow=("bash",))
    assert (omni.project / "made").exists()


async def test_clear_ends_the_jobs_and_says_so(omni, server):
    lifeline = Lifeline(omni.project)
    server.script(call("start_command", command=f"{Lifeline.HOLD} sleep 60"))
    async with omni.session(mode="auto") as chat:
        await chat.say("go")
        await until(lifeline.is_alive)
        assert "Stopped 1 background job" in (await chat.say("/clear")).said
        await until(lifeline.has_ended)


@pytest.mark.skipif(not os.path.isdir("/proc") or not shutil.which("bash"), reason="needs a list of processes")
async def test_a_child_in_a_group_of_its_own_ends_with_the_shell(omni):
    lifeline, shell = Lifeline(omni.project), Shell(omni.project, os.environ)
    await shell.run(["bash", "-c", f"{Lifeline.HOLD} set -m; sleep 60 &"], 20)
    await until(lifeline.is_alive)
    shell.close()
    await until(lifeline.has_ended)
