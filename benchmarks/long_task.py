"""Plays a task of many steps in a small window, and shows whether later steps cost more than early ones."""

import json
import sys

from rig import new_parser, positive, print_table, source_path, temporary_rig

TASK = "Read every module, and never touch vendor/."


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--steps", type=positive, nargs="+", default=[500, 5000], help="the tasks' lengths")
    parser.add_argument("--context", default="8192", help="the window, in tokens")
    options = parser.parse_args()
    rows = []
    for steps in options.steps:
        with temporary_rig(options.omni, files=steps) as rig:
            reads = [{"calls": [{"name": "read_file", "arguments": {"path": source_path(n)}}]} for n in range(steps)]
            (script := rig.root / "script.json").write_text(json.dumps(reads))
            limits = ("--context", options.context, "--max-steps", str(steps + 1))
            run = rig.run("-p", TASK, "--model", f"mock:{script}", *limits)
            records = [
                json.loads(line) for path in rig.traces.glob("*.jsonl") for line in path.read_bytes().splitlines()
            ]
        times = [record["t"] for record in records if record["event"]["type"] == "tool.result"]
        summaries = [record["event"]["text"] for record in records if record["event"]["type"] == "context.compacted"]
        if len(times) != steps or not all(TASK in summary for summary in summaries):
            sys.exit("A step was lost, or the task was.")
        fifth = steps // 5
        early, late = (f"{(times[end - 1] - times[end - fifth]) / fifth:.2f}" for end in (2 * fifth, steps))
        rows.append((f"{steps:,}", early, late, f"{run.peak_mb:.0f}", str(len(summaries))))
    print_table(("Steps", "Second fifth, ms a step", "Last fifth, ms a step", "Peak memory, MB", "Summaries"), rows)


if __name__ == "__main__":
    main()
