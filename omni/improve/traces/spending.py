"""Where a conversation's time and tokens went."""

from collections import defaultdict

from msgspec import Struct

from omni.core import events as ev
from omni.core.text import one_line, printable
from omni.store.trace import Record

HEADINGS = ("Spent on", "Times", "Seconds", "Share", "Tokens in", "Tokens out", "Cost")


class Spent(Struct):
    times: int = 0
    seconds: float = 0
    input: int = 0
    output: int = 0
    cost: float = 0

    def add(self, seconds: float) -> None:
        self.times += 1
        self.seconds += max(seconds, 0)

    def charge(self, request: ev.ModelUsage) -> None:
        self.input += request.usage.input
        self.output += request.usage.output
        self.cost += request.cost or 0


def spending(records: list[Record]) -> dict[str, Spent]:
    spent: defaultdict[str, Spent] = defaultdict(Spent)
    _add_requests(records, spent)
    _add_waits(records, spent)
    return dict(spent)


def spending_rows(records: list[Record]) -> list[tuple[str, ...]]:
    """Under `HEADINGS`: the slowest first, then the total. What ran side by side counts in full."""
    spent = spending(records)
    parts = spent.values()
    in_turns = sum(one.event.seconds for one in records if isinstance(one.event, ev.TurnEnd))
    total = Spent(
        seconds=max(in_turns, sum(one.seconds for one in parts)),
        input=sum(one.input for one in parts),
        output=sum(one.output for one in parts),
        cost=sum(one.cost for one in parts),
    )
    if (rest := total.seconds - sum(one.seconds for one in parts)) >= 0.05:
        spent["Everything else"] = Spent(seconds=rest)
    return [
        (
            one_line(printable(name), 60),
            f"{one.times:,}" if one.times else "",
            f"{one.seconds:,.1f}",
            f"{one.seconds / total.seconds:.0%}" if total.seconds else "",
            f"{one.input:,}" if one.input else "",
            f"{one.output:,}" if one.output else "",
            f"${one.cost:,.4f}" if one.cost else "",
        )
        for name, one in [*sorted(spent.items(), key=lambda item: -item[1].seconds), ("Total", total)]
    ]


def _add_requests(records: list[Record], spent: defaultdict[str, Spent]) -> None:
    agents: set[str] = set()
    purpose_of: dict[int, str] = {}  # by position: an aside is recorded after its usage
    requests: list[ev.ModelUsage] = []
    for record in records:
        match event := record.event:
            case ev.ModelUsage():
                requests.append(event)
            case ev.ModelAside():
                purpose_of[len(requests) - 1] = event.purpose
            case ev.ChildStart():
                agents.add(event.agent)
    for position, request in enumerate(requests):
        if position not in purpose_of and request.role in agents:
            spent[f"Subagent: {request.role}"].charge(request)  # its time is counted when it ends
        elif purpose := purpose_of.get(position, request.role):
            spent[f"Aside: {purpose}"].add(request.seconds)
            spent[f"Aside: {purpose}"].charge(request)
        else:
            reading, writing = spent["Model reading"], spent["Model writing"]
            reading.add(request.waited)
            writing.add(request.seconds - request.waited)
            reading.input += request.usage.input
            writing.output += request.usage.output
            writing.cost += request.cost or 0


def _add_waits(records: list[Record], spent: defaultdict[str, Spent]) -> None:
    asked: dict[str, int] = {}
    running: dict[str, int] = {}
    agents: dict[str, tuple[str, int]] = {}
    waited = 0  # for the user, so far: the clock of tools and subagents stands still meanwhile
    for record in records:
        now = record.t - waited
        match event := record.event:
            case ev.SessionStart():  # what a crash left open was not running all that while
                running.clear()
            case ev.Question():
                asked[event.id] = record.t
            case ev.Answered() if event.id in asked:
                waited += (wait := record.t - asked.pop(event.id))
                spent["Waiting for you"].add(wait / 1000)
            case ev.ToolStart():
                running[event.id] = now
            case ev.ToolResult() if event.id in running:
                spent[f"Tool: {event.name}"].add((now - running.pop(event.id)) / 1000)
            case ev.ChildStart():
                running.pop(event.call, None)
                agents[event.child] = event.agent, now
            case ev.ChildEnd() if event.child in agents:
                agent, began = agents.pop(event.child)
                spent[f"Subagent: {agent}"].add((now - began) / 1000)
            case ev.CheckResult():
                spent["Checks"].add(event.seconds)
            case ev.ModelRetry():
                spent["Waiting to retry"].add(event.delay)
