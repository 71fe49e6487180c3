"""What must hold in every trace, and what a regression test expects of one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from msgspec import Struct

from omni.core import events as ev
from omni.improve.traces.recording import Recording
from omni.store.trace import Record

EVENT_TYPES = {str(kind.__struct_config__.tag): kind for kind in get_args(ev.Event) if kind not in ev.TRANSIENT}
_WRITERS = ("write_file", "edit", "multi_edit")


class Expectations(Struct, frozen=True):
    """Of the conversation itself, not of its subagents."""

    must_contain: Sequence[str] = ()
    must_not_contain: Sequence[str] = ()
    status: str | None = None  # of the last turn
    max_steps: int | None = None
    max_errors: int | None = None  # failed calls, and turns that ended in an error


def check(recording: Recording, expected: Expectations) -> list[str]:
    """The violations."""
    found: list[str] = []
    for one in recording.family():
        where = "" if one is recording else f"Subagent {one.id}: "
        for rule in (_turns, _calls, _permissions, _plan_mode, _checks, _children):
            found += [f"{where}Record {n}: {what}." for n, what in rule(one.records)]
    return [*found, *_unmet([record.event for record in recording.records], expected)]


def _turns(records: list[Record]) -> Iterator[tuple[int, str]]:
    opened = 0
    for record in records:
        match event := record.event:
            case ev.TurnStart() | ev.SessionStart():
                if opened:
                    yield opened, f"this turn has not ended by record {record.n}"
                opened = record.n if isinstance(event, ev.TurnStart) else 0
            case ev.TurnEnd():
                if not opened and (event.status != "error" or event.steps):  # a prompt can be refused outright
                    yield record.n, "a turn ends that never started"
                opened = 0
            case ev.ToolStart() if event.by_user and opened:
                yield record.n, "the user's own command starts inside a turn"
            case ev.ToolStart(by_user=False) | ev.ModelReply() if not opened:
                yield record.n, "the model acts outside a turn"
    if opened:
        yield opened, "this turn never ends"


def _calls(records: list[Record]) -> Iterator[tuple[int, str]]:
    due: dict[str, list[int]] = {}  # by id, which a server may use again
    answered: set[str] = set()
    in_turn = False
    for record in records:
        match event := record.event:
            case ev.TurnStart():
                in_turn = True
            case ev.ModelReply():
                for call in event.calls:
                    due.setdefault(call.id, []).append(record.n)
            case ev.ToolStart(by_user=True):
                due.setdefault(event.id, []).append(record.n)
            case ev.ToolStart() if not due.get(event.id):
                yield record.n, f"{event.name} starts, but the model did not call it"
            case ev.ToolResult():
                if due.get(event.id):
                    due[event.id].pop()
                elif event.id in answered:
                    yield record.n, f"call {event.id} has a second result"
                elif in_turn or event.ok:  # a `!` command that is refused has a result and no start
                    yield record.n, f"this result of {event.name} answers no call"
                answered.add(event.id)
            case ev.TurnEnd():
                yield from _unanswered(due)
                due, in_turn = {}, False
    yield from _unanswered(due)


def _unanswered(due: dict[str, list[int]]) -> Iterator[tuple[int, str]]:
    return ((n, f"call {call} has no result") for call, made in due.items() for n in made)


def _permissions(records: list[Record]) -> Iterator[tuple[int, str]]:
    allowed: set[tuple[str, str]] = set()
    unused: Counter[str] = Counter()  # by tool, since the harness's calls are recorded with no id
    for record in records:
        match event := record.event:
            case ev.Permission(allowed=True):
                allowed.add((event.id, event.name))
                unused[event.name] += 1
            case ev.Permission() | ev.ToolResult():
                allowed.discard((event.id, event.name))
            case ev.ToolStart() | ev.HarnessCall(ok=True):
                if (event.id, event.name) not in allowed if isinstance(event, ev.ToolStart) else not unused[event.name]:
                    yield record.n, f"{event.name} runs without a permission"
                unused[event.name] = max(unused[event.name] - 1, 0)


def _plan_mode(records: list[Record]) -> Iterator[tuple[int, str]]:
    is_planning = only_planned = False  # now, and all through this turn
    unstarted = ""  # permitted with no `ToolStart`, so the harness's: the user's --check may leave files about
    for record in records:
        match event := record.event:
            case ev.SessionState():
                is_planning = event.mode == "plan"
                only_planned &= is_planning
            case ev.TurnStart() | ev.TurnEnd():
                only_planned, unstarted = is_planning and isinstance(event, ev.TurnStart), ""
            case ev.Permission(allowed=True):
                unstarted = event.id
            case ev.ToolStart() | ev.HarnessCall():
                unstarted = ""
                if is_planning and event.name in _WRITERS:
                    yield record.n, f"{event.name} runs in plan mode"
            case ev.FilesChanged() if only_planned and not unstarted and event.changes:
                yield record.n, f"{event.changes[0].path} changes in plan mode"


def _checks(records: list[Record]) -> Iterator[tuple[int, str]]:
    has_failed = False
    for record in records:
        match event := record.event:
            case ev.TurnStart():
                has_failed = False
            case ev.CheckResult():
                has_failed = not event.passed
            case ev.TurnEnd(status="done") if has_failed or event.check_passed is False:
                yield record.n, "the turn is done, though its last check failed"


def _children(records: list[Record]) -> Iterator[tuple[int, str]]:
    running: dict[str, int] = {}
    for record in records:
        match event := record.event:
            case ev.ChildStart():
                running[event.child] = record.n
            case ev.ChildEnd():
                if running.pop(event.child, None) is None:
                    yield record.n, f"subagent {event.child} ends, but is not running"
    yield from ((n, f"subagent {child} never ends") for child, n in running.items())


def _unmet(events: list[ev.Event], expected: Expectations) -> Iterator[str]:
    kinds = Counter(map(type, events))
    statuses = [one.status for one in events if isinstance(one, ev.TurnEnd)]
    errors = statuses.count("error") + sum(isinstance(one, ev.ToolResult) and not one.ok for one in events)
    yield from (f"There is no {name} event." for name in expected.must_contain if not kinds[EVENT_TYPES[name]])
    yield from (f"There is a {name} event." for name in expected.must_not_contain if kinds[EVENT_TYPES[name]])
    last = next((one for one in reversed(events) if isinstance(one, ev.TurnStart | ev.TurnEnd)), None)
    status = last.status if isinstance(last, ev.TurnEnd) else "unknown"
    if expected.status and status != expected.status:
        yield f"The last turn's status is {status}, not {expected.status}."
    if expected.max_steps is not None and kinds[ev.ModelReply] > expected.max_steps:
        yield f"Steps: {kinds[ev.ModelReply]}, more than {expected.max_steps}."
    if expected.max_errors is not None and errors > expected.max_errors:
        yield f"Errors: {errors}, more than {expected.max_errors}."
