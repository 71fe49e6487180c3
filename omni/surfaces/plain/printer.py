"""Events as lines of plain text."""

import asyncio
import sys
from typing import TextIO

from omni.core import events as ev
from omni.core.plans import as_checklist
from omni.core.text import one_line, printable, revealed
from omni.surfaces.wording import (
    call_subject,
    duration,
    event_line,
    failure_gist,
    plan_as_above,
    plan_heading,
    protocol_heading,
    step_result,
    turn_cost,
    turn_outcome,
)

SLOW_SECONDS = 3  # a shorter wait is not worth a line
REMINDER_SECONDS = 30


class Printer:
    """Progress goes to stderr. The model's words stream to `words`, or are left to the caller if that is `None`."""

    def __init__(self, words: TextIO | None) -> None:
        self._words = words
        self._streamed = self._mid_line = False
        self._reply = ""  # the last that was shown, until a plan follows it
        self._agents: dict[str, str] = {}  # by child
        self._steps: set[str] = set()  # the children that a protocol's own lines announce
        self._reminder: asyncio.TimerHandle | None = None

    def show(self, event: ev.Event) -> None:
        unseen = isinstance(event, ev.ReasoningDelta) or (isinstance(event, ev.TextDelta) and not self._words)
        if not unseen:  # a model may think for minutes, and the user is still waiting
            self._stop_reminding()
        match event:
            case ev.Waiting():
                self._streamed = False
                self._remind_later(event.what, 0, SLOW_SECONDS)
            case ev.TextDelta():
                self._say(event.text)
                self._streamed = True
            case ev.ModelReply():
                if self._words and not self._streamed:
                    self._say(event.text)
                self._progress(event.text if event.calls and not self._words else "")
                self._streamed, self._reply = False, event.text if self._words else ""
            case ev.Plan(state="proposed") if event.steps:
                self._progress(plan_as_above(event, self._reply) or _line(event))
                self._reply = ""
            case ev.CommandOutput():
                self._end_line()
                self._say(event.text + "\n")
            case ev.ChildStart():
                self._agents[event.child] = event.agent
                if event.call == ev.step_call(event.agent):
                    self._steps.add(event.child)
                else:
                    self._progress(f"{event.agent} starts: {one_line(event.task, 100)}")
            case ev.ChildEvent(event=ev.ToolStart() | ev.ToolResult(ok=False)):
                self._progress(f"  {self._agents.get(event.child)} {_line(event.event)}")
            case ev.ChildEnd() if event.child not in self._steps:
                self._progress(f"{self._agents.pop(event.child, 'An agent')} ends: {event.reason or event.status}")
            case _:
                self._progress(_line(event))

    def _say(self, text: str) -> None:
        if self._words and (text := printable(text)):
            self._words.write(text)
            self._words.flush()
            self._mid_line = not text.endswith("\n")

    def _end_line(self) -> None:
        if self._mid_line:
            self._say("\n")

    def _progress(self, text: str) -> None:
        self._end_line()
        if text:
            print(printable(text), file=sys.stderr, flush=True)

    def _stop_reminding(self) -> None:
        if self._reminder:
            self._reminder.cancel()

    def _remind_later(self, what: str, waited: float, delay: float) -> None:
        def remind() -> None:
            self._progress(f"… {what} ({duration(waited + delay)})")
            self._remind_later(what, waited + delay, REMINDER_SECONDS)

        self._reminder = asyncio.get_running_loop().call_later(delay, remind)


def _line(event: ev.Event) -> str:
    match event:
        case ev.ToolStart():
            return f"→ {event.name} {call_subject(event.arguments)}"
        case ev.ToolResult(ok=False):
            return f"✗ {event.name}: {failure_gist(event)}"
        case ev.Question():
            why = f" It asks because {event.reason}." if event.reason else ""
            detail = event.diff or (event.command and f"$ {event.command}")
            between = "\n" if event.takes_text else "  "  # the model's choices may be whole sentences
            choices = between.join(f"[{choice.key}] {choice.label}" for choice in event.choices)
            return revealed("\n".join(filter(None, [detail, event.title + why, choices])))
        case ev.Plan(state="running"):
            now = [f"step {number}: {one.text}" for number, one in enumerate(event.steps, 1) if one.state == "active"]
            return " · ".join([plan_heading(event), *now])
        case ev.Plan() if event.steps:
            return f"{plan_heading(event)}\n{as_checklist(event.steps)}"
        case ev.ProtocolStep():
            return f"[{event.state}] {event.title}" + f": {step_result(event)}" * bool(step_result(event))
        case ev.ProtocolEnd():
            pending = [f"[pending] {row.title}" for row in event.steps if row.state == "pending"]
            return "\n".join([*pending, protocol_heading(event), *(f"Wrote {path}" for path in event.files.values())])
        case ev.TurnEnd():
            return "\n".join(filter(None, [event.reason, f"[{turn_outcome(event)} · {turn_cost(event)}]"]))
    if not (line := event_line(event)):
        return ""
    return f"{line.tone}: {line.text}" if line.tone in ("warning", "error") else line.text
