"""The few exact tests and intervals that Omni's evidence rests on."""

from collections.abc import Iterable
from math import comb, sqrt

_Z = 1.96


def wilson(successes: float, trials: int) -> tuple[float, float]:
    """The 95% interval of a rate."""
    if not trials:
        return 0, 1
    rate, pull = successes / trials, _Z**2 / trials
    reach = _Z * sqrt(rate * (1 - rate) / trials + pull / (4 * trials))
    return max((rate + pull / 2 - reach) / (1 + pull), 0), min((rate + pull / 2 + reach) / (1 + pull), 1)


def mean_and_margin(values: list[float]) -> tuple[float, float]:
    """The margin is for 95%, by an approximation of Student's t."""
    mean, freedom = sum(values) / len(values), len(values) - 1
    if not freedom:
        return mean, 0
    t = _Z + 2.37 / freedom + 2.82 / freedom**2 + 5.55 / freedom**4
    return mean, t * sqrt(sum((value - mean) ** 2 for value in values) / freedom / len(values))


def sign_flip(differences: Iterable[int]) -> float:
    """The chance of a sum this high, if each difference were as likely to have had the other sign."""
    sums, total = {0: 1.0}, 0
    for difference in filter(None, differences):
        total += difference
        flipped: dict[int, float] = {}
        for value, chance in sums.items():
            for next_value in (value + difference, value - difference):
                flipped[next_value] = flipped.get(next_value, 0) + chance / 2
        sums = flipped
    return sum(chance for value, chance in sums.items() if value >= total)


def chance_of_so_few(successes: int, trials: int, other_successes: int, other_trials: int) -> float:
    """Fisher's exact test that the first rate is lower than the other."""
    wins, total = successes + other_successes, trials + other_trials
    return sum(comb(wins, k) * comb(total - wins, trials - k) for k in range(successes + 1)) / comb(total, trials)
