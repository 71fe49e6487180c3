"""A subagent's work, as a live line under its call."""

from typing import TYPE_CHECKING

from textual.content import Content

from omni.core import events as ev
from omni.core.text import count, one_line
from omni.surfaces.tui.rows import DETAIL, Row, styled
from omni.surfaces.wording import call_subject, duration

if TYPE_CHECKING:
    from omni.surfaces.tui.conversation import Conversation


class ChildView:
    def __init__(self, start: ev.ChildStart, conversation: "Conversation") -> None:
        self.start, self.conversation = start, conversation
        self.end: ev.ChildEnd | None = None
        self._steps, self._doing = 0, "starting"

    @property
    def progress(self) -> str:
        if not (end := self.end):
            return f"step {self._steps + 1} · {self._doing}"
        parts = [count(end.steps, "step"), duration(end.seconds)]
        return " · ".join(parts if end.status == "done" else [end.status, one_line(end.reason, 200)])

    def take(self, event: ev.Event) -> None:
        self.conversation.take(event)
        match event:
            case ev.ModelReply():
                self._steps, self._doing = self._steps + 1, "working"
            case ev.ToolStart():
                self._doing = f"{event.name} {call_subject(event.arguments)}"
            case ev.Waiting():
                self._doing = event.what.lower()
            case ev.TextDelta() | ev.ReasoningDelta():
                self._doing = "writing" if isinstance(event, ev.TextDelta) else "thinking"

    def row(self, *, under: str) -> Row:
        """It does not repeat what the call that it is `under` has said."""
        names_task = self.start.agent != under and self.start.call != ev.step_call(self.start.agent)
        mark, colour = (
            ("●", "$primary") if not self.end else ("✓", "$success") if self.end.status == "done" else ("✗", "$error")
        )
        name = (
            styled(f"{self.start.agent} ", "bold") + styled(f"{one_line(self.start.task, 30)} ")
            if names_task
            else Content("")
        )
        return Row(styled(f"{mark} ", colour) + name + styled(self.progress, "$muted"), DETAIL, wraps=False)
