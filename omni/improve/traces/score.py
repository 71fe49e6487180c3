"""Each turn's score, and the reasons for it."""

from collections.abc import Iterator

import msgspec

from omni.core.messages import Json
from omni.core.text import count, one_line
from omni.improve.traces.recording import Recording
from omni.store.outcomes import FAILED, PASSED, UNCHECKED, Outcome, outcomes


def score(recording: Recording) -> Json:
    """`score` is the mean of the turns that have one."""
    turns = outcomes(recording.records)
    scores = [turn.score for turn in turns if turn.score is not None]
    return {
        "session": recording.id,
        "score": sum(scores) / len(scores) if scores else None,
        "turns": [msgspec.to_builtins(turn) | {"score": turn.score, "reasons": _reasons(turn)} for turn in turns],
    }


def score_lines(scored: Json) -> Iterator[str]:
    for turn in scored["turns"]:
        yield f"Turn {turn['number']}: {_figure(turn['score'])}  {one_line(turn['prompt'], 70)}"
        yield from (f"  {reason}" for reason in turn["reasons"])
    yield f"Score: {_figure(scored['score'])}"


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{value:.2f}"


def _reasons(turn: Outcome) -> list[str]:
    if turn.score is None:
        how = f"it ended as {turn.status}" if turn.status else "it has not ended"
        return [f"not scored: {how}, which says nothing about the work"]
    if turn.was_undone:
        base = f"{FAILED:+.2f} you undid it"
    elif turn.check_passed is False:
        base = f"{FAILED:+.2f} the check `{one_line(turn.check, 80)}` failed"
    elif turn.succeeded is False:
        base = f"{FAILED:+.2f} it was stopped unfinished"
    elif turn.succeeded:
        base = f"{PASSED:+.2f} the check `{one_line(turn.check, 80)}` passed"
    else:
        base = f"{UNCHECKED:+.2f} it finished, but no check ran"
    causes = {"interventions": count(turn.interventions, "intervention"), "cost": count(turn.tokens, "token")}
    return [base, *(f"-{lost:.2f} {causes.get(name, name)}" for name, lost in turn.deductions.items() if lost >= 0.005)]
