import pytest

from omni.config.options import Options
from omni.session.library import library_of
from omni.session.setup import load_setup
from tests.protocols.writing import install, optional, outputs, protocol, step
from tests.subagents.shelf import skill

ECHO = step("echo", "task", "result", x_model="none")


def origin(omni, **options):
    return library_of(load_setup(Options(**options), omni.project)).protocols["fix"].origin


def echo(omni, **defaults):
    install(
        omni,
        ECHO | {"needs": ["task", optional("hint")]},
        inputs=["task", optional("hint")],
        contract={"x-defaults": defaults},
    )


def inputs(events):
    return events.of("protocol.start")[0].inputs


def test_a_trusted_project_wins_over_the_user_who_wins_over_the_shipped(omni):
    assert origin(omni) == "shipped"
    omni.write(omni.home / "protocols/fix/PROTOCOL.md", protocol(ECHO, name="fix"))
    assert origin(omni) == "user"
    omni.write(".omni/protocols/fix/PROTOCOL.md", protocol(ECHO, name="fix"))
    assert origin(omni) == "user" and origin(omni, trust_project=True) == "project"


async def test_an_untrusted_protocol_does_not_run(omni):
    omni.write(".omni/protocols/job/PROTOCOL.md", protocol(ECHO))
    events = await omni.turn("/protocol job go")
    assert events.end.status == "error" and "omni trust" in events.said and not events.of("protocol.start")


async def test_a_file_from_windows_runs(omni):
    omni.write(omni.home / "protocols/Job/protocol.MD", "\ufeff" + protocol(ECHO).replace("\n", "\r\n"))
    assert outputs(await omni.turn("/job go")) == {"result": "go"}


async def test_a_skill_keeps_its_name_and_the_protocol_is_still_reached(omni, server):
    skill(omni)
    omni.write(omni.home / "protocols/jam/PROTOCOL.md", protocol(ECHO, name="jam"))
    async with omni.session() as chat:
        assert not (await chat.say("/jam go")).of("protocol.start") and "pectin" in server.chats[0].text
        assert outputs(await chat.say("/protocol jam go")) == {"result": "go"}
        listed = (await chat.say("/protocols")).said
    assert {line.split()[0] for line in listed.split("\n")} == {"fix", "review", "verify", "jam"}


async def test_a_broken_protocol_names_its_faults_and_does_not_start(omni):
    install(omni, ECHO | {"needs": ["task", "ghost"]})
    end = (await omni.turn("/job go")).end
    assert end.status == "error" and "PROTOCOL.md, line 11: V3" in end.reason


async def test_inputs_are_typed_as_text_or_files(omni):
    echo(omni)
    omni.write("my notes.txt", "one\r\ntwo\r\n")
    typed = {
        "pick pears": {"task": "pick pears"},
        'pick hint="the ripe ones"': {"task": "pick", "hint": "the ripe ones"},
        "hint=low task=a=b": {"task": "a=b", "hint": "low"},
        "this fails:\n  hint=3": {"task": "this fails:\n  hint=3"},
        '@"my notes.txt"': {"task": "one\ntwo"},
        "so task=3 fails": {"task": "so task=3 fails"},
        "@cache is slow": {"task": "@cache is slow"},
    }
    async with omni.session() as chat:
        assert {text: inputs(await chat.say(f"/job {text}")) for text in typed} == typed


async def test_an_input_that_cannot_be_had_fails_with_the_reason(omni):
    echo(omni)
    omni.write(".env", "KEY=sloe")
    reasons = {
        "": "task=TEXT or task=@FILE",
        "hint=low": "`task` is missing",
        "task=a task=b": "given twice",
        "@absent.txt": "Cannot use absent.txt",
        "@.env": "Cannot use .env",
    }
    async with omni.session() as chat:
        for text, reason in reasons.items():
            events = await chat.say(f"/job {text}")
            assert events.end.status != "done" and reason in events.end.reason and not events.of("protocol.start")


@pytest.mark.parametrize(("answer", "given"), [("n pears", [{"task": "pears"}]), ("n", [])])
async def test_a_person_is_asked_for_a_missing_input(omni, answer, given):
    echo(omni)
    events = await omni.turn("/job", [answer])
    assert "`task`" in events.of("question")[0].title and [one.inputs for one in events.of("protocol.start")] == given


async def test_a_default_supplies_only_what_was_not_given(omni):
    echo(omni, task="cat todo.txt")
    async with omni.session() as chat:
        assert "`cat todo.txt` failed" in (await chat.say("/job")).end.reason
        omni.write("todo.txt", "plums\n")
        assert inputs(await chat.say("/job gently")) == {"task": "plums", "hint": "gently"}
        assert inputs(await chat.say("/job task=pears")) == {"task": "pears"}
