"""How each turn of a trace went, by what can be observed. Nothing that the model says counts."""

from collections.abc import Iterable

from msgspec import Struct

from omni.core import events as ev
from omni.store.trace import Record

# The score of a turn that was not undone, before deductions.
PASSED, UNCHECKED, FAILED = 1.0, 0.5, 0.0
PER_INTERVENTION, MOST_FOR_INTERVENTIONS = 0.05, 0.25
MOST_FOR_COST, COSTLY_TOKENS = 0.1, 200_000


class Outcome(Struct, kw_only=True):
    number: int  # from 1, in the order of the trace, rewound turns included
    started: int  # milliseconds since the epoch
    prompt: str
    model: str
    strategy: str
    policy: str
    status: ev.Status | None = None  # `None` if Omni died in it
    check: str = ""  # the command, if one ran
    check_passed: bool | None = None
    changed: int = 0  # files
    was_undone: bool = False
    steps: int = 0
    seconds: float = 0
    tokens: int = 0
    cost: float = 0
    interventions: int = 0
    troubles: dict[str, int] = {}  # by kind, such as "signal:repeat", "tool:edit", "check" or "end:error"
    examples: dict[str, str] = {}  # the last of each kind

    @property
    def succeeded(self) -> bool | None:
        """`None` where nothing shows either way: no check ran, or the user or a fault outside the model stopped it."""
        if self.was_undone or self.status == "unfinished":
            return False
        return self.check_passed if self.status == "done" else None

    @property
    def deductions(self) -> dict[str, float]:
        return {
            "interventions": min(self.interventions * PER_INTERVENTION, MOST_FOR_INTERVENTIONS),
            "cost": MOST_FOR_COST * min(self.tokens / COSTLY_TOKENS, 1),
        }

    @property
    def score(self) -> float | None:
        """From 0 to 1. `None` for a turn that was interrupted, refused or cut short by a fault."""
        if self.succeeded is None and self.status != "done":
            return None
        base = {True: PASSED, None: UNCHECKED, False: FAILED}[self.succeeded]
        return max(base - sum(self.deductions.values()), 0)


def outcomes(records: Iterable[Record]) -> list[Outcome]:
    found: list[Outcome] = []
    standing: list[Outcome] = []  # as undo and rewind count them
    state = ev.SessionState("", "build", "", 0)
    for record in records:
        match event := record.event:
            case ev.SessionState() if not event.stands_in:
                state = event
                if found and not found[-1].status and not found[-1].steps:  # the probe has just chosen
                    found[-1].strategy = state.strategy
            case ev.TurnStart():
                found.append(
                    Outcome(
                        number=len(found) + 1,
                        started=record.t,
                        prompt=event.prompt,
                        model=state.model,
                        strategy=state.strategy,
                        policy=state.policy,
                    )
                )
                standing.append(found[-1])
            case ev.FilesUndone() if 1 <= event.turn <= len(standing):
                standing[event.turn - 1].was_undone = not event.is_redo
            case ev.Rewound():
                del standing[event.turn - 1 :]
            case _ if found and not found[-1].status:
                _add(found[-1], event)
    return found


def _add(turn: Outcome, event: ev.Event) -> None:
    def trouble(kind: str, example: str) -> None:
        turn.troubles[kind] = turn.troubles.get(kind, 0) + 1
        turn.examples[kind] = example[:300]

    match event:
        case ev.ModelReply():
            turn.steps += 1
        case ev.ModelUsage():
            turn.tokens += min(event.usage.input + event.usage.output, 2**63)  # a server may report anything
            turn.cost += event.cost or 0
        case ev.CheckResult():
            turn.check, turn.check_passed = event.command, event.passed
        case ev.Intervention():
            turn.interventions += event.rung != "observe"
            trouble(f"signal:{event.signal}", event.detail)
        case ev.ToolResult(ok=False):
            trouble(f"tool:{event.name[:40]}", event.output)
        case ev.ModelRetry():
            trouble("retry", event.reason)
        case ev.TurnEnd():
            turn.status, turn.seconds, turn.changed = event.status, event.seconds, len(event.changed)
            if event.status != "done":
                is_the_checks = turn.check_passed is False and event.status == "unfinished"
                trouble("check" if is_the_checks else f"end:{event.status}", event.reason)
