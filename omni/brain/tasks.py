"""An approved plan as a live task list. The model is given one step at a time, so each has evidence of its own."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from omni.brain.evidence import Evidence, files_of, kind_of, outcome, was_done_ahead
from omni.brain.planner import Planner, pending
from omni.config.bundled import prompt
from omni.core.changes import net_changes
from omni.core.events import Plan, ToolResult
from omni.core.messages import ToolCall
from omni.core.plans import PlanStep, StepState, as_checklist
from omni.core.signals import Signal
from omni.core.text import clip, one_line
from omni.engine import Hook, Stop, Turn

CARRY_OUT = "Carry out the plan."
MAX_REVISIONS = 2  # after failures, in one turn
_GOES_ON = (
    r"(?i)\W*(?:(?:ok|okay|yes|please)\W+)*(?:go(?: on| ahead)?|continue|proceed|do it|carry (?:on|out the plan))\W*"
)


class TaskList(Hook):
    """Goes before the check, which has nothing to say of half a plan. The list itself is folded into the history."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._reset()

    def _reset(self) -> None:
        self._is_running = self._is_due = self._is_last_over = self._only_reads = False
        self._seen, self._first_change = Evidence(), 0
        self._heard = self._idle_stops = self._revisions = 0

    async def before_turn(self, turn: Turn) -> None:
        self._reset()
        is_fresh = turn.history.tasks_turn == len(turn.history.prompts) - 1  # else "continue" is about something else
        self._is_due = turn.request == CARRY_OUT or (is_fresh and bool(re.fullmatch(_GOES_ON, turn.request)))

    def start_soon(self) -> None:
        """For the middle of a step, when nothing can be said to the model."""
        self._is_due = True

    def start(self, turn: Turn) -> None:
        plan = turn.history.tasks
        if not plan or not any(step.is_open for step in plan.steps) or turn.engine.executor.gate.mode == "plan":
            return
        turn.request = turn.request if turn.request in plan.goal else f"{plan.goal}\n{turn.request}"
        self._is_running, self._heard = True, len(turn.request)
        turn.note(prompt("brain/approved", plan=as_checklist(plan.steps)))
        self._go_on(turn, plan, plan.steps)

    async def before_request(self, turn: Turn) -> None:
        if self._is_due:
            self._is_due = False
            self.start(turn)
        elif self._is_running and (plan := turn.history.tasks) and (said := turn.request[self._heard :].strip()):
            self._heard = len(turn.request)
            await self._revise(turn, plan, plan.steps, f"The user says: {said}")

    async def before_call(self, turn: Turn, call: ToolCall, only_reads: bool) -> None:
        self._only_reads = only_reads

    async def after_call(self, turn: Turn, call: ToolCall, result: ToolResult) -> ToolResult:
        if not call.by_harness:
            self._seen.calls += result.ok
            self._seen.failure = "" if result.ok else clip(result.output, 1500)
            if call.name == "bash" and not self._only_reads:
                self._seen.last_command = result.ok
        return result

    async def before_finish(self, turn: Turn) -> Stop | None:
        plan = turn.history.tasks
        if not (self._is_running and plan and turn.is_idle) or self._is_last_over or turn.refusal:
            return None
        if turn.engine.executor.gate.mode == "plan" or turn.is_led:
            return None
        position = next(number for number, step in enumerate(plan.steps) if step.is_open)
        state, name = self._outcome(turn, plan.steps[position]), f"step {position + 1} of the plan"
        if not state and not self._idle_stops:
            self._idle_stops += 1
            turn.signal(Signal("open_steps", f"The model stopped with {name} not done."))
        elif state in ("done", "skipped"):
            self._settle(turn, plan, position, state)
        elif self._revisions < MAX_REVISIONS:
            self._revisions += 1
            news = prompt(
                "brain/step-failed", number=position + 1, why=self._seen.failure or one_line(turn.answer, 600)
            )
            await self._revise(turn, plan, _with(plan.steps, position, "failed"), news, or_else=plan.steps)
            if self._is_last_over:
                return Stop("unfinished", f"{name.capitalize()} failed, and the planner found no way on.")
        else:
            turn.signal(Signal("open_steps", f"The model cannot finish {name}."))
        return None

    async def after_turn(self, turn: Turn, stop: Stop) -> None:
        if not (self._is_running and (plan := turn.history.tasks)):
            return
        steps = plan.steps
        for position, step in enumerate(steps):
            if step.is_open and turn.is_led and stop.status == "done":
                steps = _with(steps, position, self._outcome_when_led(turn, step))
            elif step.state == "active":
                state = self._outcome(turn, step) if self._is_last_over else None
                steps = _with(steps, position, "failed" if turn.check_passed is False else state or "pending")
        turn.emit(replace(plan, steps=steps, state="paused" if any(step.is_open for step in steps) else "over"))

    def _outcome(self, turn: Turn, step: PlanStep) -> StepState | None:
        self._seen.changed = [one.path for one in net_changes(turn.changes[self._first_change :]) if one.is_work]
        return outcome(step, self._seen, [change.path for change in turn.work])

    def _outcome_when_led(self, turn: Turn, step: PlanStep) -> StepState:
        changed = [change.path for change in turn.work]
        is_shown = {"change": files_of(step, changed), "run": turn.check_passed, "look": False}[kind_of(step)]
        return "done" if is_shown else "skipped"

    def _settle(self, turn: Turn, plan: Plan, position: int, state: StepState) -> None:
        steps, changed = _with(plan.steps, position, state), [change.path for change in turn.work]
        for later in range(position + 1, len(steps)):
            if steps[later].is_open and was_done_ahead(steps[later], steps[:later], changed):
                steps = _with(steps, later, "done")
        if any(step.is_open for step in steps):
            self._go_on(turn, plan, steps)
        else:  # the last to be worked on stays active until the check has had its say
            self._is_last_over = True
            turn.emit(replace(plan, steps=_with(steps, position, "active")))

    async def _revise(
        self, turn: Turn, plan: Plan, steps: tuple[PlanStep, ...], news: str, or_else: tuple[PlanStep, ...] = ()
    ) -> None:
        rest = await self._planner.revise(turn, replace(plan, steps=steps), news)
        if rest is None:
            if or_else:
                self._go_on(turn, plan, or_else)
            return
        self._is_last_over = not rest
        if rest:
            steps = (*(step for step in steps if not step.is_open), *pending(rest))
            turn.note(prompt("brain/revised", plan=as_checklist(steps)))
            self._go_on(turn, plan, steps)
        else:
            turn.emit(
                replace(plan, steps=tuple(PlanStep(one.text, "skipped") if one.is_open else one for one in steps))
            )

    def _go_on(self, turn: Turn, plan: Plan, steps: tuple[PlanStep, ...]) -> None:
        position = next(number for number, step in enumerate(steps) if step.is_open)
        self._seen, self._first_change, self._idle_stops = Evidence(), len(turn.changes), 0
        turn.emit(replace(plan, steps=_with(steps, position, "active"), state="running"))
        is_last = not any(step.is_open for step in steps[position + 1 :])
        values = {"number": position + 1, "text": steps[position].text}
        turn.note(prompt("brain/last-step", **values) if is_last else prompt("brain/step", **values))
        turn.aim = "\n".join([turn.request, *(step.text for step in steps if step.is_open)])


def _with(steps: Sequence[PlanStep], position: int, state: StepState) -> tuple[PlanStep, ...]:
    return (*steps[:position], PlanStep(steps[position].text, state), *steps[position + 1 :])
