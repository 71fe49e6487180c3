"""The CPU time of each command that reads what Omni has stored, as whole processes, at one size and ten times that."""

import json
import resource
import shutil
import statistics
from collections.abc import Callable, Iterator

from rig import Rig, new_parser, positive, print_conditions, print_table, temporary_rig

from omni.core import events as ev
from omni.core.changes import Entry, FileChange
from omni.core.messages import ToolCall
from omni.store.trace import Trace, read_trace

SHORT_TURNS, CALLS = 3, 4  # in each conversation but the long one, and in each turn
MODEL = ("--model", "mock:echo", "--no-probe", "--context", "10000000")
LONG = "20260102-000000-long"


def turn_events(turn: int) -> Iterator[ev.Event]:
    yield ev.TurnStart(f"Fix topic0_ in module {turn}. " + "It rounds the wrong way. " * 4)
    for number in range(CALLS):
        call = ToolCall(f"call-{turn}-{number}", "read_file", {"path": f"module_{number}.py"})
        yield ev.ModelReply(text="", calls=(call,))
        yield ev.Permission(call.id, call.name, True, "")
        yield ev.ToolStart(call.id, call.name, call.arguments)
        yield ev.ToolResult(call.id, call.name, True, "value = 1\n" * 100)
    yield ev.FilesChanged((FileChange(f"made_{turn}.py", None, Entry("file", "0" * 32)),))
    yield ev.CheckResult("pytest", passed=True)
    yield ev.ModelReply(text=(answer := "I changed the rounding, and the tests pass. " * 8))
    yield ev.TurnEnd("done", "", answer=answer, seconds=9)


def fill(rig: Rig, conversations: int, turns: int) -> None:
    """With as many memories as conversations."""
    rig.run("-p", "Say hello.", *MODEL)
    [first] = rig.traces.glob("*.jsonl")
    events = [record.event for record in read_trace(first).records]
    opening = [one for one in events if isinstance(one, ev.SessionStart | ev.SessionState)]
    for name, length in (("short", SHORT_TURNS), (LONG, turns)):
        trace = Trace(rig.traces / f"{name}.jsonl")
        for event in (*opening, *(event for turn in range(length) for event in turn_events(turn))):
            trace.append(event)
        trace.flush()
        trace.close()
    for number in range(1, conversations):  # copied, since a writer syncs each; nothing here verifies these
        copy = rig.traces / f"20260101-000000-{number:06x}.jsonl"
        copy.write_bytes((rig.traces / "short.jsonl").read_bytes().replace(b"topic0_", b"topic%d_" % number))
        shutil.copy(rig.traces / "short.head", copy.with_suffix(".head"))
    entries = [{"text": f"Module {number} belongs to team{number}."} for number in range(conversations)]
    (rig.traces.parent / "memory.json").write_text(json.dumps({"entries": entries}))


def measure(rig: Rig, runs: int) -> dict[str, float]:
    home, backup = rig.traces.parent, str(rig.root / "backup.tar.gz")

    def median(*arguments: str, before: Callable[[], object] = lambda: None) -> float:
        times = []
        for _ in range(runs + 1):
            before()
            started = resource.getrusage(resource.RUSAGE_CHILDREN)
            rig.run(*arguments)
            ended = resource.getrusage(resource.RUSAGE_CHILDREN)
            times.append(ended.ru_utime + ended.ru_stime - started.ru_utime - started.ru_stime)
        return statistics.median(times[1:]) * 1000

    return {
        "`sessions`": median("sessions"),
        "`sessions WORD`": median("sessions", "topic7_"),
        "`sessions`, index lost": median("sessions", before=(home / "db.sqlite").unlink),
        "`stats`": median("stats"),
        **{f"`trace {verb}`": median("trace", verb, LONG) for verb in ("show", "verify", "score", "check", "replay")},
        **{f"`trace export`, {to}": median("trace", "export", LONG, "--format", to) for to in ("html", "oasg")},
        "`undo`": median("undo"),
        "`-p`": median("-p", "Say hello.", *MODEL),
        "`-p --resume`": median("-p", "Go on.", "--resume", LONG, *MODEL),
        "`memory list`": median("memory", "list"),
        "`memory search`": median("memory", "search", "team7"),
        "`backup`": median("backup", backup),
        "`restore`": median("restore", backup, before=lambda: shutil.rmtree(home)),
        "`prune`, of everything": median(
            "prune", "--older-than", "1e-9", "--yes", before=lambda: rig.run("restore", backup)
        ),
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.set_defaults(runs=3)
    parser.add_argument("--conversations", type=positive, default=200, help="and memories, at the smaller size")
    parser.add_argument("--turns", type=positive, default=40, help="of the one that is read, undone and resumed")
    options = parser.parse_args()
    columns = {}
    for scale in (1, 10):
        conversations, turns = options.conversations * scale, options.turns * scale
        with temporary_rig(options.omni, files=1) as rig:
            fill(rig, conversations, turns)
            columns[f"{conversations:,} conversations, one of {turns:,} turns"] = measure(rig, options.runs)
    print_conditions(options.runs)
    usual, large = columns.values()
    print_table(["CPU time", *columns], [[name, f"{usual[name]:,.0f} ms", f"{large[name]:,.0f} ms"] for name in usual])


if __name__ == "__main__":
    main()
