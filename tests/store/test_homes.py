"""What any earlier version stored opens in this one. If this fails, mend Omni, and never the fixture."""

import json

import pytest

from omni.safety.redaction import Redactor
from omni.session.recall import TypedLines
from omni.store.trace import read_trace
from tests.improve.tiny import setup_of
from tests.store.homes import HOMES, here, install, move_in  # noqa: F401


@pytest.fixture(params=HOMES, ids=lambda home: home.name, autouse=True)
def home(request, omni):
    install(omni, request.param)
    return request.param


@pytest.fixture
def says(here):  # noqa: F811
    def output(*arguments):
        run = here(*arguments)
        assert (run.code, run.err) == (0, ""), run
        return run.out

    return output


def id_of(says, words):
    [line] = (line for line in says("sessions", "--all", words).splitlines() if line[:1].isdigit())
    return line.split()[0]


@pytest.mark.parametrize("keeps_indexes", [True, False])
def test_conversations_are_listed_searched_and_counted(omni, says, keeps_indexes):
    for index in () if keeps_indexes else omni.home.glob("db*.sqlite"):
        index.unlink()
    assert all(trace.stem in says("sessions", "--all") for trace in omni.traces)
    assert "Swap apples for pears." in says("sessions", "--all", "PEARS")
    totals = json.loads(says("stats", "--json"))["totals"]
    assert (totals["turns"], totals["succeeded"], totals["failed"]) == (5, 1, 0)
    assert "Prices are in €." in says("memory", "search", "prices")
    assert not [*omni.home.glob("*.damaged")]


def test_every_trace_is_whole_sealed_and_exported(omni, says):
    traces = [*omni.home.glob("traces/**/*.jsonl")]
    assert len(traces) == 10 and not any(read_trace(trace).damaged for trace in traces)
    for trace in omni.traces:
        assert all(line.endswith(" records.") for line in says("trace", "verify", trace.stem).splitlines())
        says("trace", "check", trace.stem)
    for form in ("markdown", "html", "oasg"):
        assert "One kind." in says("trace", "export", id_of(says, "kinds"), "--format", form)
    assert "The café opens at nine." in says("trace", "replay", id_of(says, "café"))
    assert "Please send ten figs." in says("trace", "show", id_of(says, "figs"))
    assert "Turn 1: 1.00" in says("trace", "score", id_of(says, "pears"))


def test_a_backup_holds_it_all(omni, home, says, tmp_path):
    says("backup", tmp_path / "backup.tar.gz")
    omni.home.rename(tmp_path / "before")
    says("restore", tmp_path / "backup.tar.gz")
    for path in home.rglob("*"):
        name = path.relative_to(home)
        if path.is_file() and path.suffix not in (".sqlite", ".db") and name.parts[0] != "trials":
            assert (omni.home / name).read_bytes() == path.read_bytes()
    assert [*omni.home.glob("outputs/*/letter.md")] and [*omni.home.glob("snapshots/*.db")]


def test_undo_memory_trust_and_definitions(omni, says):
    move_in(omni)
    assert "2 files" in says("undo") and omni.read("fruit.txt") == "apples\n"
    assert "2 files" in says("undo", "--redo") and omni.read("count.txt") == "3\n"
    assert "Quinces are sold by weight." in says("memory")
    assert "promoted, standing" in says("improve", "history")
    assert "Counts fruit." in says("agents") and "Write an order." in says("protocol")
    assert "Mend the letter." in says("eval", "list", "--only", "mend")
    setup = setup_of(omni)
    assert not setup.untrusted and not setup.untrusted_sources and not setup.warnings
    assert (setup.settings.think, setup.settings.model) == ("off", "coder:7b")
    assert TypedLines(setup, Redactor()).lines == ["When does the café open?"]


async def test_a_conversation_resumes_under_its_promoted_policy(omni, server):
    move_in(omni)
    async with omni.session(continue_last=True) as chat:
        await chat.say("/stock pears")
        await chat.say("/shelf")
        await chat.say("/pricing")
        assert "make stock" in (await chat.say("/permissions")).said
    seen = server.chats[-1]
    for text in ("It says pears now.", "Check the stock of pears.", "Tidy the shelf.", "Round prices to cents."):
        assert text in seen.text
    assert seen.body["options"]["temperature"] == 0.2 and "damaged" not in chat.events.said


def test_a_protocol_goes_on_from_its_finished_step(omni, server, says):
    move_in(omni)
    server.script("Please send six plums.")
    run = omni.run("protocol", "run", "order", "--resume", id_of(says, "plums"), "--no-probe")
    assert run.code == 0 and "Please send six plums." in run.out, run
    [seen] = server.chats
    assert "Six plums." in seen.text
