"""Times a guided turn up to its first request to the model, on projects of two sizes."""

import json
import sys
from statistics import median

from rig import Rig, new_parser, positive, print_conditions, print_table, source_path, temporary_rig

STUB = "def settle_invoice(amount, tax):\n    return amount - tax\n"
REPLY = "```python\ndef settle_invoice(amount, tax):\n    return amount + tax\n```"
REQUESTS = {
    "A change to a named function": "Change `settle_invoice` to add the tax.",
    "A bug by its symptom": "The invoice is wrong: settling takes the tax off the amount.",
    "A question": "How is an invoice settled?",
}


def ms_to_first_request(rig: Rig, request: str) -> float:
    """By the trace's clock, which leaves out start-up. The mock model answers at once."""
    (rig.project / source_path(0)).write_text(STUB)
    script = rig.root / "script.json"
    script.write_text(json.dumps([{"text": REPLY}]))
    flags = ("--json", "--mode", "auto", "--strategy", "guided", "--model", f"mock:{script}")
    events = [json.loads(line) for line in rig.run("-p", request, *flags).output.splitlines()]
    if not request.endswith("?") and "amount + tax" not in (rig.project / source_path(0)).read_text():
        sys.exit(f"The right place was not changed for: {request}")
    session = next(event["session"] for event in events if event["type"] == "session.start")
    records = map(json.loads, (rig.traces / f"{session}.jsonl").read_bytes().splitlines())
    first_at: dict[str, int] = {record["event"]["type"]: record["t"] for record in reversed(list(records))}
    return first_at.get("model.aside", first_at["model.reply"]) - first_at["turn.start"]


def time_requests(omni: str, files: int, runs: int) -> list[str]:
    with temporary_rig(omni, files) as rig:
        ms_to_first_request(rig, next(iter(REQUESTS.values())))
        return [f"{median(ms_to_first_request(rig, one) for _ in range(runs)):.0f}" for one in REQUESTS.values()]


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--files", type=positive, nargs="+", default=[500, 5000], help="the projects' sizes")
    options = parser.parse_args()
    print_conditions(options.runs)
    columns = [time_requests(options.omni, files, options.runs) for files in options.files]
    header = ("To the first request, ms", *(f"{files:,} files" for files in options.files))
    print_table(header, list(zip(REQUESTS, *columns, strict=True)))


if __name__ == "__main__":
    main()
