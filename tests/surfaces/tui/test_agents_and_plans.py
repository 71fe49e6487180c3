import threading

import pytest

from omni.core.events import Plan
from omni.core.plans import PlanStep
from tests.subagents.shelf import agent, write
from tests.support import Reply, call
from tests.surfaces.tui.user import until

MODEL = "ollama:coder:7b"


@pytest.fixture
def project(omni, monkeypatch):
    """The harness's own, so that the app meets its server, which can hold a reply back."""
    monkeypatch.chdir(omni.project)
    return omni.project


async def test_a_child_has_a_live_line_and_a_transcript_even_after_resuming(omni, server, start):
    agent(omni)
    release = threading.Event()
    looking = Reply("Behind the shed.", call("glob", pattern="*").calls)
    server.script(call("helper", task="Look"), looking, Reply("Found", hold=release), "All over.")
    async with start(model=MODEL) as user:
        await user.submit("go")
        await user.sees("step 2")
        assert "Behind the shed." not in user.screen
        await user.press("ctrl+t")
        await user.sees("helper: Look")
        await user.press("enter")
        await user.sees("Behind the shed.")
        release.set()
        await user.sees("Found")
        await user.press("escape")
        await user.sees("All over.")
    async with start(model=MODEL, continue_last=True) as user:
        await user.sees("All over.")
        await user.press("ctrl+t")
        await user.sees("helper: Look")
        await user.press("enter")
        await user.sees("Behind the shed.")


async def test_a_plan_that_the_reply_lists_is_shown_once_and_code_has_no_backticks(omni, server, start):
    server.script(*["1. Create `a.txt`\n2. **Test** it"] * 2)
    async with start(model=MODEL, mode="plan") as user:
        await user.submit("Add the files")
        await user.sees("Plan · 2 steps, as above")
        assert user.screen.count("a.txt") == 1
        user.session.emit(Plan("goal", (PlanStep("Create `b.txt`"),), "proposed"))
        await user.sees("○ 1. Create b.txt")


async def test_a_plan_is_edited_and_then_followed_in_the_task_panel(omni, server, start, quick_answers):
    release = threading.Event()
    server.script("Seen.", "1. Create a.txt\n2. Create b", write("a.txt"), "Written.")
    server.script(Reply(calls=write("b.md").calls, hold=release), "All over.")
    async with start(model=MODEL, mode="plan", allow=("write_file",)) as user:
        await user.submit("Add the files")
        await user.sees("Carry out this plan?")
        await user.sees("1. Create a.txt")
        await user.press("e")
        await user.has_typed("1. Create a.txt\n2. Create b")
        await user.press(*".md", "enter")
        await user.sees("Carry out this plan?")
        await user.press("y")
        await user.sees("● 2. Create b.md")
        assert "✓ 1. Create a.txt" in user.screen
        release.set()
        await until(lambda: not user.app.query_one("TaskPanel").display)
        await user.sees("✓ 2. Create b.md")
