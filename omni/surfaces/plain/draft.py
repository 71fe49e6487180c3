"""Typed text, gathered until it makes a whole message."""

import re

_PASTE = r"\x1b\[200~(?P<pasted>.*?)(?:\x1b\[201~|\Z)"
_PASTE_OR_CONTINUATION = re.compile(_PASTE + r"|\\\n", re.DOTALL)
_BOUNDARY = re.compile(_PASTE_OR_CONTINUATION.pattern + r"|(?P<enter>\n)", re.DOTALL)
_SEVERAL_LINES = re.compile(r"(?<!\\)\n[^\n]")


class Draft:
    """A line break ends a message, unless it was pasted or follows a backslash."""

    def __init__(self) -> None:
        self._typed = ""

    @property
    def text(self) -> str:
        return _as_meant(self._typed)

    @property
    def is_mid_paste(self) -> bool:
        return self._typed.rfind("\x1b[200~") > self._typed.rfind("\x1b[201~")

    def is_marked(self, typed: str) -> bool:
        """Whether the terminal says itself which part of this was pasted."""
        return self.is_mid_paste or "\x1b[200~" in typed

    def add(self, typed: str) -> None:
        """Several lines that come at once were pasted, even with no marks."""
        is_paste = not self.is_marked(typed) and _SEVERAL_LINES.search(typed)
        self._typed += f"\x1b[200~{typed}\x1b[201~" if is_paste else typed

    def clear(self) -> None:
        self._typed = ""

    def take_message(self) -> str | None:
        if not (end := next((found for found in _BOUNDARY.finditer(self._typed) if found["enter"]), None)):
            return None
        message, self._typed = self._typed[: end.start()], self._typed[end.end() :]
        return _as_meant(message)


def _as_meant(typed: str) -> str:
    return _PASTE_OR_CONTINUATION.sub(lambda found: "\n" if found["pasted"] is None else found["pasted"], typed)
