"""The steps of a plan."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

StepState = Literal["pending", "active", "done", "skipped", "failed"]
_BOXES: dict[StepState, str] = {
    "pending": "",
    "active": "[now] ",
    "done": "[done] ",
    "skipped": "[skipped] ",
    "failed": "[failed] ",
}


class PlanStep(Struct, frozen=True):
    text: str
    state: StepState = "pending"

    @property
    def is_open(self) -> bool:
        return self.state in ("pending", "active")


def as_checklist(steps: Sequence[PlanStep]) -> str:
    return "\n".join(f"{number}. {_BOXES[step.state]}{step.text}" for number, step in enumerate(steps, 1))
