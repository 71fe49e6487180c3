"""`omni acp`."""

import argparse
import asyncio
import gc

from omni.cli import SUBCOMMANDS
from omni.cli.flags import add_run_flags, options_from


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni acp", description=SUBCOMMANDS["acp"])
    add_run_flags(parser)
    options = options_from(parser.parse_args(arguments))
    from omni.surfaces.acp.stdio import serve

    gc.freeze()
    gc.enable()
    asyncio.run(serve(options))
    return 0
