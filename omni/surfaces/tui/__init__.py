"""The full-screen surface."""

import asyncio
import gc
import os
import signal
import sys

from omni.core.errors import OmniError
from omni.surfaces.tui.link import Link


async def run_app(link: Link) -> int:
    """Returns the exit code, with the terminal as it was found. The caller closes the link's session."""
    if "iTerm" in os.environ.get("TERM_PROGRAM", "") + os.environ.get("LC_TERMINAL", ""):
        # iTerm2 loses IME text under the kitty protocol, and Textual reads this as it is imported.
        os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
    from omni.surfaces.tui.app import OmniApp

    app, loop = OmniApp(link), asyncio.get_running_loop()
    endings = [] if sys.platform == "win32" else [signal.SIGTERM, signal.SIGHUP, signal.SIGINT]
    for ending in endings:
        loop.add_signal_handler(ending, app.leave_on, ending)
    link.session.add_done_callback(lambda _: _collect_garbage_again())
    try:
        await app.run_async()
    finally:
        for ending in endings:
            loop.remove_signal_handler(ending)
    if isinstance(app.fault, OmniError):
        raise app.fault
    if app.fault:
        raise OmniError(f"The full screen failed: {app.fault!r}. Please report this; `omni --plain` does without it.")
    return app.return_code or 0


def _collect_garbage_again() -> None:
    gc.freeze()
    gc.enable()
