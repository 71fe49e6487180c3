"""Start-up, listing, search and statistics with many stored conversations, as whole processes."""

import statistics
from functools import partial

from rig import Rig, new_parser, positive, print_conditions, print_table, temporary_rig

from omni.core import events as ev
from omni.store.trace import Trace, read_trace

TURNS = 3  # in each conversation
TASK = ("-p", "Say hello.", "--model", "mock:echo", "--no-probe")
COMMANDS = {
    "`omni -p`": TASK,
    "`omni sessions`": ("sessions",),
    "`omni sessions WORD`": ("sessions", "topic7_"),
    "`omni stats`": ("stats",),
}


def store(rig: Rig, numbers: range, opening: list[ev.Event]) -> None:
    for number in numbers:
        trace = Trace(rig.traces / f"20260101-000000-{number:06x}.jsonl")
        for event in opening:
            trace.append(event)
        for turn in range(TURNS):
            trace.append(ev.TurnStart(f"Fix topic{number}_ in module {turn}. " + "It rounds the wrong way. " * 4))
            for _ in range(4):
                trace.append(ev.ToolResult(id="call", name="read_file", ok=True, output="value = 1\n" * 100))
            trace.append(ev.CheckResult("pytest", passed=bool((number + turn) % 4)))
            trace.append(ev.TurnEnd("done", "", answer="I changed the rounding, and the tests pass. " * 8, seconds=9))
        trace.flush()
        trace.close()


def median_ms(rig: Rig, runs: int, arguments: tuple[str, ...], *, loses_index: bool = False) -> str:
    times = []
    for _ in range(runs + 1):
        if loses_index:
            (rig.traces.parent / "db.sqlite").unlink()
        times.append(rig.run(*arguments).ms)
    return f"{statistics.median(times[1:]):,.0f} ms"


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--conversations", type=positive, nargs="+", default=[1000, 10_000], help="how many to store")
    options = parser.parse_args()
    rows, stored = [], 0
    with temporary_rig(options.omni, files=1) as rig:
        rig.run(*TASK)
        [first] = rig.traces.glob("*.jsonl")
        events = (record.event for record in read_trace(first).records)
        opening: list[ev.Event] = [one for one in events if isinstance(one, ev.SessionStart | ev.SessionState)]
        measure = partial(median_ms, rig, options.runs)
        for total in (0, *sorted(options.conversations)):
            store(rig, range(stored, total), opening)
            stored = total
            rows.append([f"{total:,}", *map(measure, COMMANDS.values()), measure(("sessions",), loses_index=True)])
    print_conditions(options.runs)
    print_table(["Conversations", *COMMANDS, "`omni sessions`, index lost"], rows)


if __name__ == "__main__":
    main()
