import pytest

from omni.core.commands import Interrupt
from tests.support import Lifeline, call, until


async def test_it_runs_unasked_and_its_output_goes_with_the_next_prompt(omni, server):
    async with omni.session(attended=True) as chat:
        events = await chat.say("!echo $((6 * 7))x; touch made")
        assert "42x" in events.results[0].output and events.of("tool.start")[0].by_user
        assert (omni.project / "made").exists() and not server.chats
        await chat.say("What was that?")
    assert "42x" in server.chats[0].text


async def test_undo_leaves_what_the_user_did(omni, server):
    server.script(call("write_file", path="theirs", content="x"))
    async with omni.session(attended=True, mode="auto") as chat:
        await chat.say("!touch before")
        await chat.say("go")
        await chat.say("!touch after")
        await chat.say("/undo")
    assert sorted(path.name for path in omni.project.iterdir()) == ["after", "before"]


async def test_piped_text_does_not_approve_itself(omni):
    events = await omni.turn("!touch made")
    assert events.of("tool.denied") and not (omni.project / "made").exists()


async def test_an_interrupt_ends_the_command_and_the_conversation_goes_on(omni, lifeline):
    async with omni.session(attended=True) as chat:
        chat.submit(f"!{Lifeline.HOLD}sleep 600")
        await until(lifeline.is_alive)
        chat.send(Interrupt())
        [result] = (await chat.until("session.idle")).results
        assert not result.ok and await until(lifeline.has_ended)
        assert (await chat.say("go")).end.status == "done"


@pytest.mark.parametrize("text", ["![a chart](a.png) is wrong", "!! it broke", "!"])
async def test_an_image_or_an_exclamation_is_a_prompt(omni, server, text):
    assert not (await omni.turn(text, attended=True)).results
    assert server.chats[0].messages[-1]["content"] == text
