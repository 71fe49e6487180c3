"""`omni undo`."""

import argparse
import asyncio
import signal

from omni.cli import SUBCOMMANDS
from omni.cli.asking import confirm
from omni.config.options import Options
from omni.core.commands import Answer
from omni.core.events import Question
from omni.core.text import printable
from omni.session.last_undo import undo_latest
from omni.session.setup import load_setup


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni undo", description=SUBCOMMANDS["undo"])
    parser.add_argument("--redo", action="store_true", help="bring back what the last undo took")
    redo = parser.parse_args(arguments).redo
    print(printable(asyncio.run(undo_latest(load_setup(Options()), _ask, redo=redo))))
    return 0


async def _ask(question: Question) -> Answer:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's own would wait until the line is read
    return Answer(question.id, "y" if confirm(question.title) else "n")
