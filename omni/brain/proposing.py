"""Putting a plan to the user at the end of a turn in plan mode."""

import re
from collections.abc import Callable

from omni.brain.planner import Planner, pending, steps_in, steps_typed
from omni.brain.tasks import TaskList
from omni.core.events import Choice, Plan, Question, ToolResult
from omni.core.intent import asks_for_change
from omni.core.messages import ToolCall, new_id
from omni.core.plans import as_checklist
from omni.engine import Hook, Turn

_CHOICES = (
    Choice("y", "Yes, asking before changes"),
    Choice("a", "Yes, in auto mode"),
    Choice("e", "Edit it"),
    Choice("n", "Not now"),
)


class Proposing(Hook):
    """Where the planner is not wanted, or fails, a numbered list in the model's own answer is the plan."""

    def __init__(self, planner: Planner, tasks: TaskList, is_wanted: Callable[[Turn], bool]) -> None:
        self._planner, self._tasks, self._is_wanted = planner, tasks, is_wanted
        self._before = ""

    async def before_turn(self, turn: Turn) -> None:
        self._before = turn.history.plan

    async def after_call(self, turn: Turn, call: ToolCall, result: ToolResult) -> ToolResult:
        """The model gave its plan and asked to carry it out, and the user has agreed."""
        if call.name == "request_build_mode" and result.ok:
            if turn.history.plan != self._before and len(steps := steps_in(turn.history.plan)) > 1:
                turn.emit(Plan(turn.request, pending(steps), "proposed"))
            self._tasks.start_soon()
        return result

    async def before_finish(self, turn: Turn) -> None:
        if turn.engine.executor.gate.mode != "plan" or not turn.is_idle:
            return
        is_discussed = turn.history.tasks and turn.history.tasks.state == "proposed" and len(steps_in(turn.answer)) > 1
        if not (is_discussed or asks_for_change(turn.request) or re.search(r"(?i)\bplan\b", turn.request)):
            return
        steps = await self._planner.write(turn) if self._is_wanted(turn) else []
        if not steps and len(own := steps_in(turn.answer)) > 1:
            steps = own
        earlier = turn.history.tasks if is_discussed else None
        await self._offer(turn, f"{earlier.goal}\n{turn.request}" if earlier else turn.request, steps)

    async def _offer(self, turn: Turn, goal: str, steps: list[str]) -> None:
        while steps:
            turn.emit(plan := Plan(goal, pending(steps), "proposed"))
            if not (answer := await turn.ask_user(Question(new_id(), "Carry out this plan?", _CHOICES))):
                if steps != steps_in(turn.answer):  # a script's only way to it is the answer
                    turn.answer = f"{turn.answer}\n\nPlan:\n{as_checklist(plan.steps)}".strip()
                return
            if answer.choice in ("y", "a"):
                turn.engine.executor.context.set_mode("build" if answer.choice == "y" else "auto")
                turn.refusal = ""
                self._tasks.start(turn)
                return
            if answer.choice == "e":
                steps = await self._edited(turn, plan) or steps
            elif answer.text:
                goal = f"{goal}\n{answer.text}"
                steps = await self._planner.revise(turn, plan, f"The user says: {answer.text}") or steps
            else:
                return

    async def _edited(self, turn: Turn, plan: Plan) -> list[str]:
        keep, draft = (Choice("n", "Leave it as it is"),), as_checklist(plan.steps)
        answer = await turn.ask_user(
            Question(new_id(), "Write the steps, one a line.", keep, takes_text=True, draft=draft)
        )
        return steps_typed(answer.text) if answer else []
