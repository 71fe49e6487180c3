"""A plan: in the transcript when it is proposed or has ended, and above the prompt while it runs."""

from textual.content import Content
from textual.widget import Widget

from omni.core import events as ev
from omni.core.plans import PlanStep, as_checklist
from omni.surfaces.tui.entries import Entry
from omni.surfaces.tui.rows import INDENT, Row, styled
from omni.surfaces.wording import plan_heading

_LOOKS = {
    "pending": ("○", "$muted", ""),
    "active": ("●", "$primary", "bold"),
    "done": ("✓", "$success", "$muted"),
    "skipped": ("–", "$muted", "$muted"),
    "failed": ("✗", "$error", "$error"),
}
MOST_SHOWN = 6


def _row(number: int, step: PlanStep, *, wraps: bool) -> Row:
    mark, colour, style = _LOOKS[step.state]
    lead = INDENT + styled(f"{mark} ", colour) + styled(f"{number}. ", "$muted")
    return Row(styled(step.text, style), lead, Content(" " * lead.cell_length), wraps=wraps)


class PlanEntry(Entry):
    def __init__(self, plan: ev.Plan) -> None:
        self._plan = plan

    @property
    def kind(self) -> str:
        return "plan"

    @property
    def text(self) -> str:
        return as_checklist(self._plan.steps)

    def rows(self) -> list[Row]:
        steps = (_row(number, step, wraps=True) for number, step in enumerate(self._plan.steps, 1))
        return [Row(styled(plan_heading(self._plan), "bold $secondary"), INDENT, INDENT), *steps]


class TaskPanel(Widget):
    DEFAULT_CSS = """
    TaskPanel { display: none; height: auto; padding: 0 1; border-top: solid $rule; border-title-color: $secondary; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._steps: tuple[PlanStep, ...] = ()
        self._is_covered = False

    def take(self, event: ev.Event) -> None:
        match event:
            case ev.Plan():
                self._steps = event.steps * (event.state == "running")
                self.border_title = styled(f" {plan_heading(event)} ")
            case ev.TurnEnd():
                self._steps = ()
            case ev.Question() | ev.Answered():  # which needs the room
                self._is_covered = isinstance(event, ev.Question)
            case _:
                return
        self.display = bool(self._steps) and not self._is_covered
        self.refresh(layout=True)

    def get_content_height(self, *_: object) -> int:
        return min(len(self._steps), max(self.screen.size.height // 8, 1), MOST_SHOWN)

    def render(self) -> Content:
        height = self.get_content_height()
        now = next((number for number, step in enumerate(self._steps) if step.is_open), 0)
        first = max(min(now - (height > 2), len(self._steps) - height), 0)
        shown = enumerate(self._steps[first : first + height], first + 1)
        return Content("\n").join(_row(number, step, wraps=False).lines(self.size.width)[0] for number, step in shown)
