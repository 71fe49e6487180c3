"""What the user has typed before, for the arrow keys and for search."""

from contextlib import suppress
from functools import cached_property

import msgspec

from omni.core.files import append_line, write_atomically
from omni.core.system import locked
from omni.core.text import encodable
from omni.safety.redaction import Redactor
from omni.session.setup import Setup

MAX_LINE_CHARACTERS = 20_000
MAX_FILE_BYTES = 2_000_000  # past this, the older half goes


class _Line(msgspec.Struct):
    project: str
    text: str


class TypedLines:
    """One project's, kept in `history.jsonl`. It is a convenience, so a disk that refuses it is no fault."""

    def __init__(self, setup: Setup, redactor: Redactor) -> None:
        self._path, self._project = setup.paths.home / "history.jsonl", encodable(str(setup.paths.project))
        self._redactor, self._is_kept = redactor, setup.settings.storage.traces_enabled

    @cached_property
    def lines(self) -> list[str]:
        """Oldest first, each only where it was last typed."""
        texts: list[str] = []
        with suppress(OSError):
            for data in reversed(self._path.read_bytes().split(b"\n")):
                with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                    line = msgspec.json.decode(data, type=_Line)
                    texts += [line.text] * (line.project == self._project)
        return [*dict.fromkeys(texts)][::-1]

    def add(self, text: str) -> None:
        if not text.strip():
            return
        self.lines[:] = [*(line for line in self.lines if line != text), text]
        if self._is_kept and len(text) <= MAX_LINE_CHARACTERS:
            with suppress(OSError), locked(self._path.parent):
                self._append(msgspec.json.encode(_Line(self._project, self._redactor.text(encodable(text)))))

    def _append(self, data: bytes) -> None:
        if append_line(self._path, data) > MAX_FILE_BYTES:
            write_atomically(self._path, self._path.read_bytes()[-MAX_FILE_BYTES // 2 :].partition(b"\n")[2])
