"""`omni sessions`."""

import argparse
import asyncio

from omni.cli import SUBCOMMANDS
from omni.cli.flags import positive
from omni.config.options import Options
from omni.core.text import printable
from omni.session.queries import LISTED_SESSIONS, list_sessions
from omni.session.setup import load_setup


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni sessions", description=SUBCOMMANDS["sessions"])
    parser.add_argument("words", metavar="WORD", nargs="*", help="only those whose prompts or answers hold these")
    parser.add_argument("--all", action="store_true", help="of every folder, not just this one")
    parser.add_argument("--limit", metavar="N", type=positive(int), default=LISTED_SESSIONS, help="default %(default)s")
    namespace = parser.parse_args(arguments)
    words, setup = " ".join(namespace.words), load_setup(Options())
    print(printable(asyncio.run(list_sessions(setup, words, everywhere=namespace.all, limit=namespace.limit))))
    return 0
