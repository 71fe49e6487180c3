"""A turn is done when the check passes, whatever the model says."""

import re
import time

import msgspec

from omni.config.bundled import prompt
from omni.core.changes import FileChange
from omni.core.checks import CheckRun, Failure
from omni.core.events import CheckResult, Notice, ToolResult, Waiting
from omni.core.messages import ToolCall
from omni.core.signals import Signal
from omni.core.text import count, one_line
from omni.core.tool import Effect
from omni.engine import Hook, Stop, Turn

CHECK_SECONDS = 900
_ABOUT_TESTS = re.compile(
    r"\b(?:tests?|suite|ci|build)\b[^.\n]{0,40}\b(?:fail|broke|red\b|pass)|\b(?:fail\w*|broken|fix) (?:the )?tests?\b",
    re.IGNORECASE,
)
# Signs that a failure kept the other tests from running: in a runner's output, or in the script that npm echoes.
_STOPS_EARLY = (
    r"stopping after \d+ failures|Interrupted: \d+ errors?|--bail\b|\bfailfast\b|(?m:^[>$] .*(?:test|jest|mocha).*&&)"
    r"|(?s:to rerun pass(?!.*targets? failed))"
)
_NOT_RUNNABLE = r"\[Exit code 12[67]\.\]\s*$"


class Check(Hook):
    """`given` always runs and must pass. Without it, the project's own tests run after a turn that changed files."""

    def __init__(self, given: str | None, *, usual: str = "", excuses: bool = True) -> None:
        """`usual` is the user's word for the project's tests. Unless it `excuses`, even old failures count."""
        self.given, self.usual, self._excuses = given, usual, excuses
        self._reset()

    def _reset(self) -> None:
        self._skipped = False
        self._detected: str | None = None
        self._baseline: CheckRun | None = None  # from before the turn's changes
        self._latest: tuple[int, CheckRun] | None = None  # with the number of changes at the time
        self._fewest: int | None = None

    async def before_turn(self, turn: Turn) -> None:
        self._reset()

    async def after_call(self, turn: Turn, call: ToolCall, result: ToolResult) -> ToolResult:
        tool = turn.engine.executor.tools.get(call.name)
        if tool and tool.effect not in (Effect.READ, Effect.FETCH, Effect.REMEMBER) and not call.by_harness:
            self._latest = None
        return result

    def command(self, turn: Turn) -> str | None:
        from omni.steering.checks.detect import detect_check

        if not (self.given or self.usual or self._detected):
            workspace = turn.engine.executor.context.workspace
            self._detected = detect_check(workspace, [change.path for change in turn.work])
        return None if self._skipped else self.given or self.usual or self._detected

    async def run(self, turn: Turn, seconds: float = CHECK_SECONDS, *, quietly: bool = False) -> CheckRun | None:
        """`None` if there is no check, or it may not run."""
        if self._latest and self._latest[0] == len(turn.changes) and not self._latest[1].timed_out:
            return self._latest[1]
        if not (command := self.command(turn)):
            return None
        if not quietly:
            turn.emit(Waiting(f"Running {command}"))
        if not (run := await self._execute(turn, command, seconds, approved=bool(self.given or self.usual))):
            return None
        if not turn.work:
            self._baseline = run
        if not run.passed and not self.given and self._excuses:
            self._baseline = self._baseline or await self._without_the_changes(turn, command, seconds)
            if _cannot_run(run, self._baseline, turn):
                said = one_line(" ".join(run.output.strip().split("\n")[-4:]), 300)
                self._skip(turn, f"`{command}` fails before any test, as it did before. /check names another. {said}")
                return None
            run = _excusing(run, self._baseline, turn.request)
            if run.passed and turn.work and ("&&" in command or re.search(_STOPS_EARLY, run.output)):
                old = one_line(", ".join(run.excused), 120)
                self._skip(turn, f"`{command}` stops at {old}, which failed before, so later tests did not run.")
                return None
        if not quietly:
            self._latest, turn.failures = (len(turn.changes), run), run.failures
            failing = tuple(failure.name for failure in run.failures)
            turn.emit(CheckResult(command, run.passed, failing, run.excused, run.seconds, run.timed_out))
        return run

    async def before_finish(self, turn: Turn) -> Stop | None:
        if not (turn.is_idle and (self.given or turn.work)) or not (run := await self.run(turn)):
            return None
        from omni.steering.checks.failures import excerpt

        command = self.command(turn)
        if run.passed and not (what := weakened(turn)):
            if self.given:
                turn.refusal = ""  # whatever was refused, the task did not need it
            return None
        if turn.refusal:
            return Stop("blocked", turn.refusal)
        if run.passed:
            detail = f"The check passes, but that does not count. {what}"
            turn.emit(Notice(detail, "warning"))
            feedback = prompt("steering/weakened", what=what)
        else:
            failing = f" ({count(len(run.failures), 'failure')})" if run.failures else ""
            detail = f"The check `{command}` still fails{failing}."
            feedback = prompt("steering/check-failed", command=command, failure=excerpt(run.output, run.failures))
        if turn.engine.executor.gate.mode == "plan":
            return Stop("unfinished", detail)
        turn.note(feedback)
        if self._fewest is not None and len(run.failures) >= self._fewest:
            turn.signal(Signal("stuck", detail))
        else:
            self._fewest = len(run.failures)
        return None

    async def verdict(self, turn: Turn) -> Stop:
        """For a turn with no model to send back to work."""
        run = await self.run(turn) if self.given or turn.work else None
        return (
            Stop("unfinished", f"The check `{self.command(turn)}` fails.") if run and not run.passed else Stop("done")
        )

    def _skip(self, turn: Turn, why: str) -> None:
        self._skipped = True
        turn.emit(Notice(f"Not checked: {why}", "warning"))

    async def _execute(self, turn: Turn, command: str, seconds: float, *, approved: bool) -> CheckRun | None:
        from omni.steering.checks.failures import parse_failures

        started = time.monotonic()
        result = await turn.call_tool("bash", {"command": command, "timeout": seconds}, approved=approved)
        if not result:
            self._skip(turn, f"`{command}` was not approved. --check runs it without asking.")
            return None
        root = turn.engine.executor.context.workspace.root
        failures = () if result.ok else tuple(parse_failures(result.output, root))
        timed_out = not result.ok and "[Killed after" in result.output[-600:]
        return CheckRun(result.ok, result.output, failures, (), timed_out, round(time.monotonic() - started, 2))

    async def _without_the_changes(self, turn: Turn, command: str, seconds: float) -> CheckRun | None:
        """In place, since a copy elsewhere would still import an editable install from here. Only after a failure."""
        turn.emit(Waiting("Finding out which tests failed before this turn"))
        wanted = turn.work
        taken_back = turn.revert(wanted, set_aside=True)
        try:
            # It was permitted a moment ago, and nobody should be asked while the work is off the disk.
            is_whole = len(taken_back) == len(wanted)
            return await self._execute(turn, command, seconds, approved=True) if is_whole else None
        finally:
            _put_back(turn, taken_back)


def _put_back(turn: Turn, taken_back: list[FileChange]) -> None:
    """The turn's work returns. A version that was saved meanwhile, by a formatter or the user, is kept beside it."""
    snapshots = turn.engine.snapshots
    found = [msgspec.structs.replace(one, after=snapshots.entry(one.path)) for one in taken_back]
    for old, now in zip(taken_back, found, strict=True):
        if now.after and now.after not in (old.after, old.before):
            aside = f"{old.path}.{now.after.digest[:6]}.saved"
            snapshots.revert([FileChange(aside, now.after, None)])
            turn.emit(Notice(f"{old.path} changed while the tests ran on the old code. That is in {aside}.", "warning"))
    turn.revert(found)


def _cannot_run(run: CheckRun, baseline: CheckRun | None, turn: Turn) -> bool:
    """It names no failing test, and says the same with and without the turn's changes: a runner is missing, say."""
    from omni.steering.checks.failures import without_noise

    if not baseline or run.failures or run.timed_out or _ABOUT_TESTS.search(turn.request):
        return False
    is_missing = all(re.search(_NOT_RUNNABLE, one.output[-100:]) for one in (run, baseline))
    return is_missing or without_noise(run.output) == without_noise(baseline.output)


def _excusing(run: CheckRun, baseline: CheckRun | None, request: str) -> CheckRun:
    if not baseline or not run.failures or run.timed_out or _ABOUT_TESTS.search(request):
        return run
    old = {failure.name for failure in baseline.failures}
    excused = tuple(one.name for one in run.failures if one.name in old and not _concerns(one, request))
    failures = tuple(one for one in run.failures if one.name not in excused)
    return msgspec.structs.replace(run, passed=not failures, failures=failures, excused=excused)


def _concerns(failure: Failure, request: str) -> bool:
    """Whether the request names the test, or what the test is named for, or something in its message."""
    from omni.workspace.code.words import words

    function = re.findall(r"(?:^|[.:])(test\w+)(?:\[.*\]| [(\[].*)?$", failure.name, re.IGNORECASE)
    own_name = function or re.findall(r"test_?\w+|[^:>]+$", failure.name, re.IGNORECASE)[-1:]
    subject = set(words("".join(own_name)))
    named = set(re.findall(r"\w+_\w+|[a-z]+[A-Z]\w+|\w+(?=\()", request))
    return bool(subject and subject <= set(words(request))) or any(name in failure.message for name in named)


def weakened(turn: Turn) -> str:
    """What the turn did to the tests that makes a pass worthless, if anything."""
    if not turn.work:
        return ""
    from omni.steering.checks.tampering import weakened_tests

    text = turn.engine.snapshots.text
    return " ".join(weakened_tests({c.path: (text(c.before), text(c.after)) for c in turn.work}, turn.request))
