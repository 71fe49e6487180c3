import subprocess
import sys

import pytest

from omni.config.bundled import bundled
from omni.protocols.mermaid import activity_view
from omni.protocols.reading import read_protocol
from tests.protocols.writing import asked, outputs, play, states
from tests.subagents.shelf import offered
from tests.support import call

CODE = "def add(a, b):\n    return a - b\n"
CHECK = "grep -q 'a + b' calc.py"


@pytest.fixture(autouse=True)
def _project(omni):
    omni.configure(policy={"slipSeconds": 0})
    omni.write("calc.py", CODE)


def edit(old, new):
    return call("edit", path="calc.py", old_text=old, new_text=new)


@pytest.mark.parametrize("name", ["fix", "review", "verify"])
def test_it_has_no_fault_and_can_be_drawn(name):
    reading = read_protocol((bundled("protocols") / name / "PROTOCOL.md").read_text("utf-8"))
    assert reading.faults == [] and f"%% protocol: {name} " in activity_view(reading.protocol)


async def test_fix_goes_back_until_the_check_passes(omni, server):
    look = call("read_file", path="calc.py")
    play(server, {"Change the code": [edit("-", "*"), "Times.", look, edit("*", "+"), "Plus."]})
    events = await omni.turn("/fix add subtracts", mode="auto", strategy="full", check=CHECK)
    assert events.end.status == "done" and "a + b" in omni.read("calc.py") and len(events.of("protocol.loop")) == 1
    assert states(events)["demonstrate"] == "skipped" and "<still-failing>" in server.chats[-1].text
    assert all(words in outputs(events)["fix-report"] for words in ("Made by Locate the cause.", "Plus.", "passes"))


async def test_fix_shows_the_bug_itself_when_no_test_does(omni, server):
    play(server, {"Change the code": [edit("-", "+"), "Plus."]})
    events = await omni.turn("/fix add subtracts", mode="auto", strategy="full")
    assert "Made by Show the bug." in asked(server, "Locate the cause")[0].text
    assert events.end.status == "done" and "No test was run" in outputs(events)["fix-report"]


async def test_fix_asks_a_guided_model_only_for_the_code(omni, server):
    omni.write("test_calc.py", "from calc import add\n\nassert add(1, 2) == 3\n")
    server.fallback = f"```\n{CODE.replace('-', '+')}```"
    events = await omni.turn(
        "/fix add subtracts", mode="auto", strategy="guided", check=f"{sys.executable} -BS test_calc.py"
    )
    assert events.end.status == "done" and "a + b" in omni.read("calc.py") and len(server.chats) == 1
    assert "`add` in calc.py, line 1" in outputs(events)["fix-report"]


@pytest.mark.parametrize(
    ("strategy", "outcome", "output"), [("full", "approve", "approval"), ("guided", "reject", "requested-changes")]
)
async def test_review_sees_the_uncommitted_changes_and_not_their_author(omni, server, strategy, outcome, output):
    git = "git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm Start"
    subprocess.run(git, shell=True, cwd=omni.project, check=True)
    omni.write("calc.py", CODE.replace("-", "*"))
    server.fallback = lambda seen: f"Weighed.\nOUTCOME: {outcome}" if "OUTCOME:" in seen.text else "Seen."
    async with omni.session(strategy=strategy) as chat:
        await chat.say("What about quinces?")
        events = await chat.say("/review")
    assert outputs(events) == {output: "Weighed."} and events.end.status == "done" and len(server.chats) == 4
    for seen in server.chats[1:]:
        assert "+    return a * b" in seen.text and "quinces" not in seen.text
        assert offered(seen) <= {"read_file", "glob", "grep"}


@pytest.mark.parametrize("strategy", ["full", "guided"])
@pytest.mark.parametrize(("outcome", "status"), [("supported", "done"), ("unsupported", "unfinished")])
async def test_verify_compares_the_claim_with_the_code(omni, server, strategy, outcome, status):
    server.fallback = f"Weighed.\nOUTCOME: {outcome}"
    events = await omni.turn("/verify add adds", strategy=strategy, check="true")
    assert events.end.status == status and "Weighed." in outputs(events)["verification"]


@pytest.mark.parametrize("check", ["false", None])
async def test_no_model_can_verify_without_passing_tests(omni, server, check):
    events = await omni.turn("/verify add adds", check=check)
    assert events.end.status == "unfinished" and not server.chats and "add adds" in outputs(events)["verification"]
