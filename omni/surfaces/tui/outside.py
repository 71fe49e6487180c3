"""The programs around the terminal: the editor, the clipboard and the desktop's notifications."""

import asyncio
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from omni.core.errors import OmniError
from omni.core.system import EDITORS, as_started, find_program, quoted
from omni.core.text import one_line, printable

COPY_SECONDS = 3
# Each with the variable that says its clipboard is there, if it needs one.
_COPIERS = {
    "pbcopy": "",
    "wl-copy": "WAYLAND_DISPLAY",
    "xclip -selection clipboard": "DISPLAY",
    "xsel --clipboard --input": "DISPLAY",
}
_NOTIFYING_TERMINALS = ("iterm.app", "ghostty", "wezterm")  # the others may take OSC 9 for something else


async def edited(app: App[Any], text: str) -> str:
    """The text after the user's editor has had it. The session runs on meanwhile."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or next(filter(find_program, EDITORS), EDITORS[-1])
    try:
        with tempfile.TemporaryDirectory(prefix="omni-") as folder:
            path = Path(folder, "prompt.md")
            path.write_text(text, "utf-8", "replace")
            with app.batch_update(), app.suspend():  # nothing may be raised in here, or the screen stays away
                code = await asyncio.to_thread(subprocess.call, f"{editor} {quoted(str(path))}", shell=True)
            app.refresh(layout=True)
            if code:
                raise OmniError(f"`{editor}` ended with code {code}, so the prompt is as it was. $EDITOR names it.")
            return printable(path.read_text("utf-8-sig", "replace")).rstrip("\n")
    except (OSError, SuspendNotSupported) as error:
        raise OmniError(f"Cannot use the editor: {error}") from error


async def copied(app: App[Any], text: str) -> str:
    """Says what is known to have happened: a terminal never confirms that it took the text."""
    app.copy_to_clipboard(text)
    is_remote = "SSH_CONNECTION" in os.environ
    local = [line for line, needs in _COPIERS.items() if (os.environ.get(needs) if needs else not is_remote)]
    for line in local:
        if await asyncio.to_thread(_piped, line, text):
            return "Copied"
    if "TMUX" in os.environ and await asyncio.to_thread(_piped, "tmux load-buffer -w -", text):
        return "Copied to tmux's buffer"
    return "Sent to the terminal's clipboard, if it allows that"


def _piped(line: str, text: str) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        data, quiet = text.encode(errors="replace"), subprocess.DEVNULL
        words, _ = as_started(line.split(), os.environ)
        return not subprocess.run(words, input=data, stdout=quiet, stderr=quiet, timeout=COPY_SECONDS).returncode
    return False


def alert(app: App[Any], text: str) -> None:
    app.bell()
    notifies = os.environ.get("TERM_PROGRAM", "").lower() in _NOTIFYING_TERMINALS or "KITTY_WINDOW_ID" in os.environ
    if notifies and app._driver:
        app._driver.write(f"\x1b]9;Omni: {one_line(printable(text), 120)}\x1b\\")
