import threading

import pytest

from tests.support import Model, Reply, call, until

NAMES = "/help /paths /usage /session /sessions /continue /model /mode /plan /auto /build /history /quit /exit"


async def test_help_lists_every_command(omni, server):
    assert set(NAMES.split()) <= set((await omni.turn("/help")).said.split())
    assert not server.chats


async def test_the_reports(omni, server):
    server.script(Reply("Ripe.", usage=(1234, 56)))
    async with omni.session() as chat:
        await chat.say("apples")
        expected = {
            "/usage": ["1,234", "56"],
            "/history": ["apples", "Ripe."],
            "/session": [chat.session.id, "ollama:coder:7b", "1 turn"],
            "/sessions": [chat.session.id, "apples"],
            "/paths": [str(omni.home), str(omni.project)],
            "/model": ["ollama:coder:7b", server.url],
            "/MODE": ["build"],
        }
        for command, words in expected.items():
            said = (await chat.say(command)).said
            assert all(word in said for word in words), said


async def test_a_mode_takes_effect_at_once(omni, server):
    async with omni.session() as chat:
        for number, (command, runs) in enumerate([("/auto", True), ("/build", False), ("/mode auto", True)]):
            await chat.say(command)
            server.script(call("write_file", path=f"f{number}", content="x"))
            assert (await chat.say("go")).results[0].ok == runs
        await chat.say("/plan")
        assert chat.session.state.mode == "plan"


async def test_model_takes_a_quoted_name_and_keeps_the_conversation(omni, server):
    server.models.append(Model("my model"))
    async with omni.session() as chat:
        await chat.say("apples")
        assert "ollama pull nope" in (await chat.say("/model nope")).said
        assert chat.session.state.model == "ollama:coder:7b"
        await chat.say('/model "my model"')
        await chat.say("pears")
    assert server.chats[1].body["model"] == "my model" and "apples" in server.chats[1].text


async def test_continue_switches_and_frees_the_conversation_it_left(omni, server):
    await omni.turn("apples")
    async with omni.session() as chat:
        await chat.say("pears")
        left = chat.session.id
        await chat.say("/continue")
        await chat.say("more")
        assert "apples" in server.chats[-1].text and "pears" not in server.chats[-1].text
        assert (await omni.turn(resume=left)).end.status == "done"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("/hlep", "/help?"),
        ("/mode yolo", "plan, build or auto"),
        ("/model a b", "Usage: /model"),
        ('/model "a', "quotation"),
        ("/continue nope", "omni sessions"),
    ],
)
async def test_a_mistake_gets_advice_and_never_reaches_the_model(omni, server, line, advice):
    notice = (await omni.turn(line)).of("notice")[-1]
    assert notice.level == "error" and advice in notice.text and not server.chats


@pytest.mark.parametrize("text", ["/etc/hosts is wrong", "/help\nme with this"])
async def test_a_path_or_several_lines_is_a_prompt(omni, server, text):
    await omni.turn(text)
    assert server.chats[0].messages[-1]["content"] == text


@pytest.mark.parametrize("line", ["/quit", "/exit"])
async def test_quit_works_during_a_turn(omni, server, line):
    server.script(Reply("Busy", hold=threading.Event()))
    async with omni.session() as chat:
        chat.submit("go")
        await until(server.holding.is_set)
        chat.submit(line)
        assert not (await chat.until("session.quit")).of("turn.end")
    assert await until(server.hung_up.is_set)
