"""The full-screen surface."""

import gc
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from omni.core.errors import OmniError
from omni.core.system import ending_signals, forget_signal, on_signal
from omni.surfaces.tui.link import Link


async def run_app(link: Link) -> int:
    """Returns the exit code, with the terminal as it was found. The caller closes the link's session."""
    with _textual_settings():
        from omni.surfaces.tui.app import OmniApp

    app = OmniApp(link)
    endings = (*ending_signals(), signal.SIGINT)
    for ending in endings:
        on_signal(ending, app.leave_on, ending)
    link.session.add_done_callback(lambda _: _collect_garbage_again())
    try:
        await app.run_async()
    finally:
        for ending in endings:
            forget_signal(ending)
    if isinstance(app.fault, OmniError):
        raise app.fault
    if app.fault:
        raise OmniError(f"The full screen failed: {app.fault!r}. Please report this; `omni --plain` does without it.")
    return app.return_code or 0


@contextmanager
def _textual_settings() -> Iterator[None]:
    """Textual reads these as it is imported. They are then taken back, so that no command inherits them."""
    # A key waits for the next frame. Frames are drawn only on a change, and streamed text is batched before that.
    wanted = {"TEXTUAL_FPS": "240"}
    if "iTerm" in os.environ.get("TERM_PROGRAM", "") + os.environ.get("LC_TERMINAL", ""):
        wanted["TEXTUAL_DISABLE_KITTY_KEY"] = "1"  # under that protocol, iTerm2 loses IME text
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    yield
    for name in added:
        del os.environ[name]


def _collect_garbage_again() -> None:
    gc.freeze()
    gc.set_threshold(10_000)  # by default, a full collection would hold up a key every second or two
    gc.enable()
