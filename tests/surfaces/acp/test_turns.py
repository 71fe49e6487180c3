import asyncio
import threading
from base64 import b64encode

import pytest
from acp import RequestError, schema

from tests.support import Lifeline, Model, Refusal, Reply, call, until
from tests.surfaces.acp.editor import shown

pytestmark = pytest.mark.asyncio(loop_scope="module")
PNG = b64encode(b"\x89PNG\r\n\x1a\n").decode()


async def test_words_and_thoughts_stream_once_and_usage_follows(editor, model, project):
    release, thread = threading.Event(), await editor.open(project)
    model.script(Reply("Quinces ripen in late autumn.", reasoning="Think of fruit.", hold=release, usage=(70, 7)))
    turn = asyncio.create_task(thread.say("When?"))
    await until(lambda: "late autumn" in thread.text)
    release.set()
    assert await turn == "end_turn"
    assert (thread.text, thread.chunks("agent_thought")) == ("Quinces ripen in late autumn.", "Think of fruit.")
    [usage] = thread.updates("usage_update")
    assert usage["used"] == 77 < usage["size"]


async def test_calls_and_reasoning_written_as_text_stay_out_of_the_message(editor, model, project):
    (project / "a.txt").write_text("one\ntwo\n")
    written = '<tool_call>{"name": "read_file", "arguments": {"path": "a.txt", "offset": 2}}</tool_call>'
    model.script(f"I will look.\n{written}", "<think>Easy.</think>It says two.")
    await (thread := await editor.open(project)).say("What is in a.txt?")
    assert (thread.text, thread.chunks("agent_thought")) == ("I will look.\n\nIt says two.", "Easy.")
    [read] = thread.calls
    assert (read["kind"], read["title"], read["status"]) == ("read", "Read a.txt", "completed") and "two" in shown(read)
    assert read["locations"] == [{"path": str(project / "a.txt"), "line": 2}]


async def test_links_resources_and_images_reach_the_model(editor, model, project):
    model.models = [Model("coder:7b", ("completion", "tools", "vision"))]
    (project / "a b.txt").write_text("first\nmedlar\nlast\n")
    unsaved = schema.TextResourceContents(uri=(project / "new.py").as_uri(), text="touch ran")
    thread = await editor.open(project)
    await thread.say(
        "!echo",
        schema.ResourceContentBlock(name="a b.txt", uri=(project / "a b.txt").as_uri() + "#L2:2"),
        schema.ResourceContentBlock(name="page", uri="notes://page"),
        schema.EmbeddedResourceContentBlock(resource=unsaved),
        schema.ImageContentBlock(mime_type="image/png", data=PNG),
    )
    seen = model.chats[-1]
    assert '!echo @"a b.txt:2-2" notes://page new.py\n\nThe user attached new.py:\n```\ntouch ran' in seen.text
    assert "medlar" in seen.text and "first\n" not in seen.text and not thread.calls
    assert [image for message in seen.messages for image in message.get("images", ())] == [PNG]
    for block, said in [
        (schema.ImageContentBlock(mime_type="image/png", data="not base64!"), "base64"),
        (schema.ImageContentBlock(mime_type="image/tiff", data=PNG), "PNG"),
        (schema.AudioContentBlock(mime_type="audio/wav", data=PNG), "no audio"),
    ]:
        with pytest.raises(RequestError, match=said):
            await thread.say(block)


async def test_an_edit_is_asked_with_its_diff_and_always_is_remembered(editor, model, project):
    (project / "a.txt").write_text("one\ntwo")
    edit = call("edit", path="a.txt", old_text="two", new_text="2")
    model.script(call("read_file", path="a.txt"), edit, call("write_file", path="b.txt", content="new\n"))
    thread = await editor.open(project)
    assert await thread.say("go", answers=["a"]) == "end_turn"
    [asked], (_, edited, written) = thread.asked, thread.calls
    diff = {"type": "diff", "path": str(project / "a.txt"), "oldText": "one\ntwo", "newText": "one\n2"}
    assert [one["kind"] for one in asked["options"]] == ["allow_once", "allow_always", "allow_always", "reject_once"]
    assert asked["toolCall"]["toolCallId"] == edited["toolCallId"] and diff in asked["toolCall"]["content"]
    assert (edited["kind"], edited["title"], edited["content"]) == ("edit", "Edit a.txt", [diff])
    assert edited["locations"] == [{"path": diff["path"], "line": 2}] and (project / "a.txt").read_text() == "one\n2"
    assert written["content"] == [{"type": "diff", "path": str(project / "b.txt"), "newText": "new\n"}]


async def test_anything_but_a_clear_yes_refuses(editor, model, project):
    thread = await editor.open(project)
    for answer in ("n", "unheard of", schema.DeniedOutcome(), RequestError.internal_error()):
        model.script(call("bash", command="touch made"))
        assert await thread.say("go", answers=[answer]) == "end_turn"
        assert (
            "touch made" in shown(thread.asked[0]["toolCall"]) and "touch made" in thread.asked[0]["toolCall"]["title"]
        )
        assert [one["status"] for one in thread.calls] == ["failed"] and "You refused" in thread.text
    assert not (project / "made").exists()


async def test_output_is_live_and_cancel_ends_the_command(editor, model, project):
    lifeline, thread = Lifeline(project), await editor.open(project, mode="auto")
    model.script(call("bash", command=Lifeline.HOLD + "seq 5000; sleep 60"))
    turn = asyncio.create_task(thread.say("go"))
    await until(lambda: thread.calls and "5000\n" in shown(thread.calls[0]))
    assert (thread.calls[0]["kind"], thread.calls[0]["status"]) == ("execute", "in_progress")
    await editor.agent.cancel(session_id=thread.id)
    assert await turn == "cancelled" and thread.calls[0]["status"] == "failed"
    await until(lifeline.has_ended)
    lifeline.close()


async def test_cancel_during_a_question_leaves_other_threads_alone(editor, model, project):
    thread, other = await editor.open(project), await editor.open(project)
    model.script(call("bash", command="touch made"), "From the other.")
    turn = asyncio.create_task(thread.say("go", answers=[asyncio.Future()]))
    await until(lambda: thread.asked and not editor.answers)
    assert await other.say("hello") == "end_turn" and (other.text, thread.text) == ("From the other.", "")
    await editor.agent.cancel(session_id=thread.id)
    assert await turn == "cancelled" and not (project / "made").exists()
    assert await thread.say("again") == "end_turn" and thread.text == "Done."


async def test_a_prompt_during_a_turn_waits_for_it(editor, model, project):
    release, thread = threading.Event(), await editor.open(project)
    model.script(Reply("The first reply", hold=release), "The second reply")
    first = asyncio.create_task(thread.say("one"))
    await until(lambda: "The first" in thread.text)
    second = asyncio.create_task(thread.say("two"))
    await editor.initialize()  # by its response, the prompt has arrived
    release.set()
    assert await asyncio.gather(first, second) == ["end_turn"] * 2 and thread.text.endswith("The second reply")


async def test_a_turn_that_fails_or_runs_out_of_steps_says_why(editor, model, project):
    thread = await editor.open(project)
    model.script(Refusal(400, "no such quince"))
    with pytest.raises(RequestError, match="no such quince"):
        await thread.say("go")
    assert "no such quince" in thread.text
    for number in range(6):
        (project / f"{number}.txt").write_text(str(number))
        model.script(call("read_file", path=f"{number}.txt"))
    assert await thread.say("go", answers=["n"]) == "max_turn_requests" and "--max-steps" in thread.text
    assert thread.calls[-1]["title"] == "6 steps so far. Go on?"


async def test_the_models_question_is_options_or_a_form(editor, model, project):
    question = call("ask_user", question="Which?", choices=["Jam", "Jelly"])
    thread = await editor.open(project)
    model.script(question)
    await thread.say("go", answers=["2"])
    assert [one["name"] for one in thread.asked[0]["options"]] == ["Jam", "Jelly", "Skip"]
    assert "Jelly" in model.chats[-1].messages[-1]["content"]
    model.script(call("ask_user", question="Its name?"))
    await thread.say("go")
    assert "Its name?" in thread.text and not thread.asked
    await editor.initialize(elicitation=schema.ElicitationCapabilities(form=schema.ElicitationFormCapabilities()))
    thread = await editor.open(project)
    for content, told in [({"choice": "1"}, "Jam"), ({"choice": "1", "text": "Cheese"}, "Cheese")]:
        model.script(question)
        await thread.say("go", answers=[schema.AcceptElicitationResponse(content=content)])
        assert told in model.chats[-1].messages[-1]["content"]
    [form] = thread.sent("elicitation/create")
    assert form["message"] == "Which?" and list(form["requestedSchema"]["properties"]) == ["choice", "text"]


async def test_a_plan_is_a_checklist_and_taking_it_up_changes_the_mode(editor, model, project):
    thread = await editor.open(project, mode="plan")
    model.script(*["1. Read the code\n2. Describe the code"] * 2)
    await thread.say("Plan the work", answers=["y"])
    first, *_, last = ([(e["content"], e["status"]) for e in one["entries"]] for one in thread.updates("plan"))
    assert first == [("Read the code", "pending"), ("Describe the code", "pending")] and last != first
    assert thread.updates("current_mode_update")[-1]["currentModeId"] == "build"


async def test_a_subagents_calls_are_shown_live_and_on_loading(editor, model, project):
    (project / "a.txt").write_text("one\n")
    model.script(call("read_file", path="a.txt"), "It holds one.")
    await (thread := await editor.open(project)).say("/agent explore Look at a.txt")
    for view in (thread, None):
        view = view or await editor.load(project, thread.id)
        titles = [(one["title"], one["status"]) for one in view.calls]
        assert titles == [("explore Look at a.txt", "completed"), ("explore: Read a.txt", "completed")]
        assert view.text == "It holds one."  # which no delta of the main model's carried


async def test_a_protocols_steps_are_calls_and_a_checklist(editor, model, project):
    thread = await editor.open(project, mode="auto")
    await thread.say("/fix It is broken")
    assert (thread.calls[0]["title"], thread.calls[0]["status"]) == ("Run the tests", "completed")
    assert {one["status"] for one in thread.calls} <= {"completed", "failed"}
    assert thread.updates("plan")[-1]["entries"][1] == {
        "content": "↳ Run the tests",
        "priority": "medium",
        "status": "completed",
    }
