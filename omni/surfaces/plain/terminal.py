"""The terminal's own line mode, which edits what is typed while Omni works, and the modes to go back to."""

import asyncio
import codecs
import os
import sys
import termios
from contextlib import suppress

from omni.surfaces.plain.draft import Draft

_LOCAL_FLAGS, _CONTROL_CHARACTERS = 3, 6  # places in the list from `tcgetattr`


class Terminal:
    def __init__(self) -> None:
        self.draft = Draft()
        self.is_shown = sys.stderr.isatty()
        self.takes_escapes = self.is_shown and os.environ.get("TERM", "dumb") != "dumb"
        self._modes = termios.tcgetattr(0)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._has_ended = False

    def write(self, text: str) -> None:
        with suppress(OSError):  # it has hung up
            print(text, end="", file=sys.stderr, flush=True)

    def ring(self) -> None:
        if self.is_shown:
            self.write("\a")

    def mark_pastes(self, wanted: bool) -> None:
        if self.takes_escapes:
            self.write("\x1b[?2004h" if wanted else "\x1b[?2004l")

    def restore_modes(self) -> None:
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSANOW, self._modes)

    async def read(self) -> str | None:
        """The next message, or `None` for Ctrl-D. Cancelling it loses nothing."""
        while (message := self.draft.take_message()) is None:
            if self._has_ended:
                self._has_ended = False
                return None
            await _readable()
            self._has_ended = self._read_waiting() == b""
        return message

    def collect_typed(self) -> None:
        """Moves all that has been typed into the draft, even the half line that line mode holds back."""
        while self._read_waiting():
            pass
        with suppress(termios.error):
            modes = termios.tcgetattr(0)
            modes[_LOCAL_FLAGS] &= ~termios.ICANON
            modes[_CONTROL_CHARACTERS][termios.VMIN], modes[_CONTROL_CHARACTERS][termios.VTIME] = 1, 0
            termios.tcsetattr(0, termios.TCSANOW, modes)
            while self._read_waiting():
                pass
        self.restore_modes()

    def _read_waiting(self) -> bytes | None:
        """`None` if nothing waits: Ctrl-C can empty the queue just after it was found readable."""
        was_blocking = os.get_blocking(0)
        os.set_blocking(0, False)  # only for a moment, since the output and the shell share this flag
        try:
            data = os.read(0, 1 << 16)
        except BlockingIOError:
            return None
        except OSError:
            return b""
        finally:
            os.set_blocking(0, was_blocking)
        self.draft.add(self._decoder.decode(data).replace("\r", "\n"))  # Enter, if readline's modes were still set
        return data


async def _readable() -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(0, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(0)
