"""The terminal's own line mode, which edits what is typed while Omni works, and the modes to go back to."""

import asyncio
import codecs
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from omni.surfaces.plain.draft import Draft

PASTE_GAP_SECONDS = 0.02  # nobody types the next line this soon
_LOCAL_FLAGS, _CONTROL_CHARACTERS = 3, 6  # places in the list from `tcgetattr`

if sys.platform == "win32":
    from omni.core.windows import typed_keys
    from omni.surfaces.plain.console import Console

    def _keyboard(echo: Callable[[str], None]) -> Console:
        return Console(typed_keys, echo)

else:
    import termios

    def _keyboard(echo: Callable[[str], None]) -> "LineMode":
        return LineMode()

    class LineMode:
        has_readline = True

        def __init__(self) -> None:
            self._modes = termios.tcgetattr(0)
            self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

        def restore(self) -> None:
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, self._modes)

        def drop_line(self) -> None:
            """At Ctrl-C the terminal does this itself."""

        def take_all(self) -> str:
            """Even the half line that line mode holds back."""
            typed = ""
            while data := _read_waiting():
                typed += self._text(data)
            with suppress(termios.error):
                modes = termios.tcgetattr(0)
                modes[_LOCAL_FLAGS] &= ~termios.ICANON
                modes[_CONTROL_CHARACTERS][termios.VMIN], modes[_CONTROL_CHARACTERS][termios.VTIME] = 1, 0
                termios.tcsetattr(0, termios.TCSANOW, modes)
                while data := _read_waiting():
                    typed += self._text(data)
            self.restore()
            return typed

        async def read(self) -> str | None:
            """What is typed next, or `None` for Ctrl-D."""
            loop, ready = asyncio.get_running_loop(), asyncio.Event()
            loop.add_reader(0, ready.set)
            try:
                await ready.wait()
            finally:
                loop.remove_reader(0)
            data = _read_waiting()
            return None if data == b"" else self._text(data or b"")

        def _text(self, data: bytes) -> str:
            return self._decoder.decode(data).replace("\r", "\n")  # Enter, if readline's modes were still set

    def _read_waiting() -> bytes | None:
        """`None` if nothing waits: Ctrl-C can empty the queue just after it was found readable."""
        was_blocking = os.get_blocking(0)
        os.set_blocking(0, False)  # only for a moment, since the output and the shell share this flag
        try:
            return os.read(0, 1 << 16)
        except BlockingIOError:
            return None
        except OSError:
            return b""
        finally:
            os.set_blocking(0, was_blocking)


class Terminal:
    def __init__(self) -> None:
        self.draft = Draft()
        self.is_shown = sys.stderr.isatty()
        self.takes_escapes = self.is_shown and os.environ.get("TERM", "dumb") != "dumb"
        self._keyboard = _keyboard(self.write)
        self.has_readline = self.is_shown and self._keyboard.has_readline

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
        self._keyboard.restore()

    async def read(self) -> str | None:
        """The next message, or `None` for Ctrl-D. Cancelling it loses nothing."""
        while (message := self.draft.take_message()) is None:
            if (typed := await self._keyboard.read()) is None:
                return None
            await self._add_with_the_rest(typed)
        return message

    async def _add_with_the_rest(self, typed: str) -> None:
        """Line mode hands over a paste a line at a time."""
        try:
            while not self.draft.is_marked(typed):
                await asyncio.sleep(PASTE_GAP_SECONDS)
                if not (more := self._keyboard.take_all()):
                    break
                typed += more
        except asyncio.CancelledError:
            typed += self._keyboard.take_all()  # or the first line would go alone
            raise
        finally:
            self.draft.add(typed)

    def collect_typed(self) -> None:
        """Moves all that has been typed into the draft."""
        self.draft.add(self._keyboard.take_all())

    def drop_typed(self) -> None:
        self._keyboard.drop_line()
        self.draft.clear()
