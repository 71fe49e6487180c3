"""`omni probe`."""

import argparse
import asyncio

from omni.cli import SUBCOMMANDS
from omni.cli.flags import add_run_flags, options_from
from omni.session.session import Session
from omni.session.setup import Setup, load_setup
from omni.surfaces.plain.task import run_command


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni probe", description=SUBCOMMANDS["probe"])
    add_run_flags(parser)
    return asyncio.run(_probe(load_setup(options_from(parser.parse_args(arguments)))))


async def _probe(setup: Setup) -> int:
    session = await Session.open(setup, attended=False)
    try:
        return await run_command(session, "/probe")
    finally:
        await session.close()
