"""`omni doctor`."""

import argparse
import asyncio

from omni.cli import SUBCOMMANDS
from omni.cli.flags import add_run_flags, options_from
from omni.config.options import Options
from omni.core.text import printable
from omni.session.doctor import examine


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni doctor", description=SUBCOMMANDS["doctor"])
    add_run_flags(parser)
    return asyncio.run(_report(options_from(parser.parse_args(arguments))))


async def _report(options: Options) -> int:
    failed = False
    async for finding in examine(options):
        text = printable(finding.text).replace("\n", "\n" + " " * 18)
        print(f"{finding.level:<9}{finding.subject:<9}{text}", flush=True)
        failed |= finding.level == "error"
    return int(failed)
