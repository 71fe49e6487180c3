"""Whether the held-out trials prove a gain. It is a pure function of them, so that it can be simulated.

The unit of evidence is the task, since repeats of one task are far from independent. The evidence is looked at only at
planned points, and each has its own share of the chance of a false promotion.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from omni.core.statistics import sign_flip

FALSE_PROMOTIONS = 0.05  # the most, over all the candidates that are ever confirmed against one policy
ROUNDS = 3  # of every task, each with a new seed
TOLERANCE = 1.1  # of what a solved task costs
MOST_ERRORS = 0.1
MORE_WRONG_CLAIMS = 0.1
_EARLY_LOOKS, _EARLY_SHARE, _ROUND_SHARES = (12, 18, 27), 0.05, (0.05, 0.1, 0.7)


class Trial(Protocol):
    @property
    def task(self) -> str: ...
    @property
    def solved(self) -> bool: ...
    @property
    def status(self) -> str: ...
    @property
    def seconds(self) -> float: ...
    @property
    def tokens(self) -> int: ...
    @property
    def cost(self) -> float: ...


Pair = tuple[Trial, Trial]  # under the current policy, and under the candidate


class Judgement(Struct, frozen=True):
    promotes: bool
    reasons: tuple[str, ...]
    lacks_evidence: bool = False  # so it says nothing against the candidate


def allowance(earlier_candidates: int) -> float:
    """The chance of a false promotion that one candidate may take. The sum over all of them stays within the most."""
    return FALSE_PROMOTIONS * 0.6 / (earlier_candidates + 1) ** 2


def is_sound(pair: Pair) -> bool:
    """An error may be the server's, so it is neither a win nor a loss."""
    return all(trial.status != "error" for trial in pair)


def judge(pairs: Sequence[Pair], tasks: int, allowed: float) -> Judgement | None:
    """`None` asks for another pair. They come a round at a time, each in the same order of `tasks`."""
    shares = {size: _EARLY_SHARE for size in _EARLY_LOOKS if size < tasks}
    shares |= {tasks * number: share for number, share in enumerate(_ROUND_SHARES, 1)}
    if len(pairs) not in shares:
        return None
    if any(sum(pair[side].status == "error" for pair in pairs) > MOST_ERRORS * len(pairs) for side in (0, 1)):
        return Judgement(
            False, ("Too many trials ended in an error, so the evidence is missing.",), lacks_evidence=True
        )
    sound = [*filter(is_sound, pairs)]
    margins: Counter[str] = Counter()
    for current, candidate in sound:
        margins[current.task] += candidate.solved - current.solved
    chance, limit = sign_flip(margins.values()), allowed * shares[len(pairs)]
    old, new = ([pair[side] for pair in sound] for side in (0, 1))
    reasons = (
        f"On {len(margins)} held-out tasks it solved {_solved(new)} of {len(sound)} trials, against {_solved(old)}.",
        f"The chance of such a lead between equal policies is {chance:.2g}, and must be under {limit:.2g}.",
    )
    if chance < limit:
        if not (worse := _worse(old, new)):
            return Judgement(True, (*reasons, "Nothing else is worse: " + "; ".join(_costs(old, new)) + "."))
        if len(pairs) >= tasks:
            return Judgement(False, (*reasons, *worse))
    if len(pairs) == tasks * ROUNDS or _is_hopeless(chance, len(pairs), tasks):
        return Judgement(False, reasons)
    return None


def _is_hopeless(chance: float, pairs: int, tasks: int) -> bool:
    """Trials are slow, so a candidate that is unlikely to pass is not run to the end."""
    if chance == 1 and pairs > _EARLY_LOOKS[0]:
        return True  # not one task has been won
    return chance > (0.9 if pairs < tasks else 0.65 if pairs == tasks else 0.3) and pairs > _EARLY_LOOKS[0]


def _solved(trials: Sequence[Trial]) -> int:
    return sum(one.solved for one in trials)


_MEASURES: dict[str, Callable[[Trial], float]] = {
    "seconds": lambda one: one.seconds,
    "tokens": lambda one: one.tokens,
    "dollars": lambda one: one.cost,
}


def _per_solved(trials: Sequence[Trial], measure: str) -> float:
    return sum(map(_MEASURES[measure], trials)) / _solved(trials) if _solved(trials) else float("inf")


def _cost(old: Sequence[Trial], new: Sequence[Trial], measure: str) -> str:
    before = f"{_per_solved(old, measure):,.4g}" if _solved(old) else "none solved"
    return f"{_per_solved(new, measure):,.4g} {measure} for each solved task, against {before}"


def _costs(old: Sequence[Trial], new: Sequence[Trial]) -> list[str]:
    return [_cost(old, new, measure) for measure in _MEASURES if _per_solved(new, measure)]


def _worse(old: Sequence[Trial], new: Sequence[Trial]) -> list[str]:
    dearer = (name for name in _MEASURES if _per_solved(new, name) > TOLERANCE * _per_solved(old, name))
    found = [f"But it takes {_cost(old, new, name)}." for name in dearer]
    claims = [[not one.solved for one in side if one.status == "done"] for side in (old, new)]
    if all(claims):
        before, after = (sum(side) / len(side) for side in claims)
        if after > before + MORE_WRONG_CLAIMS:
            found.append(f"But {after:.0%} of the tasks that it ends as done are wrong, against {before:.0%}.")
    return found
