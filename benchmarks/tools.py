"""Times each tool on projects of two sizes, and resuming and listing on stores of two sizes."""

import json
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from statistics import median

from rig import Rig, new_parser, positive, print_conditions, print_table, source_path, temporary_rig

Call = dict[str, object]

CALLS_PER_RUN = 5
ROOMY = ("--context", "10000000")  # so that no conversation outgrows the window


def call(name: str, **arguments: object) -> Call:
    return {"name": name, "arguments": arguments}


def read(number: int) -> Call:
    return call("read_file", path=source_path(number))


def insertion(function: int) -> dict[str, str]:
    """An edit that can be made again and again."""
    line = f"def scale_{function}(value):\n"
    return {"old_text": line, "new_text": f"{line}    value += 1\n"}


_new_files = count()
CASES: dict[str, Callable[[int], Call]] = {
    "read_file": read,
    "write_file": lambda _: call("write_file", path=f"new/{next(_new_files)}.txt", content="text\n" * 60),
    "edit": lambda n: call("edit", path=source_path(n), **insertion(1)),
    "multi_edit": lambda n: call("multi_edit", path=source_path(n), edits=[insertion(2), insertion(3)]),
    "glob, one match": lambda n: call("glob", pattern=f"**/module_{n}.py"),
    "glob, every file": lambda _: call("glob", pattern="**/*.py"),
    "grep, one match": lambda n: call("grep", pattern=f"marker_{n}_"),
    "grep, every file": lambda n: call("grep", pattern=f"def scale_{n}"),
    "bash": lambda n: call("bash", command=f"echo {n}"),
}


def play(rig: Rig, calls: Sequence[Call]) -> str:
    """Has the mock model make one call a step, checks that each worked, and returns the session's id."""
    script = rig.root / "script.json"
    script.write_text(json.dumps([*({"calls": [one]} for one in calls), {"text": "Done."}]))
    flags = ("--json", "--mode", "auto", "--max-steps", str(len(calls) + 1), *ROOMY)
    events = [json.loads(line) for line in rig.run("-p", "go", "--model", f"mock:{script}", *flags).output.splitlines()]
    results = [event for event in events if event["type"] == "tool.result"]
    if len(results) != len(calls) or not all(result["ok"] for result in results):
        sys.exit(f"Not every call worked: {results}")
    return str(next(event["session"] for event in events if event["type"] == "session.start"))


def ms_per_call(rig: Rig, make_call: Callable[[int], Call]) -> float:
    """By the trace's clock, which leaves out start-up and however late the events are printed."""
    session = play(rig, [make_call(number) for number in range(CALLS_PER_RUN)])
    records = map(json.loads, (rig.traces / f"{session}.jsonl").read_bytes().splitlines())
    last_at: dict[str, int] = {record["event"]["type"]: record["t"] for record in records}
    return (last_at["tool.result"] - last_at["turn.start"]) / CALLS_PER_RUN


def typical(measure: Callable[[], float], runs: int) -> float:
    measure()
    return median(measure() for _ in range(runs))


def time_tools(omni: str, files: int, runs: int) -> dict[str, float]:
    with temporary_rig(omni, max(files, CALLS_PER_RUN)) as rig:
        return {name: typical(partial(ms_per_call, rig, make_call), runs) for name, make_call in CASES.items()}


def time_store(omni: str, size: int, runs: int) -> dict[str, float]:
    """The store holds `size` short conversations, and one of `size` steps that is resumed."""
    with temporary_rig(omni, max(size, CALLS_PER_RUN)) as rig:
        short = rig.traces / f"{play(rig, [read(number) for number in range(CALLS_PER_RUN)])}.jsonl"
        for number in range(1, size):
            shutil.copy(short, short.with_stem(f"20000101-000000-{number:06x}"))
        long = play(rig, [read(number) for number in range(size)])
        one_turn = ("-p", "hi", "--model", "mock:echo", *ROOMY)
        return {
            "omni sessions": typical(lambda: rig.run("sessions").ms, runs),
            "omni --resume ID -p hi": typical(lambda: rig.run("--resume", long, *one_turn).ms, runs),
            "omni --continue -p hi": typical(lambda: rig.run("--continue", *one_turn).ms, runs),
            "omni -p hi": typical(lambda: rig.run(*one_turn).ms, runs),
        }


def print_columns(title: str, columns: dict[str, dict[str, float]]) -> None:
    names = next(iter(columns.values()))
    print_table((title, *columns), [(name, *(f"{one[name]:.1f}" for one in columns.values())) for name in names])


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--files", type=positive, nargs="+", default=[500, 50_000], help="the projects' sizes")
    parser.add_argument(
        "--stores", type=positive, nargs="+", default=[100, 1000], help="conversations kept, and steps in the longest"
    )
    parser.set_defaults(runs=1)  # of several calls; more would take over a minute
    options = parser.parse_args()
    omni, runs = options.omni, options.runs
    print_conditions(runs)
    print_columns("One step, ms", {f"{n:,} files": time_tools(omni, n, runs) for n in options.files})
    print_columns("Whole command, ms", {f"{n:,} conversations": time_store(omni, n, runs) for n in options.stores})


if __name__ == "__main__":
    main()
