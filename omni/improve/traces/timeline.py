"""A recording as entries to read, for `show` and for the pages that `export` makes."""

import json
import time
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from omni.core import events as ev
from omni.core.plans import as_checklist
from omni.core.text import count, one_line
from omni.improve.traces.recording import Recording
from omni.store.trace import Record

Tone = Literal["quiet", "user", "model", "tool", "good", "bad", "steer"]
_SUBJECTS = ("command", "pattern", "path", "url", "task", "question")


class Entry(Struct):
    """`label` is Omni's own word. `text` and `detail` come from outside."""

    label: str
    text: str
    tone: Tone = "quiet"
    detail: str = ""
    clock: str = ""  # since the turn began
    depth: int = 0  # of subagents
    turn: int = 0  # the number of the turn that it opens, if it opens one


def facts(recording: Recording) -> list[tuple[str, str]]:
    events = [record.event for record in recording.records]
    rows = {
        "Started": date(recording.records[0].t) if events else "",
        "Project": next((one.project for one in events if isinstance(one, ev.SessionStart)), ""),
        "Parent": next((one.parent for one in events if isinstance(one, ev.SessionStart)), ""),
        "Model": ", ".join(dict.fromkeys(one.model for one in events if isinstance(one, ev.SessionState))),
        "Size": f"{count(sum(isinstance(one, ev.TurnStart) for one in events), 'turn')}, "
        + count(len(events), "record"),
    }
    return [(name, one_line(value, 200)) for name, value in rows.items() if value]


def date(milliseconds: int) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(milliseconds // 1000))
    except (OverflowError, OSError, ValueError):
        return ""


def entries(recording: Recording, depth: int = 0, began: int | None = None) -> Iterator[Entry]:
    """A subagent's entries follow its start as one block, even if others ran beside it."""
    turns, children = 0, dict(recording.children)
    state: ev.Event | None = None
    for record in recording.records:
        event, opens = record.event, 0
        if isinstance(event, ev.TurnStart) and not depth:
            began, opens = record.t, (turns := turns + 1)
        elif isinstance(event, ev.SessionState):
            if event == state:
                continue
            state = event
        elif depth and isinstance(event, ev.TurnStart | ev.TurnEnd):
            continue  # the parent's entries say as much
        for entry in _describe(event):
            entry.clock, entry.depth, entry.turn = _clock(record, began), depth, opens
            yield entry
        if isinstance(event, ev.ChildStart) and (child := children.pop(event.child, None)):
            yield from entries(child, depth + 1, began)


def _clock(record: Record, began: int | None) -> str:
    minutes, tenths = divmod(0 if began is None else max(record.t - began, 0) // 100, 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def _describe(event: ev.Event) -> Iterator[Entry]:
    match event:
        case ev.ModelReply():
            if event.reasoning.strip():
                yield Entry("Thinking", "", detail=event.reasoning)
            if event.text.strip():
                yield Entry("Model", event.text, "model")
        case _ if entry := _work(event) or _steering(event) or _conversation(event):
            yield entry


def _work(event: ev.Event) -> Entry | None:
    match event:
        case ev.ToolStart():
            subject = next((str(event.arguments[key]) for key in _SUBJECTS if key in event.arguments), "")
            text = f"{event.name} {one_line(subject, 200)}"
            is_all = list(event.arguments.values()) in ([], [one_line(subject, 200)])
            detail = event.diff or ("" if is_all else json.dumps(event.arguments, ensure_ascii=False, indent=2))
            return Entry("You ran" if event.by_user else "Call", text, "tool", detail)
        case ev.ToolResult():
            return Entry("Result" if event.ok else "Failed", event.name, "quiet" if event.ok else "bad", event.output)
        case ev.ToolDenied():
            return Entry("Denied", f"{event.name}: {event.reason}", "bad")
        case ev.HarnessCall():
            return Entry("Omni ran", f"{event.name} {event.arguments.get('command', '')}", detail=event.output)
        case ev.FilesChanged() if paths := [one.path for one in event.changes if one.is_work]:
            return Entry("Set aside" if event.set_aside else "Changed", ", ".join(paths))
        case ev.CheckResult():
            text = f"{event.command}: {'passed' if event.passed else 'failed'}"
            return Entry("Check", text, "good" if event.passed else "bad", "\n".join(event.failing))
        case ev.ChildStart():
            return Entry("Subagent", f"{event.agent} ({event.child}): {event.task}", "tool")
        case ev.ChildEnd():
            return _ending("Returned", event)
    return None


def _steering(event: ev.Event) -> Entry | None:
    match event:
        case ev.Intervention():
            return Entry("Steered", f"{event.signal}, {event.rung}: {event.detail}", "steer")
        case ev.ModelRetry():
            return Entry("Retry", event.reason, "steer")
        case ev.Note():
            return Entry("Note", "", detail=event.text)
        case ev.ModelAside():
            return Entry("Aside", event.purpose, detail=event.reply)
        case ev.Critique():
            return Entry("Critic", event.verdict, "good" if event.verdict == "ok" else "steer", "\n".join(event.issues))
        case ev.Plan():
            return Entry("Plan", f"{event.state}: {event.goal}", detail=as_checklist(event.steps))
        case ev.ProtocolStep():
            detail = event.reason or "\n\n".join(f"{name}:\n{text}" for name, text in event.products.items())
            text = f"{event.title}: {event.state} {event.outcome}".rstrip()
            return Entry("Step", text, "bad" if event.state == "failed" else "steer", detail)
        case ev.ProtocolLoop():
            return Entry("Loop", f"back to {event.title}, round {event.round}", "steer")
        case ev.ProtocolEnd() if event.files:
            return Entry("Wrote", ", ".join(event.files.values()))
        case ev.Masked():
            return Entry("Context", "left out old tool output")
        case ev.Compacted():
            return Entry("Context", "summarised", detail=event.text)
        case ev.Recalled():
            return Entry("Recalled", ", ".join(event.memories), detail="\n".join(event.memories.values()))
        case ev.SkillsPinned() if event.names:
            return Entry("Skills", ", ".join(event.names))
    return None


def _conversation(event: ev.Event) -> Entry | None:
    match event:
        case ev.SessionStart(resumed=True):
            return Entry("Resumed", event.project)
        case ev.SessionState():
            policy = f", policy {event.policy}" * bool(event.policy)
            return Entry("Using", f"{event.model}, {event.mode} mode, {event.strategy} strategy{policy}")
        case ev.TurnStart(prompt=text) | ev.TurnSteer(text=text):
            return Entry("You", text, "user")
        case ev.TurnEnd():
            return _ending("End", event)
        case ev.Notice():
            return Entry("Notice", event.text, "quiet" if event.level == "info" else "steer")
        case ev.Question():
            return Entry("Asked", event.title, "steer", event.diff or event.command)
        case ev.Answered():
            return Entry("Answered", event.choice or "(no answer)", "user")
        case ev.FilesUndone():
            return Entry("Redone" if event.is_redo else "Undone", f"turn {event.turn}", "steer")
        case ev.Rewound():
            return Entry("Rewound", f"to before turn {event.turn}", "steer")
    return None


def _ending(label: str, end: ev.TurnEnd | ev.ChildEnd) -> Entry:
    text = f"{end.status} after {count(end.steps, 'step')} and {end.seconds:.1f} s. {end.reason}"
    return Entry(label, text.strip(), "good" if end.status == "done" else "bad")
