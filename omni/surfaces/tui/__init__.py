"""The full-screen surface."""

import asyncio
import gc
import os
import signal
import sys

from omni.session.session import Session


async def run_app(session: Session) -> int:
    """Returns the exit code, with the terminal as it was found. The caller closes the session."""
    if "iTerm" in os.environ.get("TERM_PROGRAM", "") + os.environ.get("LC_TERMINAL", ""):
        # iTerm2 loses IME text under the kitty protocol, and Textual reads this as it is imported.
        os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
    gc.disable()  # imports make many objects and no garbage
    from omni.surfaces.tui.app import OmniApp

    gc.freeze()
    gc.enable()
    app, loop = OmniApp(session), asyncio.get_running_loop()
    endings = [] if sys.platform == "win32" else [signal.SIGTERM, signal.SIGHUP, signal.SIGINT]
    for ending in endings:
        loop.add_signal_handler(ending, app.exit, None, 128 + ending)
    try:
        await app.run_async()
    finally:
        for ending in endings:
            loop.remove_signal_handler(ending)
    return app.return_code or 0
