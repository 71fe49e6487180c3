from base64 import b64encode

from tests.support import Model, Refusal, call

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(40))
SEEING = Model("coder:7b", ("completion", "tools", "vision"))


def sent(seen):
    return b64encode(PNG) in seen.data


async def test_an_image_reaches_the_model_from_a_read_and_after_a_resume(omni, server):
    server.models = [SEEING]
    omni.write("shot.png", PNG)
    assert (await omni.tool("read_file", path="shot.png")).ok and sent(server.chats[-1])
    await omni.turn("Again?", continue_last=True)
    assert sent(server.chats[-1])


async def test_only_an_image_marked_in_the_prompt_is_attached(omni, server):
    server.models = [SEEING]
    omni.write("my shot.PNG", PNG)
    await omni.turn('Delete "my shot.PNG".')
    await omni.turn('What is wrong in @"my shot.PNG"?')
    assert [*map(sent, server.chats)] == [False, True]


async def test_unattended_text_cannot_attach_an_image_from_outside(omni, server):
    server.models = [SEEING]
    omni.write(omni.project.parent / "private.png", PNG)
    events = await omni.turn("See @../private.png")
    assert "outside the project" in events.said and not sent(server.chats[0])


async def test_a_model_without_sight_gets_a_clear_message(omni, server):
    omni.write("shot.png", PNG)
    server.script(call("read_file", path="shot.png"))
    events = await omni.turn("Look at @shot.png")
    assert "does not take images" in events.said and "does not take images" in events.results[0].output
    assert not any(map(sent, server.chats))


async def test_a_refused_image_does_not_spoil_the_conversation(omni, server):
    omni.write("shot.png", PNG)
    server.script(Refusal(400, "image input is not supported"))
    events = await omni.turn("Look at @shot.png", **server.openai_options)
    assert events.end.status == "done" and [*map(sent, server.chats)] == [True, False]
