import asyncio
import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from acp import RequestError, schema

from tests.support import Lifeline, Reply, call, until
from tests.surfaces.acp.editor import started
from tests.tools.mcp import shop
from tests.tools.mcp.website import Website

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_commands_are_listed_after_the_response_and_their_output_is_shown(editor, project):
    thread = await editor.open(project)
    [listed] = await until(lambda: thread.updates("available_commands_update"))
    first = next(one for one in editor.wire if thread.id in json.dumps(one))
    assert first["result"]["modes"]["currentModeId"] == first["result"]["configOptions"][0]["currentValue"] == "build"
    names = {one["name"] for one in listed["availableCommands"]}
    assert names >= {"undo", "fix", "model"} and not names & {"clear", "continue", "fork", "quit", "exit", "theme"}
    assert await thread.say("/help") == "end_turn" and "```\n/" in thread.text and "/clear" not in thread.text
    await thread.say("/Clear")
    assert "Start a new conversation in the editor" in thread.text
    await thread.say("/udno")
    assert "Did you mean /undo?" in thread.text
    await thread.say("/auto")
    assert thread.updates("current_mode_update")[0]["currentModeId"] == "auto"
    await editor.agent.set_config_option(config_id="mode", session_id=thread.id, value="plan")
    await thread.say("/session")
    assert thread.id in thread.text and "plan" in thread.text


async def test_a_closed_conversation_is_listed_replayed_and_goes_on(editor, model, project):
    thread = await editor.open(project, mode="auto")
    model.script(call("write_file", path="a.txt", content="jam\n"), Reply("Written.", reasoning="Hm."), "Regretted.")
    await thread.say("Write it")
    live = thread.calls
    await thread.say("A mistake")
    await thread.say("/rewind 2")
    await editor.agent.close_session(session_id=thread.id)
    with pytest.raises(RequestError, match="Load it"):
        await thread.say("hello")
    [listed] = (await editor.agent.list_sessions(cwd=str(project))).sessions
    assert (listed.session_id, listed.title, listed.cwd) == (thread.id, "Write it", str(project))
    assert listed in (await editor.agent.list_sessions()).sessions
    assert not (await editor.agent.list_sessions(cwd=str(project), cursor="1")).sessions
    loaded = await editor.load(project, thread.id)
    said = [loaded.chunks(kind) for kind in ("user_message", "agent_thought", "agent_message")]
    assert said == ["Write it", "Hm.", "Written."] and loaded.calls == live
    await loaded.say("And now?")
    assert "Written." in model.chats[-1].text


async def test_closing_cancels_the_turn(editor, model, project):
    model.script(Reply("So far so good", hold=threading.Event()))
    thread = await editor.open(project)
    turn = asyncio.create_task(thread.say("go"))
    await until(lambda: "So far" in thread.text)
    await editor.agent.close_session(session_id=thread.id)
    assert await turn == "cancelled"


async def test_errors_name_the_fix(editor, project):
    thread = await editor.open(project)
    await thread.say("go")
    for request, said in [
        (editor.open("relative"), "absolute path"),
        (editor.open(project / "missing"), "absolute path"),
        (editor.load(project, "unheard-of"), "no saved conversation"),
        (editor.load(project, thread.id[:-1]), "no saved conversation"),
        (editor.agent.list_sessions(cursor="-1"), "not a cursor"),
        (editor.agent.set_session_mode(session_id=thread.id, mode_id="wild"), "plan, build, auto"),
    ]:
        with pytest.raises(RequestError, match=said):
            await request


async def test_an_untrusted_config_is_ignored_and_the_user_is_told(editor, model, project):
    (project / ".omni").mkdir()
    (project / ".omni/config.json").write_text('{"modes": {"default": "auto"}}')
    model.script(call("bash", command="touch made"))
    await (thread := await editor.open(project)).say("go", answers=["n"])
    assert thread.asked and "omni trust" in thread.text


async def test_the_editors_mcp_servers_get_their_values_as_they_are(editor, model, project):
    website, value = Website(), "${QUINCE} $${UNSET:-x}"
    arguments = ["-S", str(Path(shop.__file__)), "1", "extras"]
    thread = await editor.open(
        project,
        schema.McpServerStdio(
            name="shop", command=sys.executable, args=arguments, env=[schema.EnvVariable(name="NOTE", value=value)]
        ),
        schema.HttpMcpServer(name="site", url=website.url, headers=[schema.HttpHeader(name="X-Note", value=value)]),
        mode="auto",
    )
    model.script(call("mcp__shop__environment"), call("mcp__site__price_0", item="fig"))
    await thread.say("go")
    await editor.agent.close_session(session_id=thread.id)
    website.close()
    assert f'"NOTE": "{value}"' in model.chats[-1].text and "fig costs 4" in model.chats[-1].text
    assert {headers["X-Note"] for headers in website.headers_seen} == {value}
    assert not (editor.home / "config.json").exists()


@pytest.mark.parametrize("ending", ["end of input", "SIGTERM"])
async def test_a_process_from_having_no_model_to_leaving_in_mid_command(omni, server, lifeline, ending):
    server.script(call("bash", command=Lifeline.HOLD + "sleep 60"))
    models, server.models = server.models, []
    async with started("--mode", "auto") as editor:
        await editor.initialize()
        with pytest.raises(RequestError, match="ollama pull"):
            await editor.open(omni.project)
        server.models = models
        turn = asyncio.create_task((await editor.open(omni.project)).say("go"))
        await until(lifeline.is_alive)
        editor.process.send_signal(signal.SIGTERM) if ending == "SIGTERM" else editor.process.stdin.close()
        await until(lambda: editor.process.returncode is not None)
        await asyncio.gather(turn, return_exceptions=True)
    assert editor.process.returncode == 0 and lifeline.has_ended()
    assert '"status":"interrupted"' in omni.traces[0].read_text()


async def test_it_needs_pipes_and_nothing_else_reaches_them(omni):
    noisy = "import atexit; atexit.register(print, 'stray')"
    piped, unpiped = omni.start("acp", before=noisy, stdin=subprocess.PIPE), omni.start("acp")
    piped.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 9}}\n')
    piped.stdin.flush()
    assert json.loads(piped.stdout.readline())["result"]["protocolVersion"] == 1
    run, refused = omni.finish(piped), omni.finish(unpiped)
    assert (run.code, run.out, run.err) == (0, "", "stray\n")
    assert refused.code == 2 and "docs/editors.md" in refused.err
