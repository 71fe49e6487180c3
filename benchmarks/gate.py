"""A seeded simulation of the promotion gate: how often it promotes, and how many trials that takes."""

import argparse
import random
import statistics
from typing import NamedTuple

from rig import positive, print_table

from omni.improve import gate

RATE = 0.4  # that the current policy solves
# How even the tasks' odds are, and whether the two policies find the same tasks hard.
WORLDS = {
    "every task alike": (1000.0, True),
    "tasks differ": (1.0, True),
    "tasks differ, and differently for each policy": (1.0, False),
    "the same, and repeats nearly always agree": (0.1, False),
}


class Trial(NamedTuple):
    task: str
    solved: bool
    status: str
    seconds: float
    tokens: int
    cost: float


def run(chance: random.Random, tasks: int, gain: float, evenness: float, is_shared: bool) -> tuple[bool, int]:
    odds = [
        [chance.betavariate(rate * evenness, (1 - rate) * evenness) for _ in range(tasks)]
        for rate in (RATE, RATE + gain)
    ]
    if is_shared:  # a gain wins the same share of each task's failures, and a loss costs that of its successes
        odds[1] = [one + gain * ((1 - one) / (1 - RATE) if gain > 0 else one / RATE) for one in odds[0]]

    def trial(side: int, task: int) -> Trial:
        solved, seconds = chance.random() < odds[side][task], chance.lognormvariate(3, 0.5)
        return Trial(str(task), solved, "done" if solved else "unfinished", seconds, int(seconds * 40), 0)

    pairs: list[gate.Pair] = []
    while not (judgement := gate.judge(pairs, tasks, gate.allowance(0))):
        pairs.append((trial(0, len(pairs) % tasks), trial(1, len(pairs) % tasks)))
    return judgement.promotes, 2 * len(pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=positive, default=2000)
    parser.add_argument("--tasks", type=positive, default=78, help="that are held out")
    options, rows = parser.parse_args(), []
    for world, shape in WORLDS.items():
        cells = []
        for gain in (-0.05, 0, 0.2, 0.5):
            chance = random.Random(f"{world} {gain}")
            runs = [run(chance, options.tasks, gain, *shape) for _ in range(options.runs)]
            rate, trials = (statistics.mean(column) for column in zip(*runs, strict=True))
            cells.append(f"{rate:.1%}, {trials:.0f}")
        rows.append([world, *cells])
    print("The share of runs that promote, and the mean number of trials.")
    print_table(["World", "5 points worse", "Equal", "20 better", "50 better"], rows)


if __name__ == "__main__":
    main()
