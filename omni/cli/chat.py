"""`omni` itself: the full screen, the line REPL, or one task."""

import argparse
import asyncio
import gc
import os
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from omni import __version__
from omni.cli import SUBCOMMANDS
from omni.cli.flags import add_resume_flags, add_run_flags, options_from
from omni.core.commands import Submit
from omni.core.errors import NoModelError, OmniError
from omni.core.events import TurnEnd
from omni.core.text import encodable
from omni.session.setup import Setup, load_setup

if TYPE_CHECKING:
    from omni.session.session import Session

Surface = Callable[["Session"], Awaitable[int]]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="omni",
        usage="omni [--plain | -p TASK [--json]] [OPTIONS]\n       omni COMMAND [--help]",
        description="A coding agent for the terminal. With no arguments, it opens full screen.",
        epilog="commands:\n" + "\n".join(f"  {name:<12}{summary}" for name, summary in SUBCOMMANDS.items()),
        # With no width, argparse imports `shutil` to find one, on every start.
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=100),
    )
    surface = parser.add_mutually_exclusive_group()
    surface.add_argument("-p", dest="task", metavar="TASK", help="do one task, unattended; piped input is attached")
    surface.add_argument("--plain", action="store_true", help="a line REPL in place of the full screen")
    parser.add_argument("--json", action="store_true", help="with -p, print each event as a line of JSON")
    parser.add_argument("--agent", metavar="NAME", default="", help="with -p, give the task straight to a subagent")
    add_resume_flags(parser)
    parser.add_argument("--version", action="version", version=f"omni {__version__}")
    add_run_flags(parser)
    return parser


def main(arguments: list[str]) -> int:
    parser = _parser()
    namespace, unknown = parser.parse_known_args(arguments)
    if unknown and not unknown[0].startswith("-"):
        parser.error(
            f'{unknown[0]!r} is not a command ({", ".join(SUBCOMMANDS)}). For a task, use -p "TASK", in quotes'
        )
    if unknown:
        parser.error(f"there is no option {unknown[0]}; see omni --help")
    if (namespace.json or namespace.agent) and namespace.task is None:
        parser.error(f"{'--json' if namespace.json else '--agent'} goes with -p TASK")
    attended = namespace.task is None and bool(sys.stdin and sys.stdin.isatty())
    try:
        setup = load_setup(options_from(namespace))
        setup = with_trust_offered(setup) if attended else setup
        if attended and sys.stdout.isatty() and not namespace.plain and os.environ.get("TERM") != "dumb":
            return asyncio.run(_full_screen(setup))
        return asyncio.run(converse(setup, _surface(namespace), attended))
    except OmniError as error:
        if namespace.json:  # a program that reads the events learns why there are no others
            print(msgspec.json.encode(TurnEnd("error", encodable(str(error)))).decode())
        raise


def with_trust_offered(setup: Setup) -> Setup:
    if not (setup.untrusted or setup.untrusted_sources):
        return setup
    from omni.cli.trust import offer_trust

    return offer_trust(setup)


def _surface(namespace: argparse.Namespace) -> Surface:
    if namespace.task is not None:
        from omni.surfaces.plain.task import run_task, with_piped_input

        task = Submit(with_piped_input(namespace.task), literal=True, agent=namespace.agent)
        return partial(run_task, task=task, as_json=namespace.json)
    from omni.surfaces.plain.repl import run_repl

    return run_repl


async def _full_screen(setup: Setup) -> int:
    from omni.surfaces.tui import run_app
    from omni.surfaces.tui.link import Link

    link = Link(setup)
    try:
        return await run_app(link)
    finally:
        if link.opened:
            await _leave(link.opened)


async def converse(setup: Setup, surface: Surface, attended: bool) -> int:
    session = await _opened(setup, attended)
    gc.freeze()
    gc.enable()
    try:
        return await surface(session)
    finally:
        await _leave(session)


async def _opened(setup: Setup, attended: bool) -> "Session":
    from omni.session.session import Session

    try:
        return await Session.open(setup, attended=attended)
    except NoModelError as error:
        if not attended:
            raise
        from omni.surfaces.plain.first_run import first_run

        if not (ready := await first_run(setup, str(error))):
            raise
    return await _opened(ready, attended)


async def _leave(session: "Session") -> None:
    await session.close()
    if session.attended and session.can_resume:
        print(f"To go on: omni --resume {session.id}", file=sys.stderr)
