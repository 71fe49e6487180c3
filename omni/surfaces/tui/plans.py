"""A plan or a protocol: above the prompt while it runs, and in the transcript before and after."""

import re

from textual.content import Content
from textual.widget import Widget

from omni.core import events as ev
from omni.core.plans import PlanStep, as_checklist
from omni.core.text import one_line
from omni.surfaces.tui.entries import Entry
from omni.surfaces.tui.rows import INDENT, Row, styled
from omni.surfaces.wording import plan_as_above, plan_heading, protocol_heading

_LOOKS = {
    "pending": ("○", "$muted", ""),
    "active": ("●", "$primary", "bold"),
    "done": ("✓", "$success", "$muted"),
    "complete": ("✓", "$success", "$muted"),
    "skipped": ("–", "$muted", "$muted"),
    "failed": ("✗", "$error", "$error"),
}
MOST_SHOWN = 8


def _row(number: int, step: PlanStep, *, wraps: bool) -> Row:
    mark, colour, style = _LOOKS[step.state]
    lead = INDENT + styled(f"{mark} ", colour) + styled(f"{number}. ", "$muted")
    parts = re.split(r"`([^`]+)`", step.text)  # every second one is code
    text = Content("").join(styled(part, "$secondary" * (place % 2)) for place, part in enumerate(parts))
    return Row(text.stylize_before(style) if style else text, lead, Content(" " * lead.cell_length), wraps=wraps)


def _protocol_row(step: ev.StepRow, *, wraps: bool) -> Row:
    mark, colour, style = _LOOKS[step.state]
    lead = INDENT + Content("  " * step.depth) + styled(f"{mark} ", colour)
    products = styled(f" → {', '.join(step.products)}" * bool(step.products), "$secondary")
    return Row(styled(one_line(step.title, 80), style) + products, lead, Content(" " * lead.cell_length), wraps=wraps)


class ProtocolEntry(Entry):
    def __init__(self, end: ev.ProtocolEnd) -> None:
        self._end = end

    @property
    def kind(self) -> str:
        return "outputs"

    @property
    def text(self) -> str:
        return "\n".join(self._end.files.values())

    def rows(self) -> list[Row]:
        heading = Row(styled(protocol_heading(self._end), "bold $secondary"), INDENT, INDENT)
        files = (Row(styled(f"Wrote {path}", "$muted"), INDENT, INDENT) for path in self._end.files.values())
        return [heading, *(_protocol_row(step, wraps=True) for step in self._end.steps), *files]


class PlanEntry(Entry):
    def __init__(self, plan: ev.Plan, *, after: str) -> None:
        """`after` is the reply that it follows."""
        self._plan, self._in_short = plan, plan_as_above(plan, after)

    @property
    def kind(self) -> str:
        return "plan"

    @property
    def text(self) -> str:
        return as_checklist(self._plan.steps)

    def rows(self) -> list[Row]:
        steps = (_row(number, step, wraps=True) for number, step in enumerate(self._plan.steps, 1))
        heading = Row(styled(self._in_short or plan_heading(self._plan), "bold $secondary"), INDENT, INDENT)
        return [heading] if self._in_short else [heading, *steps]


class TaskPanel(Widget):
    DEFAULT_CSS = """
    TaskPanel { display: none; height: auto; padding: 0 1; border-top: solid $rule; border-title-color: $secondary; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._steps: list[Row] = []
        self._now = 0
        self._is_covered = False

    def take(self, event: ev.Event) -> None:
        match event:
            case ev.Plan():
                running = event.steps * (event.state == "running")
                self._steps = [_row(number, step, wraps=False) for number, step in enumerate(running, 1)]
                self._now = next((number for number, step in enumerate(running) if step.is_open), 0)
                self.border_title = styled(f" {plan_heading(event)} ")
            case ev.ProtocolProgress():
                self._steps = [_protocol_row(step, wraps=False) for step in event.steps]
                self._now = max((n for n, step in enumerate(event.steps) if step.state == "active"), default=self._now)
                self.border_title = styled(f" {protocol_heading(event)} ")
            case ev.TurnEnd():
                self._steps, self._now = [], 0
            case ev.Question() | ev.Answered():  # which needs the room
                self._is_covered = isinstance(event, ev.Question)
            case _:
                return
        self.display = bool(self._steps) and not self._is_covered
        self.refresh(layout=True)

    def get_content_height(self, *_: object) -> int:
        return min(len(self._steps), max(self.screen.size.height // 6, 1), MOST_SHOWN)

    def render(self) -> Content:
        height = self.get_content_height()
        first = max(min(self._now - (height > 2), len(self._steps) - height), 0)
        return Content("\n").join(row.lines(self.size.width)[0] for row in self._steps[first : first + height])
