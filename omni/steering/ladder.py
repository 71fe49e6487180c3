"""Every detector reports here, and only this decides what happens."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import get_args

from omni.config.bundled import prompt
from omni.core.events import Choice, Intervention, Question, ToolResult
from omni.core.messages import new_id
from omni.core.signals import Rung, Signal, SignalKind
from omni.engine import Hook, Step, Stop, Turn

RUNGS: tuple[Rung, ...] = get_args(Rung)
FORGIVE_AFTER = 10  # steps without a signal
# What the first, second and later signals of a kind lead to. With nobody to ask, "ask" stops.
# A stronger model, if there is one, is tried before anybody is asked.
_CLIMBS: dict[SignalKind, tuple[Rung, ...]] = {
    "repeat": ("nudge", "redirect", "step_down", "ask"),
    "runaway": ("redirect", "step_down", "ask"),
    "empty": ("nudge", "nudge", "step_down", "ask"),
    "cut_off": ("nudge", "redirect", "ask"),
    "invented_tool": ("observe", "nudge", "step_down", "ask"),
    "invented_work": ("nudge", "step_down", "ask"),
    "errors": ("nudge", "step_down", "redirect", "ask"),
    "stopped_early": ("nudge", "step_down", "ask"),
    "stuck": ("redirect", "step_down", "ask"),
    "open_steps": ("nudge", "redirect", "step_down", "ask"),
    "delegation": ("redirect", "ask"),
}


class Ladder(Hook):
    """Goes after the detectors, so that it acts on a signal in the step that raised it."""

    def __init__(
        self,
        highest: Rung,
        step_down: Callable[[Turn, str], Awaitable[bool]],
        escalate: Callable[[Turn], Awaitable[bool]] | None,
    ) -> None:
        self._highest, self._step_down, self._escalate = highest, step_down, escalate
        self._counts: Counter[SignalKind] = Counter()
        self._pending: list[tuple[Signal, Rung]] = []
        self._last_signalled = 0

    async def before_turn(self, turn: Turn) -> None:
        self._counts, self._pending, self._last_signalled = Counter(), [], 0

    def on_signal(self, turn: Turn, signal: Signal) -> Rung:
        if turn.steps - self._last_signalled > FORGIVE_AFTER:
            self._counts.clear()
        climb = _CLIMBS[signal.kind]
        rung = min(climb[min(self._counts[signal.kind], len(climb) - 1)], self._highest, key=RUNGS.index)
        self._counts[signal.kind] += 1
        self._last_signalled = turn.steps
        self._pending.append((signal, rung))
        return rung

    async def after_step(self, turn: Turn, step: Step, results: Sequence[ToolResult]) -> Stop | None:
        return await self._act(turn)

    async def before_finish(self, turn: Turn) -> Stop | None:
        return await self._act(turn)

    async def on_stop(self, turn: Turn, stop: Stop) -> bool:
        may = stop.status == "unfinished" and RUNGS.index(self._highest) >= RUNGS.index("escalate")
        return may and await self._escalated(turn, Signal("stuck", stop.reason))

    async def _escalated(self, turn: Turn, signal: Signal) -> bool:
        if turn.refusal or not (self._escalate and await self._escalate(turn)):
            return False
        self._counts.clear()
        turn.emit(Intervention(signal.kind, "escalate", signal.detail))
        turn.note(prompt("steering/escalated", why=signal.detail))
        return True

    async def _act(self, turn: Turn) -> Stop | None:
        if not self._pending:
            return None
        signal, rung = max(self._pending, key=lambda pending: RUNGS.index(pending[1]))
        self._pending.clear()
        if turn.engine.steering:
            rung = "observe"  # the user is steering, and knows better
        if rung == "step_down" and not await self._step_down(turn, signal.detail):
            rung = "redirect"
        if rung in ("escalate", "ask") and await self._escalated(turn, signal):
            return None
        if rung == "escalate":
            rung = "redirect"
        if rung == "ask":
            rung = await self._ask(turn, signal)
        turn.emit(Intervention(signal.kind, rung, signal.detail))
        if rung == "stop":
            return Stop("blocked", turn.refusal) if turn.refusal else Stop("unfinished", signal.detail)
        if rung != "observe":
            advice = prompt(f"signals/{signal.kind}")
            turn.note(prompt("steering/redirect", advice=advice) if rung == "redirect" else advice)
        return None

    async def _ask(self, turn: Turn, signal: Signal) -> Rung:
        choices = (Choice("y", "Keep trying"), Choice("n", "Stop"))
        answer = await turn.ask_user(Question(new_id(), f"{signal.detail} Go on?", choices))
        if answer and answer.choice == "y":
            self._counts.clear()
            return "ask"
        return "stop"
