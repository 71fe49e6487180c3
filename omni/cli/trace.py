"""`omni trace`."""

import argparse
import json
import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import redirect_stderr
from typing import get_args

from omni.cli import SUBCOMMANDS
from omni.cli.flags import positive
from omni.config.options import Options
from omni.core.errors import StorageError
from omni.core.events import Status
from omni.core.text import count, printable
from omni.improve.traces.check import EVENT_TYPES, Expectations, check
from omni.improve.traces.export import FORMATS
from omni.improve.traces.finding import find_trace
from omni.improve.traces.recording import Recording, load
from omni.improve.traces.replay import replay
from omni.improve.traces.score import score, score_lines
from omni.improve.traces.show import show
from omni.improve.traces.verify import verify
from omni.session.setup import load_setup
from omni.surfaces.plain.printer import Printer

LONGEST_PAUSE_SECONDS = 3600


def main(arguments: list[str]) -> int:
    asked = _parser().parse_args(arguments)
    path = find_trace(load_setup(Options()), asked.id)
    if asked.verb == "verify" and (finding := verify(path)).fault:  # before its events are trusted to load
        _print([f"{path.stem}: {finding}"])
        return 1
    recording = load(path)
    if asked.verb == "verify":
        return _verify(recording)
    if not recording.records:
        raise StorageError(f"{path} holds no records. Give a trace, such as one that `omni sessions` lists.")
    for one in recording.family():
        if fault := verify(one.path).fault:
            print(printable(f"warning: {one.id} is not as it was written: {fault}"), file=sys.stderr)
    match asked.verb:
        case "show":
            _print(show(recording, shutil.get_terminal_size((120, 24)).columns))
        case "replay":
            _replay(recording, asked.speed)
        case "check":
            expected = Expectations(**{name: getattr(asked, name) for name in Expectations.__struct_fields__})
            violations = check(recording, expected)
            _print([*violations, f"{recording.id}: {count(len(violations), 'violation')}."])
            return 1 if violations else 0
        case "score":
            _print([json.dumps(score(recording))] if asked.json else score_lines(score(recording)))
        case _:
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
            _print(FORMATS[asked.format](recording))
    return 0


def _verify(recording: Recording) -> int:
    has_fault = False
    for one in recording.family():
        finding = verify(one.path)
        has_fault |= bool(finding.fault)
        _print([f"{'' if one is recording else 'Subagent '}{one.id}: {finding}"])
        _print(f"Subagent {child}: its trace is not here, so it cannot be checked." for child in one.lost_children)
    return int(has_fault)


def _replay(recording: Recording, speed: float | None) -> None:
    printer = Printer(sys.stdout)
    with redirect_stderr(sys.stdout):  # here the progress is the output
        for pause, event in replay(recording):
            if speed:
                time.sleep(min(pause / speed, LONGEST_PAUSE_SECONDS))
            printer.show(event)


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="omni trace", description=SUBCOMMANDS["trace"])
    verbs = parser.add_subparsers(dest="verb", required=True)

    def verb(name: str, purpose: str) -> argparse.ArgumentParser:
        one = verbs.add_parser(name, help=purpose, description=purpose)
        one.add_argument("id", metavar="ID", help="an id, its start or end, `last`, or the path of a .jsonl file")
        return one

    verb("show", "a timeline, and where the time and tokens went")
    verb("verify", "find an edited, reordered or missing record")
    verb("replay", "play it back, with no model and no effects").add_argument(
        "--speed", metavar="X", type=positive(float), help="1 is as it happened; by default it is instant"
    )
    add = verb("check", "hold it to the invariants, and to these expectations").add_argument
    for flag, purpose in (("--must-contain", "must occur"), ("--must-not-contain", "must not")):
        add(flag, metavar="TYPE", choices=EVENT_TYPES, action="append", default=[], help=f"an event that {purpose}")
    add("--status", choices=get_args(Status), help="how the last turn must end")
    add("--max-steps", metavar="N", type=_limit, help="replies of the model's, in all turns")
    add("--max-errors", metavar="N", type=_limit, help="failed calls, and turns that ended in an error")
    verb("score", "score each turn by what can be observed").add_argument(
        "--json", action="store_true", help="as one JSON object"
    )
    verb("export", "write it to stdout").add_argument(
        "--format", choices=FORMATS, default="markdown", help="default %(default)s"
    )
    return parser


def _limit(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)
