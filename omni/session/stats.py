"""Adding up turns' outcomes. The structs are what `omni stats --json` prints."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from omni.store.outcomes import Outcome

_FAILURES = {
    "check": "The check still failed at the end",
    "retry": "A request to the model had to be sent again",
    "undone": "You undid the turn",
    "end:error": "A fault ended the turn",
    "end:unfinished": "A limit or a loop stopped the turn",
    "end:blocked": "A needed approval was refused",
    "end:interrupted": "You interrupted the turn",
    "signal:repeat": "The model repeated itself",
    "signal:runaway": "A reply ran on without end",
    "signal:empty": "The model gave an empty reply",
    "signal:cut_off": "A reply was cut off",
    "signal:invented_tool": "The model called a tool that does not exist",
    "signal:invented_work": "The model claimed work that it had not done",
    "signal:errors": "Several calls failed in a row",
    "signal:stopped_early": "The model stopped before the work was done",
    "signal:stuck": "The model made no progress",
    "signal:open_steps": "Steps of the plan were left open",
    "signal:delegation": "Work handed to a subagent went wrong",
}


class Totals(Struct, frozen=True):
    turns: int
    succeeded: int
    failed: int
    no_evidence: int
    success_rate: float | None  # among the turns with evidence
    seconds: float
    median_seconds: float | None  # of the turns that ended
    tokens: int
    cost: float  # in US dollars, of the requests whose price is known


class Group(Struct, frozen=True):
    model: str
    strategy: str
    totals: Totals


class Failure(Struct, frozen=True):
    kind: str
    description: str
    turns: int
    example: str  # the latest


class Stats(Struct, frozen=True):
    totals: Totals
    groups: list[Group]  # the most used first
    days: dict[date, Totals]  # in local time; only those with turns
    failures: list[Failure]  # the commonest first


def add_up(turns: Sequence[Outcome]) -> Stats:
    """`turns` are oldest first."""
    groups, days = defaultdict(list), defaultdict(list)
    troubled, examples = Counter[str](), {}
    for turn in turns:
        groups[turn.model, turn.strategy].append(turn)
        days[date.fromtimestamp(turn.started / 1000)].append(turn)
        for kind, example in (turn.examples | ({"undone": turn.prompt} if turn.was_undone else {})).items():
            troubled[kind] += 1
            examples[kind] = example
    return Stats(
        _totals(turns),
        [Group(*key, _totals(own)) for key, own in sorted(groups.items(), key=lambda item: -len(item[1]))],
        {day: _totals(own) for day, own in days.items()},
        [Failure(kind, _describe(kind), number, examples[kind]) for kind, number in troubled.most_common()],
    )


def _totals(turns: Sequence[Outcome]) -> Totals:
    verdicts = Counter(turn.succeeded for turn in turns)
    times = sorted(turn.seconds for turn in turns if turn.status)
    judged, middle = verdicts[True] + verdicts[False], len(times) // 2
    return Totals(
        turns=len(turns),
        succeeded=verdicts[True],
        failed=verdicts[False],
        no_evidence=verdicts[None],
        success_rate=verdicts[True] / judged if judged else None,
        seconds=sum(times),
        median_seconds=(times[middle] + times[~middle]) / 2 if times else None,
        tokens=sum(turn.tokens for turn in turns),
        cost=sum(turn.cost for turn in turns),
    )


def _describe(kind: str) -> str:
    if kind.startswith("tool:"):
        return f"A call to {kind.removeprefix('tool:')} failed"
    return _FAILURES.get(kind, kind)
