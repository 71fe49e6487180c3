import asyncio

import pytest

from omni import api
from omni.api import events
from tests.support import Reply, call, until


def opened(omni, **options):
    return api.open(omni.project, **{"strategy": "full", **options})


async def test_events_stream_and_an_answer_lets_the_call_run(omni, server):
    server.script(call("write_file", path="a.txt", content="hi"), "Wrote it.")
    seen = []
    async with opened(omni) as conversation:
        async for event in conversation.send("go"):
            seen.append(event)
            if isinstance(event, events.Question):
                with pytest.raises(api.OmniError, match="not a choice"):
                    conversation.answer(event, "yes")
                conversation.answer(event, "y")
    assert omni.read("a.txt") == "hi" and seen[-1].status == "done"
    assert "".join(one.text for one in seen if isinstance(one, events.TextDelta)) == "Wrote it."


async def no(question):
    return False


@pytest.mark.parametrize("approve", [None, no, lambda question: "no"])
async def test_an_approval_that_is_not_given_is_refused(omni, server, approve):
    server.script(call("write_file", path="a.txt", content="hi"), "I could not.")
    async with opened(omni) as conversation:
        end = await conversation.run("go", approve=approve)
    assert end.status == "blocked" and not (omni.project / "a.txt").exists()


async def test_approving_everything_does_not_lift_a_budget(omni, server):
    server.script(call("glob", pattern="*"), call("glob", pattern="a*"), "Done.")
    async with opened(omni, max_steps=1) as conversation:
        assert (await conversation.run("go", approve=lambda question: True)).status == "unfinished"


async def test_text_is_a_prompt_unless_it_is_said_to_be_a_command(omni, server):
    server.script(call("write_file", path="a.txt", content="hi"), "Done.")
    async with opened(omni, mode="auto") as conversation:
        await conversation.run("!touch b.txt")
        assert [one.name for one in omni.project.glob("*.txt")] == ["a.txt"]
        undone = [one async for one in conversation.send("/undo", command=True)]
    assert any(isinstance(one, events.FilesUndone) for one in undone) and not (omni.project / "a.txt").exists()


async def test_leaving_the_loop_early_does_not_leak_into_the_next_turn(omni, server):
    server.script(call("write_file", path="a.txt", content="hi"), "Second.")
    async with opened(omni) as conversation:
        async for event in conversation.send("first"):
            if isinstance(event, events.Question):
                break
        end = await conversation.run("second")
    assert (end.status, end.answer) == ("done", "Second.") and not (omni.project / "a.txt").exists()


async def test_interrupt_mode_and_resume(omni, server):
    server.script(call("bash", command="touch begun; sleep 60"), Reply("Back."))
    async with opened(omni) as conversation:
        conversation.set_mode("auto")
        async for event in conversation.send("remember the quince"):
            if isinstance(event, events.ToolStart):
                await until((omni.project / "begun").exists)
                conversation.interrupt()
    assert event.status == "interrupted"
    async with opened(omni, resume=conversation.id) as again:
        assert (await again.run("go on")).answer == "Back." and "quince" in server.chats[-1].text


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"mode": "yolo"}, "mode"),
        ({"allow": "edit"}, "allow"),
        ({"max_steps": 0}, "max_steps"),
        ({"resume": "x"}, "'x'"),
    ],
)
async def test_a_bad_argument_is_named(omni, options, said):
    with pytest.raises(api.OmniError, match=said):
        async with opened(omni, **options):
            pass


async def test_cancelling_stops_the_turn_and_misuse_is_refused(omni, server):
    server.script(call("bash", command="touch begun; sleep 60"), "Next.")
    async with opened(omni, mode="auto") as conversation:
        running = asyncio.create_task(conversation.run("first"))
        await until((omni.project / "begun").exists)
        with pytest.raises(api.OmniError, match="busy"):
            await conversation.run("meanwhile")
        running.cancel()
        await until(lambda: "interrupted" in omni.traces[0].read_text())
        assert (await conversation.run("second")).answer == "Next."
    with pytest.raises(api.OmniError, match="closed"):
        await conversation.run("late")


async def test_a_mislabelled_image_never_joins_the_conversation(omni, server):
    async with opened(omni) as conversation:
        *_, end = [one async for one in conversation.send("see", images=[api.Image("image/png", b"text")])]
    assert end.status == "error" and not server.chats and not omni.traces
