"""`omni stats`."""

import argparse
import asyncio
import json
import time

import msgspec

from omni.cli import SUBCOMMANDS
from omni.cli.flags import positive
from omni.config.options import Options
from omni.core.text import encodable
from omni.session.indexing import open_index
from omni.session.setup import load_setup
from omni.session.stats import add_up
from omni.session.stats_report import report


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni stats", description=SUBCOMMANDS["stats"])
    parser.add_argument("--days", metavar="N", type=positive(int), help="only the last N days")
    parser.add_argument("--model", metavar="MODEL", help="only this one, with or without its adapter")
    parser.add_argument("--here", action="store_true", help="only this folder's conversations")
    parser.add_argument("--json", action="store_true", help="every figure, for programs")
    namespace = parser.parse_args(arguments)
    setup = load_setup(Options())
    since = max(int(time.time()) - namespace.days * 86400, 0) * 1000 if namespace.days else 0
    project = encodable(str(setup.paths.project)) if namespace.here else None
    turns = asyncio.run(open_index(setup).outcomes(since=since, project=project))
    if namespace.model:
        turns = [turn for turn in turns if namespace.model in (turn.model, turn.model.partition(":")[2])]
    if namespace.json:
        print(json.dumps(msgspec.to_builtins(add_up(turns), str_keys=True)))  # as ASCII, with every control escaped
    elif turns:
        print(report(add_up(turns)))
    else:
        is_narrowed = namespace.days or namespace.model or namespace.here
        print("No turns match. `omni stats` alone counts them all." if is_narrowed else "No turns are recorded yet.")
    return 0
