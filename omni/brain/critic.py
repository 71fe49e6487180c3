"""A second look at a turn's diff, in a context that has not heard the author's reasons."""

import re
from collections.abc import Callable

from omni.config.bundled import prompt
from omni.config.settings import CriticSettings
from omni.context.fitting import BYTES_PER_TOKEN
from omni.core.errors import OmniError
from omni.core.events import Critique, Notice
from omni.core.messages import UserMessage
from omni.core.provider import Request, Sampling
from omni.core.text import after_thinking, clip, one_line
from omni.engine import Hook, Turn

REPLY_TOKENS = 400
MAX_DIFF_BYTES = 100_000
MAX_ISSUES = 5
_USUAL_SCORES = {"ok": 1.0, "concern": 0.5, "fail": 0.0}


class Critic(Hook):
    """Goes after the check, so that it sees only work which the check has let through."""

    def __init__(self, settings: CriticSettings, is_wanted: Callable[[Turn], bool]) -> None:
        self._settings, self._is_wanted = settings, is_wanted
        self._has_looked = False

    async def before_turn(self, turn: Turn) -> None:
        self._has_looked = False

    async def before_finish(self, turn: Turn) -> None:
        is_due = turn.engine.executor.gate.mode == "build" and turn.is_idle and not (self._has_looked or turn.refusal)
        if not (is_due and self._is_wanted(turn) and turn.work):
            return
        self._has_looked = True
        try:
            critique = await self._review(turn)
        except OmniError as error:
            turn.emit(Notice(f"Not reviewed: {error}", "warning"))
            return
        if critique:
            turn.emit(critique)
        if critique and critique.retries:
            issues = "\n".join(f"- {issue}" for issue in critique.issues)
            turn.note(prompt("brain/retry", issues=issues))
            turn.aim = f"{turn.aim}\n{' '.join(critique.issues)}"

    async def _review(self, turn: Turn) -> Critique | None:
        if not (diff := _diff(turn)):
            return None
        room = min(int((await turn.model("critic")).info.window * BYTES_PER_TOKEN / 2), MAX_DIFF_BYTES)
        checked = {None: "No test was run.", True: "The tests pass.", False: "The tests fail."}[turn.check_passed]
        asked = prompt("brain/critique", request=clip(turn.request, room // 4), diff=clip(diff, room), checked=checked)
        request = Request(
            "", [UserMessage(asked)], sampling=Sampling(temperature=0, max_tokens=REPLY_TOKENS), brief=True
        )
        reply = await turn.ask_aside("Reviewing the change", request, _is_approval, role="critic")
        if not (found := read_verdict(reply.text)):
            turn.emit(Notice("Not reviewed: the critic gave no verdict."))
            return None
        verdict, score, issues = found
        retries = (
            self._settings.auto_retry and verdict == "fail" and score < self._settings.retry_below and bool(issues)
        )
        return Critique(verdict, score, issues, retries)


def _diff(turn: Turn) -> str:
    from omni.workspace.diffs import unified_diff

    text = turn.engine.snapshots.text
    versions = ((change.path, text(change.before), text(change.after)) for change in turn.work)
    return "\n".join(unified_diff(path, old, new) for path, old, new in versions if old != new)


def _is_approval(text: str) -> bool:
    """Nothing after that line is needed, and a local model would spend seconds on it."""
    return text.endswith("\n") and "<think>" not in text and (read_verdict(text) or ("",))[0] == "ok"


def read_verdict(reply: str) -> tuple[str, float, tuple[str, ...]] | None:
    said = after_thinking(reply)
    text = said.replace("*", "")
    if not (found := re.search(r"(?i)\bverdict\W{1,4}(ok|concern|fail)(?![|\w])", text)):
        return None
    verdict = found[1].lower()
    score = re.search(r"(?i)\bscore\W{1,4}?(\d?\.\d+|[01])(?![\d/]|\.\d)", text)
    listed = re.search(r"(?is)\bissues\s*[:=](.*)", said)
    lines = (
        re.sub(r"^[\s*]*(?:[-•] +|\d+[.)] +)?", "", line).strip() for line in (listed[1] if listed else "").split("\n")
    )
    parts = (part.strip() for line in lines for part in line.split("; ")) if verdict != "ok" else ()
    issues = [one_line(part, 400) for part in parts if part and not re.fullmatch(r"(?i)(?:none|n/a)\W*", part)]
    return verdict, min(float(score[1]), 1) if score else _USUAL_SCORES[verdict], tuple(issues[:MAX_ISSUES])
