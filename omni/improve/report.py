"""The table that `omni eval` ends with."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from omni.core.statistics import mean_and_margin, sign_flip, wilson
from omni.core.text import columns
from omni.improve.tasks import Task
from omni.improve.trials import Result

CONVINCING = 0.05


class Scores(Struct, frozen=True):
    model: str
    strategy: str
    results: list[Result]

    @property
    def by_task(self) -> dict[str, list[Result]]:
        found = defaultdict(list)
        for result in self.results:
            found[result.task].append(result)
        return found

    @property
    def rate(self) -> float:
        return sum(one.solved for one in self.results) / len(self.results)


def report(scores: Sequence[Scores], tasks: Sequence[Task]) -> str:
    """Intervals count tasks and not trials, since repeats of a task are not independent."""
    ranked = sorted((one for one in scores if one.results), key=lambda one: -one.rate)
    if not ranked:
        return "No task was finished."
    rows = [("Model", "Strategy", "Solved", "95%", "Seconds a task", "Tokens a task", "Cost"), *map(_row, ranked)]
    kinds = {task.name: task.kind or "other" for task in tasks}
    lines = [columns(rows), "", *(f"{one.model}: {_by_kind(one, kinds)}" for one in ranked)]
    return "\n".join([*lines, *(_comparison(ranked[0], other, len(ranked)) for other in ranked[1:])])


def _row(scores: Scores) -> tuple[str, ...]:
    groups, results = list(scores.by_task.values()), scores.results
    low, high = wilson(scores.rate * len(groups), len(groups))
    seconds = mean_and_margin([sum(one.seconds for one in group) / len(group) for group in groups])
    tokens = mean_and_margin([sum(one.tokens for one in group) / len(group) for group in groups])
    errors, cost = sum(one.status == "error" for one in results), sum(one.cost for one in results)
    return (
        scores.model,
        scores.strategy,
        f"{sum(one.solved for one in results)} of {len(results)}" + f", {errors} in error" * bool(errors),
        f"{low:.0%}-{high:.0%}",
        "{:,.1f} ± {:,.1f}".format(*seconds),
        "{:,.0f} ± {:,.0f}".format(*tokens),
        f"${cost:.2f}" if cost else "-",
    )


def _by_kind(scores: Scores, kinds: Mapping[str, str]) -> str:
    solved = defaultdict(list)
    for result in scores.results:
        solved[kinds[result.task]].append(result.solved)
    return ", ".join(f"{kind} {sum(each)}/{len(each)}" for kind, each in sorted(solved.items()))


def _comparison(best: Scores, other: Scores, models: int) -> str:
    ours, theirs = best.by_task, other.by_task
    shared = [zip(ours[name], theirs[name], strict=False) for name in ours.keys() & theirs.keys()]
    # Any of the ordered pairs of models might have come out this way round.
    chance = min(sign_flip(sum(a.solved - b.solved for a, b in pairs) for pairs in shared) * models * (models - 1), 1)
    verdict = "is better than" if chance < CONVINCING else "cannot yet be told from"
    return f"{best.model} {verdict} {other.model} (p = {chance:.2g}, on the same tasks)."
