"""`omni permissions explain`."""

import argparse
import json
import shlex

from omni.cli import SUBCOMMANDS
from omni.config.options import Options
from omni.core.text import printable
from omni.safety.shell.judge import judge_command
from omni.session.guarding import places_of
from omni.session.setup import load_setup


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni permissions", description=SUBCOMMANDS["permissions"])
    explain = parser.add_subparsers(required=True).add_parser("explain", help="judge a command, without running it")
    explain.add_argument("--json", action="store_true", help="print the verdict and its reason as JSON")
    explain.add_argument("command", nargs="+", metavar="-- COMMAND", help="a whole line in quotes, or its words")
    namespace = parser.parse_args(arguments)
    words = namespace.command
    verdict = judge_command(words[0] if len(words) == 1 else shlex.join(words), places_of(load_setup(Options())))
    reason = verdict.guard if verdict.kind == "ask" and verdict.guard else verdict.reason
    if namespace.json:
        print(json.dumps({"verdict": verdict.kind, "reason": reason}))
    else:
        print(printable(f"{verdict.kind}: {reason}" + " (in auto mode too)" * (reason == verdict.guard)))
    return 0
