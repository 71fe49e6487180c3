"""`omni desktop`."""

import argparse
import asyncio
import secrets
import sys
import threading
import webbrowser
from pathlib import Path

from omni.cli import SUBCOMMANDS
from omni.cli.chat import with_trust_offered
from omni.cli.flags import add_run_flags, options_from
from omni.core.errors import ConfigError
from omni.core.text import revealed
from omni.session.setup import Setup, load_setup
from omni.surfaces.server.listening import listening
from omni.surfaces.server.window import INSTEAD, find_browser, has_display, show_window


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni desktop", description=SUBCOMMANDS["desktop"])
    add_run_flags(parser)
    setup = load_setup(options_from(parser.parse_args(arguments)))
    if not has_display(setup.environment):
        raise ConfigError(f"There is no display to open a window on. {INSTEAD}")
    setup = with_trust_offered(setup) if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() else setup
    return asyncio.run(_show(setup, find_browser(setup.environment)))


async def _show(setup: Setup, browser: Path | None) -> int:
    async with listening(setup, secrets.token_urlsafe(32), "127.0.0.1", 0) as server:
        how = "Close the window to stop it." if browser else "It opens in your usual browser. Ctrl-C stops it."
        lines = [*setup.warnings, f"Serving {setup.paths.project} at {server.url}. {how}"]
        print(revealed("\n".join(lines)), file=sys.stderr, flush=True)
        if browser:
            await show_window(browser, server.link(), server.stopped)
        else:
            await _show_in_a_tab(server.link(), server.stopped)
    return 0


async def _show_in_a_tab(link: str, stopped: asyncio.Event) -> None:
    loop, failed = asyncio.get_running_loop(), threading.Event()

    def open_tab() -> None:
        if not webbrowser.open(link) and not stopped.is_set():
            failed.set()
            loop.call_soon_threadsafe(stopped.set)

    threading.Thread(target=open_tab, daemon=True).start()  # with some browsers it returns only when they exit
    await stopped.wait()
    if failed.is_set():
        raise ConfigError(f"No browser could be opened. {INSTEAD}")
