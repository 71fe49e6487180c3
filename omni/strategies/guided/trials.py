"""Trying a change against the check, and keeping only what is better."""

import re
from typing import Protocol

from omni.core.checks import CheckRun, is_test_file
from omni.core.messages import ToolCall, new_id
from omni.engine import Turn
from omni.workspace.code.map import ProjectMap

QUICK_SECONDS = 1.5
FIRST_PATIENCE = 10  # seconds: a check that takes longer may be slow, or may be hanging on the bug


class Checker(Protocol):
    given: str | None

    def command(self, turn: Turn) -> str | None: ...

    async def run(self, turn: Turn, seconds: float = ..., *, quietly: bool = ...) -> CheckRun | None: ...


def calls_for(texts: dict[str, str], project: ProjectMap) -> tuple[ToolCall, ...]:
    """Ordinary calls, so that permissions, diffs and undo work as for any model."""
    return tuple(_call_for(path, project.texts.get(path, ""), text) for path, text in texts.items())


def _call_for(path: str, old: str, new: str) -> ToolCall:
    if not old.strip():
        return ToolCall(new_id(), "write_file", {"path": path, "content": new})
    was, now = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    shorter = min(len(was), len(now))
    head = next((i for i in range(shorter) if was[i] != now[i]), shorter)
    tail = next((i for i in range(shorter - head) if was[-1 - i] != now[-1 - i]), shorter - head)
    while not (part := "".join(was[head : len(was) - tail])).strip() or old.find(part) != old.rfind(part):
        if not head and not tail:
            break
        head, tail = max(head - 1, 0), max(tail - 1, 0)
    arguments = {"path": path, "old_text": part, "new_text": "".join(now[head : len(now) - tail])}
    return ToolCall(new_id(), "edit", arguments)


class Trials:
    """Remembers the best state of the project so far, as a position in the turn's changes."""

    def __init__(self, turn: Turn, checker: Checker, project: ProjectMap) -> None:
        self._turn, self._checker, self._project = turn, checker, project
        self._start = self._kept = self._read = len(turn.changes)
        self._patience: float = FIRST_PATIENCE
        self.gave_up = False  # every attempt broke something, so all were taken back
        self.baseline: CheckRun | None = None
        self.best: CheckRun | None = None

    async def begin(self) -> None:
        self.baseline = self.best = await self.check()

    async def check(self) -> CheckRun | None:
        run = await self._checker.run(self._turn, self._patience)
        if run and not run.timed_out:
            self._patience = 4 * run.seconds + 4
        elif run and self.baseline and self.baseline.timed_out:
            self._patience *= 1.3
        return run

    @property
    def can_try_quickly(self) -> bool:
        """Whether the check fails, and either is quick or hangs."""
        first = self.baseline
        return bool(first and not first.passed and (first.timed_out or first.seconds < QUICK_SECONDS))

    async def passes_with(self, path: str, text: str) -> bool | None:
        """Tries a change out of sight, and takes it back. `None` if that would need anyone's approval."""
        call, turn = _call_for(path, self._project.texts[path], text), self._turn
        checks = self._checker.given or turn.may("bash", {"command": self._checker.command(turn)})
        if not (self.baseline and checks and turn.may(call.name, call.arguments)):
            return None
        seconds = QUICK_SECONDS if self.baseline.timed_out else 3 * self.baseline.seconds + 0.5
        try:
            result = await turn.call_tool(call.name, call.arguments)
            run = await self._checker.run(turn, seconds, quietly=True) if result and result.ok else None
            return bool(run and run.passed)
        finally:
            self.back_to_best()

    async def check_patiently(self) -> None:
        self.keep(await self._checker.run(self._turn))

    async def complete_baseline(self) -> None:
        """If the first run was only slow, it must be finished to tell whether the work broke anything."""
        best, turn = self.best, self._turn
        if not (best and self.baseline and self.baseline.timed_out and turn.work) or best.passed or best.timed_out:
            return
        taken_back = turn.revert(turn.changes[self._start :])
        try:
            self.baseline = await self._checker.run(turn, 4 * best.seconds + 4, quietly=True) or self.baseline
        finally:
            turn.revert(taken_back)
            self.keep(best)
        if self.baseline.excused:
            await self.check_patiently()

    @property
    def was_fixed(self) -> bool:
        return bool(self.best and self.best.passed and self.baseline and not self.baseline.passed)

    def catch_up(self) -> bool:
        """Lets the map see what has been written. False if nothing was."""
        fresh, self._read = self._turn.changes[self._read :], len(self._turn.changes)
        self._project.refresh({change.path for change in fresh})
        return bool(fresh)

    def keep(self, run: CheckRun | None) -> None:
        self._kept, self.best = len(self._turn.changes), run

    def back_to_best(self) -> None:
        self._turn.revert(self._turn.changes[self._kept :])
        self._kept = len(self._turn.changes)
        self.catch_up()

    def settle(self) -> None:
        """Ends at the best state, or at the first if even the best broke something."""
        if self.best and self.baseline and self._broken(self.best):
            self._kept, self.best, self.gave_up = self._start, self.baseline, True
        self.back_to_best()

    def is_better(self, run: CheckRun) -> bool:
        return not self.best or self._standing(run) > self._standing(self.best)

    def _broken(self, run: CheckRun) -> int:
        """How many tests fail that did not before."""
        before = self.baseline
        if run.passed or not before or before.timed_out:
            return 0
        if not run.failures:
            return 10**6 if before.passed or before.failures else 0
        old, now = ({one.name: one for one in these.failures} for these in (before, run))
        # A test file that could not be loaded hid its tests: they are not newly broken when it loads.
        gone = [one for name, one in old.items() if name not in now]
        unhidden = {one.frames[0].path for one in gone if one.frames and _failed_to_load(one.message)}
        fresh = [one for name, one in now.items() if name not in old]
        return sum(not (one.frames and one.frames[0].path in unhidden) for one in fresh)

    def _standing(self, run: CheckRun) -> tuple[int, ...]:
        """Higher is better: nothing broken, fewer failures, further into each test, and wrong rather than crashing."""
        reached = sum(frame.line for one in run.failures for frame in one.frames if is_test_file(frame.path))
        loads = not any(_failed_to_load(one.message) for one in run.failures)
        asserts = sum("Assert" in one.message or "assert" in one.message for one in run.failures)
        return run.passed, -self._broken(run), not run.timed_out, loads, -len(run.failures), reached, asserts


def _failed_to_load(message: str) -> bool:
    return bool(re.search(r"ImportError|ModuleNotFoundError|SyntaxError|Cannot find module|does not provide", message))
