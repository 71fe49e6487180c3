"""`omni serve`."""

import argparse
import asyncio
import sys

from omni.cli import SUBCOMMANDS
from omni.cli.chat import with_trust_offered
from omni.cli.flags import add_run_flags, options_from, positive
from omni.core.text import revealed
from omni.session.setup import Setup, load_setup
from omni.surfaces.server.access import is_loopback, token_for
from omni.surfaces.server.listening import ANSWER_SECONDS, listening

PORT = 8088


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni serve", description=SUBCOMMANDS["serve"])
    add = parser.add_argument
    add("--port", metavar="N", type=int, default=PORT, help=f"0 takes any that is free (default {PORT})")
    add("--host", default="127.0.0.1", help="the address to listen on (default: this machine alone)")
    add("--allow-host", metavar="NAME", action="append", default=[], help="another name that the server is reached by")
    waits = f"until a question that nobody answers is refused (default {ANSWER_SECONDS})"
    add("--answer-time", metavar="SECONDS", type=positive(float), default=ANSWER_SECONDS, help=waits)
    add_run_flags(parser)
    args = parser.parse_args(arguments)
    setup = load_setup(options_from(args))
    setup = with_trust_offered(setup) if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() else setup
    return asyncio.run(_serve(setup, args))


async def _serve(setup: Setup, args: argparse.Namespace) -> int:
    token = token_for(setup.paths, setup.environment, args.host)
    async with listening(setup, token, args.host, args.port, args.allow_host, args.answer_time) as server:
        print(server.url, flush=True)
        where = "OMNI_SERVER_TOKEN" if setup.environment.get("OMNI_SERVER_TOKEN") else setup.paths.server_token
        lines = [*setup.warnings, f"Serving {setup.paths.project}. The token is in {where}. Ctrl-C stops it."]
        if not is_loopback(args.host):
            lines.append("warning: The traffic is not encrypted, and the token runs commands as you. Prefer `ssh -L`.")
        if sys.stderr.isatty():  # and so not a log
            lines.append(f"This link signs one browser in: {server.link()}")
        print(revealed("\n".join(lines)), file=sys.stderr, flush=True)
        await server.stopped.wait()
    return 0
