from pathlib import Path

import pytest

from omni.core import events as ev
from omni.core.changes import Entry, FileChange
from omni.core.messages import ToolCall, Usage
from omni.improve.traces.check import Expectations, check
from omni.improve.traces.recording import Recording
from omni.improve.traces.spending import spending
from omni.store.trace import Record

START, END, PLAN = ev.TurnStart("go"), ev.TurnEnd("done", ""), ev.SessionState("m", "plan", "full", 1)
CALL, ALLOW = ev.ModelReply("", calls=(ToolCall("1", "edit", {}),)), ev.Permission("1", "edit", True, "")
RUN, RESULT = ev.ToolStart("1", "edit", {}), ev.ToolResult("1", "edit", True, "")


def a_second_apart(events):
    return [Record("", n, n * 1000, event) for n, event in enumerate(events, 1)]


@pytest.mark.parametrize(
    ("events", "words"),
    [
        ([START, CALL, ALLOW, RUN, END], "no result"),
        ([START, CALL, ALLOW, RUN, RESULT, RESULT, END], "second result"),
        ([START, CALL, RUN, RESULT, END], "without a permission"),
        ([START, ev.HarnessCall("bash", {}, True, ""), END], "without a permission"),
        ([START, START, END], "has not ended"),
        ([START], "never ends"),
        ([START, ALLOW, ev.ToolStart("1", "edit", {}, by_user=True), RESULT, END], "inside a turn"),
        ([PLAN, START, CALL, ALLOW, RUN, RESULT, END], "plan mode"),
        ([PLAN, START, ev.FilesChanged((FileChange("a", None, Entry("file")),)), END], "plan mode"),
        ([START, ev.CheckResult("x", False), END], "last check failed"),
        ([START, ev.ChildStart("c", "1", "a", ""), END], "subagent c never ends"),
    ],
)
def test_each_violation_is_named_once(events, words):
    [violation] = check(Recording(Path("t"), a_second_apart(events), {}, []), Expectations())
    assert words in violation


def test_time_is_put_down_to_one_thing():
    request, asked = ev.ModelUsage(Usage(100, 10), 5, 2), [ev.Question("q", "", ()), ev.Answered("q", "y")]
    spent = spending(a_second_apart([request, ev.ModelAside("probe", "", ""), request, CALL, RUN, *asked, RESULT]))
    assert {name: (one.seconds, one.input + one.output) for name, one in spent.items()} == {
        "Aside: probe": (5, 110),
        "Model reading": (2, 100),
        "Model writing": (3, 10),
        "Tool: edit": (2, 0),
        "Waiting for you": (1, 0),
    }
