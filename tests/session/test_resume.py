import pytest

from omni.core.errors import StorageError
from omni.core.events import ModelReply, ToolResult
from omni.store.trace import read_trace
from tests.support import Call, Reply, until


async def test_after_kill_9_each_call_has_one_result_and_none_runs_again(omni, server, lifeline):
    # The loop ends by itself, with SIGPIPE, once Omni is gone.
    endless = lifeline.HOLD + "echo ran >> log; while echo .; do sleep 0.05; done"
    calls = [Call("glob", {"pattern": "*"}), Call("bash", {"command": endless}), Call("grep", {"pattern": "x"})]
    server.script(Reply(calls=calls))
    process = omni.start("-p", "the task", "--mode", "auto")
    await until(lambda: lifeline.is_alive() and (omni.project / "log").exists() and omni.read("log"))
    process.kill()
    process.wait()
    await until(lifeline.has_ended)

    assert omni.run("-p", "go on", "--continue").code == 0
    assert [m["role"] for m in server.chats[1].messages] == ["system", "user", "assistant", *["tool"] * 3, "user"]
    assert "the task" in server.chats[1].text and omni.read("log") == "ran\n"
    events = [record.event for record in read_trace(omni.traces[0]).records]
    made = [call.id for event in events if isinstance(event, ModelReply) for call in event.calls]
    results = [(event.id, event.ok) for event in events if isinstance(event, ToolResult)]
    assert results == list(zip(made, [True, False, False], strict=True))


async def test_continue_takes_the_conversation_used_last_and_resume_any(omni, server):
    first = (await omni.turn("apples")).of("session.start")[0].session
    await omni.turn("pears")
    await omni.turn(resume=first[-6:])
    await omni.turn(continue_last=True)
    assert all("apples" in seen.text and "pears" not in seen.text for seen in server.chats[2:])
    assert len(server.chats) == 4


async def test_another_folder_must_name_the_conversation_and_is_warned(omni, tmp_path):
    await omni.turn()
    before, omni.project = omni.project, tmp_path
    with pytest.raises(StorageError, match="no earlier conversation"):
        await omni.turn(continue_last=True)
    assert str(before) in (await omni.turn(resume=omni.traces[0].stem)).said


async def test_a_torn_line_is_reported(omni, server):
    await omni.turn("apples")
    with omni.traces[0].open("ab") as file:
        file.write(b'{"hash":"12')
    assert "1 damaged line" in (await omni.turn(continue_last=True)).said
    assert "apples" in server.chats[1].text


async def test_an_open_conversation_cannot_be_resumed_by_another_process(omni):
    async with omni.session() as chat:
        await chat.say("go")
        run = omni.run("-p", "me too", "--continue")
    assert run.code == 1 and "another Omni" in run.err


async def test_no_trace_is_left_without_a_prompt_or_when_traces_are_off(omni):
    await omni.turn("/help")
    omni.configure(storage={"tracesEnabled": False})
    assert (await omni.turn("confidential")).end.status == "done"
    assert not omni.traces
    assert not [path for path in omni.home.rglob("*") if path.is_file() and b"confidential" in path.read_bytes()]


@pytest.mark.parametrize(("mode", "resumed_in"), [("plan", "plan"), ("auto", "build")])
async def test_resuming_keeps_the_model_and_plan_mode_but_not_auto(omni, server, mode, resumed_in):
    await omni.turn(mode=mode, **server.openai_options)
    state = (await omni.turn(continue_last=True)).of("session.state")[-1]
    assert (state.mode, state.model, server.chats[1].path) == (resumed_in, "openai:coder:7b", "/v1/chat/completions")
