import pytest

from omni.core.commands import Answer, Interrupt
from omni.engine import Turn
from tests.support import call

WRITE = call("write_file", path="a", content="new\n")
COMMAND = call("bash", command="touch a")


@pytest.mark.parametrize("reply", [WRITE, COMMAND], ids=["write", "command"])
@pytest.mark.parametrize(("mode", "runs"), [("plan", False), ("build", False), (None, False), ("auto", True)])
async def test_only_auto_acts_with_nobody_to_ask(omni, server, reply, mode, runs):
    server.script(reply)
    events = await omni.turn(mode=mode)
    assert (omni.project / "a").exists() == events.results[0].ok == runs
    assert (len(events.of("tool.start")), len(events.of("tool.denied"))) == (runs, not runs)
    if mode in ("build", None):
        assert events.end.status == "blocked"


@pytest.mark.parametrize("mode", ["plan", "build"])
async def test_reads_need_no_approval(omni, mode):
    omni.write("a", "text")
    [result] = await omni.tools(call("read_file", path="a"), mode=mode)
    assert result.output == "text"


async def test_an_approval_shows_the_diff(omni, server):
    server.script(WRITE)
    events = await omni.turn(answers="y")
    assert "+new" in events.of("question")[0].diff and omni.read("a") == "new\n"


async def test_a_refusal_and_its_reason_reach_the_model(omni, server):
    server.script(COMMAND)
    events = await omni.turn(answers=["n use make instead"])
    assert events.of("question")[0].command == "touch a" and not (omni.project / "a").exists()
    assert "use make instead" in server.chats[1].text and events.end.status == "blocked"


async def test_only_an_answer_to_the_open_question_counts(omni, server):
    server.script(WRITE)
    async with omni.session(attended=True) as chat:
        chat.submit("go")
        question = (await chat.until("question"))[-1]
        chat.send(Answer("another", "y"))
        chat.send(Answer(question.id, "?"))
        chat.send(Interrupt())
        events = await chat.until("session.idle")
    assert events.of("question.answered")[0].choice == "" and len(events.results) == 1
    assert not (omni.project / "a").exists()


async def test_allow_approves_one_tool_but_not_in_plan_mode(omni):
    results = await omni.tools(COMMAND, WRITE, mode="build", allow=("write_file",))
    results += await omni.tools(call("write_file", path="b", content=""), mode="plan", allow=("write_file",))
    assert [result.ok for result in results] == [False, True, False]


@pytest.mark.parametrize(("setting", "runs"), [("allow_all", True), ("deny_all", False)])
async def test_the_config_may_answer_what_build_would_ask(omni, server, setting, runs):
    omni.configure(permissions={"mode": setting})
    server.script(WRITE)
    assert (await omni.turn(attended=True)).results[0].ok == runs


@pytest.mark.parametrize(
    "reply",
    [
        call("read_file", path="../outside"),
        call("read_file", path="link"),
        call("read_file", path=".env"),
        call("write_file", path=".git/hooks/pre-commit", content="x"),
    ],
)
async def test_guarded_paths_ask_even_in_auto(omni, server, reply):
    omni.write(".env", "private")
    (omni.project / "link").symlink_to(omni.write("../outside", "private"))
    server.script(reply)
    events = await omni.turn(mode="auto")
    assert events.of("tool.denied") and "private" not in events.results[0].output


@pytest.mark.parametrize(("answers", "mode"), [("yy", "build"), ("n", "plan"), ("", "plan")])
async def test_only_a_person_ends_plan_mode(omni, server, answers, mode):
    omni.configure(permissions={"autoAllow": ["request_build_mode"]})
    server.script(call("request_build_mode", reason="ready"), WRITE)
    async with omni.session(mode="plan", attended=bool(answers)) as chat:
        await chat.say("go", answers)
        assert chat.session.state.mode == mode and (omni.project / "a").exists() == (mode == "build")


async def test_build_mode_cannot_be_requested_from_auto(omni):
    assert "plan mode is not on" in (await omni.tool("request_build_mode", reason="why not")).output


@pytest.mark.parametrize("mode", ["plan", "build", "auto"])
async def test_the_harness_has_no_more_rights_than_the_model(omni, mode):
    async with omni.session(mode=mode) as chat:
        turn = Turn(chat.session.engine, "")
        assert (await turn.call_tool("bash", {"command": "ls"})).ok
        await turn.call_tool("bash", {"command": "touch a"})
        await turn.call_tool("write_file", {"path": "b", "content": ""})
        assert await turn.call_tool("read_file", {"path": ".env"}) is None
    assert sorted(path.name for path in omni.project.iterdir()) == ["a", "b"] * (mode == "auto")


async def test_a_file_that_changes_during_the_question_is_kept(omni, server):
    server.script(WRITE)
    async with omni.session(attended=True) as chat:
        chat.submit("go")
        question = (await chat.until("question"))[-1]
        omni.write("a", "the user's")
        chat.send(Answer(question.id, "y"))
        assert not (await chat.until("session.idle")).results[0].ok
    assert omni.read("a") == "the user's"
