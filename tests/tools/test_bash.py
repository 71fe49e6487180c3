import os

import pytest

from omni.core.commands import Interrupt
from omni.tools.shell import Shell
from tests.support import call, until


async def test_it_runs_bash_in_the_project_and_reports_both_streams_and_the_code(omni):
    result = await omni.tool("bash", command="[[ -n $BASH ]] && pwd; echo oops >&2; exit 7")
    assert not result.ok and result.output == f"{omni.project}\noops\n[Exit code 7.]"


async def test_colours_and_progress_bars_are_dropped(omni):
    result = await omni.tool("bash", command=r"printf '\e[31mred\e[0m\r\n10%%\r100%%\n\e]0;title\a\xff\0'")
    assert result.output == "red\n100%\n\ufffd"


async def test_the_model_sees_64_kb_with_both_ends_and_the_true_size(omni, server):
    result = await omni.tool("bash", command="echo head; yes | head -c 5000000; echo tail")
    sent = server.chats[1].messages[-1]["content"]
    assert sent == result.output and len(sent.encode()) <= 64 * 1024
    assert sent.startswith("head") and "\ntail" in sent[-200:] and "5,000,010 bytes" in sent


async def test_output_is_bounded_while_it_is_read(tmp_path):
    shell, shown = Shell(tmp_path, os.environ), []
    finished = await shell.run(["bash", "-c", "echo head; yes | head -c 20000000; echo tail"], 60, shown.append)
    shell.close()
    assert finished.output.startswith("head") and finished.output.endswith("tail\n")
    assert len(finished.output) < 256 * 1024 + 100 and len("".join(shown)) <= 512 * 1024


async def test_live_output_keeps_a_character_that_arrives_in_two_parts(omni, server):
    server.script(call("bash", command=r"printf 'first\na\xc3'; until [ -e go ]; do sleep 0.01; done; printf '\xa9\n'"))
    async with omni.session(mode="auto") as chat:
        chat.submit("go")
        await chat.until("tool.output")
        omni.write("go")
        await chat.until("turn.end")
    assert "".join(event.text for event in chat.events.of("tool.output")) == "first\naé\n"


async def test_a_time_out_kills_the_group_and_keeps_the_output(omni, server, lifeline):
    server.script(call("bash", command=lifeline.HOLD + "trap '' TERM; echo begun; sleep 300 & wait", timeout=1))
    async with omni.session(mode="auto") as chat:
        [result] = (await chat.say("go")).results
        await until(lifeline.has_ended)
    assert not result.ok and result.output.startswith("begun\n[Killed after 1 s")


async def test_a_background_child_outlives_its_call_but_not_the_session(omni, server, lifeline):
    server.script(call("bash", command=lifeline.HOLD + "sleep 300 & echo started"))
    async with omni.session(mode="auto") as chat:
        assert (await chat.say("go")).results[0].output == "started"
        assert lifeline.is_alive()
    await until(lifeline.has_ended)


def test_a_command_has_no_input_and_no_terminal_even_when_omni_has(omni, server):
    server.script(call("bash", command="cat; read -r line || echo no input; (: </dev/tty) 2>&- || echo no terminal"))
    assert omni.terminal("-p", "go", "--mode", "auto").wait() == 0
    assert server.chats[1].messages[-1]["content"] == "no input\nno terminal"


async def test_pagers_editors_and_keys_are_not_passed_on(omni, monkeypatch):
    for name in ("PAGER", "GIT_PAGER", "EDITOR", "GIT_EDITOR", "SOME_API_KEY", "KEPT"):
        monkeypatch.setenv(name, "mine")
    result = await omni.tool("bash", command="echo $PAGER $GIT_PAGER $EDITOR $GIT_EDITOR $SOME_API_KEY $KEPT")
    assert result.output == "cat cat false true mine"


@pytest.mark.parametrize("command", ["echo \0", "kill -9 $$"])
async def test_a_command_that_cannot_finish_fails_only_its_call(omni, server, command):
    assert not (await omni.tool("bash", command=command)).ok
    assert len(server.chats) == 2


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs a list of processes")
async def test_a_child_in_a_group_of_its_own_is_killed(omni, server, lifeline):
    server.script(call("bash", command=f"timeout 60 bash -c '{lifeline.HOLD} echo up; sleep 60'; echo after"))
    async with omni.session(mode="auto") as chat:
        chat.submit("go")
        await chat.until("tool.output")
        chat.send(Interrupt())
        assert (await chat.until("turn.end")).end.status == "interrupted"
        await until(lifeline.has_ended)
