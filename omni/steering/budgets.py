"""Limits on a turn. Each stop gives its true reason."""

import asyncio

from omni.core.events import Choice, Question
from omni.core.messages import ToolCall, new_id
from omni.core.text import count
from omni.engine import Hook, Stop, Turn

MAX_HARNESS_CALLS = 2000


class StepBudget(Hook):
    """Ends a turn that has used its steps, unless a person grants as many again."""

    def __init__(self, limit: int, *, is_agents: bool = False) -> None:
        self._limit = self._allowed = limit
        self._setting = "The agent's maxIterations" if is_agents else "--max-steps"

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
        return Stop("unfinished", f"Reached the limit of {count(turn.steps, 'step')}. {self._setting} raises it.")


class TimeBudget(Hook):
    """Ends a turn on time, even in the middle of a request or a command."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._timer: asyncio.TimerHandle | None = None

    async def before_turn(self, turn: Turn) -> None:
        stop = Stop("unfinished", f"Reached the limit of {self._seconds:g} s. --max-time raises it.")
        self._timer = asyncio.get_running_loop().call_later(self._seconds, turn.abort, stop)

    async def after_turn(self, turn: Turn, stop: Stop) -> None:
        if self._timer:
            self._timer.cancel()


class CostBudget(Hook):
    """Sends no request once the run has cost this much. `spent` is what the conversation had cost before the run."""

    def __init__(self, dollars: float, spent: float) -> None:
        self._dollars, self._spent = dollars, spent
        self._unpriced = 0

    async def before_turn(self, turn: Turn) -> Stop | None:
        info, self._unpriced = turn.engine.provider.info, turn.history.unpriced
        if info.price:
            return await self.before_request(turn)
        setting = f'providers.{info.adapter}.prices to {{"{info.name}": {{"input": USD, "output": USD}}}}'
        return Stop("error", f"--max-cost needs the price of {info.name}. Set {setting}, for a million tokens.")

    async def before_request(self, turn: Turn) -> Stop | None:
        if turn.request and turn.history.unpriced > self._unpriced:
            return Stop("error", "--max-cost needs the price of every model that is used. Set providers.NAME.prices.")
        if turn.history.cost - self._spent < self._dollars:
            return None
        return Stop("unfinished", f"Reached the limit of ${self._dollars:g}. --max-cost raises it.")

    async def before_aside(self, turn: Turn) -> Stop | None:
        return await self.before_request(turn)


class HarnessBudget(Hook):
    """The harness's own calls cost no tokens, so they are counted apart from the model's steps."""

    def __init__(self) -> None:
        self._calls = 0

    async def before_turn(self, turn: Turn) -> None:
        self._calls = 0

    async def before_call(self, turn: Turn, call: ToolCall, only_reads: bool) -> None:
        self._calls += call.by_harness

    async def before_request(self, turn: Turn) -> Stop | None:
        if self._calls < MAX_HARNESS_CALLS:
            return None
        return Stop("unfinished", f"Reached the limit of {MAX_HARNESS_CALLS} calls by the harness in one turn.")
