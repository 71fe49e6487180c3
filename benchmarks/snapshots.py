"""Times the snapshots that undo rests on, and a shell step that writes, in and out of the sandbox."""

import json
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from statistics import median

from rig import Rig, new_parser, positive, print_conditions, print_table, source_path, temporary_rig
from tools import call, play

from omni.safety.secrets import is_secret_path
from omni.workspace import Workspace
from omni.workspace.snapshots import Snapshots

Times = tuple[float, float]  # in ms: by the clock, and on the processor

STEPS_PER_RUN = 3
SMALL_PROJECT = 50
MECHANISMS = ("seatbelt",) if sys.platform == "darwin" else ("bubblewrap", "landlock")


def take_snapshots(rig: Rig, how_many: int) -> list[Times]:
    """One file changes before each."""
    snapshots = Snapshots(Workspace(rig.project), rig.root / ".omni/snapshots", lambda name: not is_secret_path(name))
    times = []
    for _ in range(how_many):
        with (rig.project / source_path(0)).open("a") as file:
            file.write("# more\n")
        clock, processor = time.perf_counter(), time.process_time()
        changes = snapshots.scan()
        times.append(((time.perf_counter() - clock) * 1000, (time.process_time() - processor) * 1000))
        if source_path(0) not in (change.path for change in changes):
            raise RuntimeError("The snapshot missed a change.")
    snapshots.save()
    snapshots.blobs.close()
    return times


def in_a_new_process(rig: Rig, how_many: int) -> list[Times]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(take_snapshots, rig, how_many).result()


def very_first(rig: Rig) -> Times:
    shutil.rmtree(rig.root / ".omni", ignore_errors=True)
    (rig.root / ".omni").mkdir()
    return in_a_new_process(rig, 1)[0]


def ms_per_step(rig: Rig, runs: int) -> float:
    """From one result to the next, by the trace's clock: verdict, two snapshots, sandbox and command."""
    calls = [call("bash", command=f"touch x{time.time_ns()}_{number}") for number in range(1 + runs * STEPS_PER_RUN)]
    records = map(json.loads, (rig.traces / f"{play(rig, calls)}.jsonl").read_bytes().splitlines())
    ends: list[int] = [record["t"] for record in records if record["event"]["type"] == "tool.result"]
    return median(later - earlier for earlier, later in pairwise(ends))


def shown(samples: list[Times]) -> str:
    clock, processor = map(median, zip(*samples, strict=True))
    return f"{clock:,.0f} ({processor:,.0f})"


def time_project(omni: str, files: int, runs: int) -> dict[str, str]:
    with temporary_rig(omni, files) as rig:
        first = [very_first(rig) for _ in range(runs)]
        resumed = [in_a_new_process(rig, 2) for _ in range(runs)]
        return {
            "The first snapshot": shown(first),
            "A later one, same process": shown([times[1] for times in resumed]),
            "The first in a new process": shown([times[0] for times in resumed]),
            "A sandboxed `touch` step": f"{ms_per_step(rig, runs):,.0f}",
        }


def time_sandbox(omni: str, runs: int, **settings: object) -> str:
    with temporary_rig(omni, SMALL_PROJECT) as rig:
        (rig.root / ".omni").mkdir()
        config = {"sandbox": settings, "permissions": {"autoAllow": [] if settings.get("mechanism") else ["bash"]}}
        (rig.root / ".omni/config.json").write_text(json.dumps(config))
        try:
            return f"{ms_per_step(rig, runs):,.0f}"
        except SystemExit as failure:  # this machine may lack the mechanism
            print(failure, file=sys.stderr)
            return "did not run"


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--files", type=positive, nargs="+", default=[500, 5000, 50_000], help="the projects' sizes")
    parser.set_defaults(runs=3)
    options = parser.parse_args()
    omni, runs = options.omni, options.runs
    print_conditions(runs)
    columns = {f"{n:,} files": time_project(omni, n, runs) for n in options.files}
    names = next(iter(columns.values()))
    print_table(("ms (CPU ms)", *columns), [(name, *(one[name] for one in columns.values())) for name in names])
    rows = [(name, time_sandbox(omni, runs, mechanism=name)) for name in MECHANISMS]
    rows.append(("off", time_sandbox(omni, runs, enabled=False)))
    print_table(("Sandbox", f"A `touch` step among {SMALL_PROJECT} files, ms"), rows)


if __name__ == "__main__":
    main()
