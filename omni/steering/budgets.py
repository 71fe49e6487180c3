"""Limits on a turn. Each stop gives its true reason."""

from omni.core.events import Choice, Question
from omni.core.messages import new_id
from omni.core.text import count
from omni.engine import Hook, Stop, Turn


class StepBudget(Hook):
    """Ends a turn that has used its steps, unless a person grants as many again."""

    def __init__(self, limit: int) -> None:
        self._limit = self._allowed = limit

    async def before_turn(self, turn: Turn) -> None:
        self._allowed = self._limit

    async def before_request(self, turn: Turn) -> Stop | None:
        if turn.steps < self._allowed:
            return None
        choices = (Choice("y", f"Yes, up to {self._limit} more"), Choice("n", "No, stop"))
        answer = await turn.ask_user(Question(new_id(), f"{count(turn.steps, 'step')} so far. Go on?", choices))
        if answer and answer.choice == "y":
            self._allowed += self._limit
            return None
        return Stop("unfinished", f"Reached the limit of {count(turn.steps, 'step')}. --max-steps raises it.")
