"""How events read, in the words that every surface shares."""

import re
from collections import Counter
from typing import Literal

from msgspec import Struct

from omni.core import events as ev
from omni.core.messages import Json
from omni.core.text import count, one_line, printable

_SUBJECTS = ("command", "pattern", "path", "url", "task", "question", "name", "text")
_RUNGS = {
    "observe": "Noted.",
    "nudge": "Nudged it.",
    "redirect": "Told it to change course.",
    "step_down": "Giving it more help.",
    "escalate": "Handed it on.",
}
LONG_TURN_SECONDS = 15  # after this the user may have looked away, so its end or a question rings the bell


class Line(Struct, frozen=True):
    text: str
    tone: Literal["quiet", "good", "bad", "steer", "doubt", "warning", "error"] = "quiet"


def event_line(event: ev.Event) -> Line | None:
    """For the events that need no more than a line of text."""
    match event:
        case ev.Notice():
            return Line(event.text, "quiet" if event.level == "info" else event.level)
        case ev.ModelRetry():
            return Line(f"{event.reason} Trying again in {duration(event.delay)}.", "warning")
        case ev.Intervention() if event.rung in _RUNGS:
            return Line(f"{event.detail} {_RUNGS[event.rung]}", "steer")
        case ev.Masked():
            return Line("Left old tool output out of the prompt, to make room.")
        case ev.Compacted():
            return Line("Summarised the earlier conversation, to make room.")
        case ev.CheckResult():
            return _check_line(event)
        case ev.Critique() if event.verdict == "ok":
            return Line("The critic found no fault", "good")
        case ev.Critique():
            heading = "The critic has concerns" if event.verdict == "concern" else "The critic rejects this"
            lines = [heading + ", so the model tries again" * event.retries, *(f"- {one}" for one in event.issues)]
            return Line("\n".join(lines), "steer" if event.retries else "doubt")
        case ev.ProtocolLoop():
            why = ", ".join(event.products)
            return Line(f"Back to {event.title}, because of {why} (round {event.round} of {event.limit})", "steer")
        case ev.Recalled():
            return Line("\n".join(f"Recalled {key}: {one_line(text, 200)}" for key, text in event.memories.items()))
    return None


def plan_heading(plan: ev.Plan) -> str:
    if plan.state == "proposed":
        return "Plan"
    done = f"{sum(step.state == 'done' for step in plan.steps)} of {len(plan.steps)} done"
    return f"Plan · {done}" + " · /tasks start goes on" * (plan.state == "paused")


def plan_as_above(plan: ev.Plan, reply: str) -> str:
    """What to say in place of a proposal whose steps the reply has just listed. Empty if they differ."""
    listed = re.findall(r"(?im)^[#*]*+ ?(?:step )?\d{1,2}[.):]\**[ \t]+(.*)", reply)
    words = [re.findall(r"\w+", text) for text in listed]
    is_same = plan.state == "proposed" and words == [re.findall(r"\w+", step.text) for step in plan.steps]
    return f"Plan · {count(len(plan.steps), 'step')}, as above" * is_same


def protocol_heading(run: ev.ProtocolProgress | ev.ProtocolEnd) -> str:
    ahead = [row.depth for row in run.steps[1:]]
    leaves = [row for row, next_depth in zip(run.steps, [*ahead, 0], strict=True) if next_depth <= row.depth]
    states = Counter(row.state for row in leaves)
    return f"{run.name} · {states['complete']} of {len(leaves) - states['skipped']} complete"


def step_result(step: ev.ProtocolStep) -> str:
    return one_line(step.reason, 200) or f"{step.outcome} → " * bool(step.outcome) + ", ".join(step.products)


def _check_line(check: ev.CheckResult) -> Line:
    if check.timed_out:
        return Line(f"Check `{check.command}` was stopped after {duration(check.seconds)}", "bad")
    outcome = "failed" if not check.passed else "has no new failure" if check.excused else "passed"
    if check.failing:
        outcome += f": {one_line(', '.join(check.failing), 120)}"
    if check.excused:
        outcome += f" (failing already: {one_line(', '.join(check.excused), 120)})"
    return Line(
        f"Check `{check.command}` {outcome}", "bad" if not check.passed else "doubt" if check.excused else "good"
    )


def call_subject(arguments: Json, width: int = 100) -> str:
    """The argument that says most about a call."""
    subject = next((arguments[key] for key in _SUBJECTS if key in arguments), "")
    return one_line(printable(str(subject)), width)


def failure_gist(result: ev.ToolResult, width: int = 160) -> str:
    """A command says how it failed at its end; any other tool, at its start."""
    lines = printable(result.output).strip().split("\n")
    return one_line(" ".join(lines[-2:]) if result.name == "bash" else lines[0], width)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.1 else f"${cost:.4f}"


def is_unverified(end: ev.TurnEnd) -> bool:
    """No check ran on its changes, or one ran with old failures, which may hide new ones."""
    return end.status == "done" and bool(end.changed) and end.check_passed is None


def turn_outcome(end: ev.TurnEnd) -> str:
    parts: list[str] = [end.status]
    if end.changed:
        parts.append(f"changed {one_line(', '.join(end.changed), 80)}")
    if end.check_passed is not None:
        parts.append(f"check {'passed' if end.check_passed else 'failed'}")
    elif is_unverified(end):
        parts.append("not verified")
    return " · ".join(parts)


def turn_cost(end: ev.TurnEnd) -> str:
    parts = [count(end.steps, "step"), duration(end.seconds)]
    if end.usage.input:
        parts.append(f"{end.usage.input:,} tokens in, {end.usage.output:,} out")
    if end.usage.input and end.usage.cached:
        parts.append(f"{end.usage.cached / end.usage.input:.0%} cached")
    if end.cost:
        parts.append(dollars(end.cost))
    return " · ".join(parts)
