"""Reading lines from a Windows console, which has no line mode that can be waited on and then given up."""

import asyncio
import codecs
from collections.abc import Callable
from unicodedata import east_asian_width

POLL_SECONDS = 0.015
_BACKSPACE, _ERASE_LINE, _ENDS = "\b", "\x15\x1b", "\x04\x1a"  # Ctrl-U or Escape; Ctrl-D or Ctrl-Z


class Console:
    """Echoes and edits one line. It has the methods of `terminal.LineMode`."""

    has_readline = False

    def __init__(self, typed_keys: Callable[[], bytes], echo: Callable[[str], None]) -> None:
        self._typed_keys, self._echo = typed_keys, echo
        self._decoder = codecs.getincrementaldecoder("utf-16-le")("replace")
        self._line = ""

    def restore(self) -> None:
        """No mode was changed."""

    def drop_line(self) -> None:
        self._line = ""

    def take_all(self) -> str:
        typed = (self._take() or "") + self._line
        self._line = ""
        return typed

    async def read(self) -> str | None:
        while (typed := self._take()) == "":
            await asyncio.sleep(POLL_SECONDS)
        return typed

    def _take(self) -> str | None:
        try:
            keys = self._decoder.decode(self._typed_keys())
        except OSError:  # the console has gone
            return None
        lines = ""
        for key in keys:
            if key in _ENDS and not (lines or self._line):
                return None
            if key in "\r\n":
                lines, self._line = f"{lines}{self._line}\n", ""
                self._echo("\n")
            elif key in _BACKSPACE + _ERASE_LINE:
                self._keep(self._line[:-1] if key == _BACKSPACE else "")
            elif key >= " " or key == "\t":
                self._line += key
                self._echo(key)
        return lines

    def _keep(self, start: str) -> None:
        cells = sum(1 + (east_asian_width(key) in "WF") for key in self._line[len(start) :])
        self._echo("\b \b" * cells)
        self._line = start
