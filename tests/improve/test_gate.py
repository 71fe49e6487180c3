"""The statistics, and the gate that rests on them."""

import random
from collections import namedtuple

import pytest
from pytest import approx

from omni.core.statistics import chance_of_so_few, mean_and_margin, sign_flip, wilson
from omni.improve import gate

Trial = namedtuple("Trial", "task solved status seconds tokens cost", defaults=("unfinished", 10, 100, 1))


def judged(old, new, tasks=45):
    """Each side makes a trial from a task's number."""
    pairs = []
    while not (judgement := gate.judge(pairs, tasks, gate.allowance(0))):
        pairs.append((old(len(pairs) % tasks), new(len(pairs) % tasks)))
    return judgement


def half(n):
    return Trial(n, n % 2 == 0, "done" if n % 2 == 0 else "unfinished")


def test_known_values():
    assert wilson(8, 10) == approx((0.4902, 0.9433), abs=1e-4) and wilson(0, 10) == approx((0, 0.2775), abs=1e-4)
    assert mean_and_margin([1, 2, 3, 4, 5]) == approx((3, 1.963), rel=0.01)
    assert mean_and_margin([0, 2]) == approx((1, 12.706), rel=0.01)
    assert sign_flip([1] * 8 + [-1] * 2 + [0]) == 56 / 1024 and sign_flip([3, 1, -2]) == 3 / 8 and sign_flip([]) == 1
    assert chance_of_so_few(1, 4, 3, 4) == approx(17 / 70)
    assert sum(map(gate.allowance, range(10_000))) < 0.05


def test_a_clear_gain_is_promoted_and_a_faster_tie_is_not():
    assert judged(half, lambda n: Trial(n, True, "done")).promotes
    assert not judged(half, lambda n: half(n)._replace(seconds=1)).promotes


def test_repeats_of_a_few_tasks_prove_nothing():
    assert not judged(lambda n: Trial(n, False), lambda n: Trial(n, n < 5)).promotes


@pytest.mark.parametrize(("measure", "said"), [("seconds", "seconds"), ("tokens", "tokens"), ("cost", "dollars")])
def test_a_dearer_gain_is_not_promoted(measure, said):
    judgement = judged(half, lambda n: Trial(n, True, "done")._replace(**{measure: 1000}))
    assert not judgement.promotes and said in judgement.reasons[-1]


def test_a_gain_with_more_false_claims_is_not_promoted():
    judgement = judged(half, lambda n: Trial(n, n % 10 not in (1, 3), "done"))
    assert not judgement.promotes and "wrong" in judgement.reasons[-1]


@pytest.mark.parametrize("every", [2, 8])
def test_errors_under_the_current_policy_are_no_wins(every):
    def unlucky(n):
        return Trial(n, False, "error", 0, 0, 0) if n % every == 0 else Trial(n, True, "done")

    assert not judged(unlucky, lambda n: Trial(n, True, "done")).promotes


@pytest.mark.parametrize(("gain", "least", "most"), [(-0.05, 0, 0.01), (0, 0, 0.05), (0.2, 0.8, 1)])
def test_error_rates(gain, least, most):
    chance = random.Random(1)

    def side(rate):
        return lambda n: Trial(n, chance.random() < rate)

    assert least <= sum(judged(side(0.4), side(0.4 + gain)).promotes for _ in range(200)) / 200 < most
