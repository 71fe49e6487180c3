"""The menu above the prompt."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from textual.content import Content
from textual.widgets import Static

from omni.session.session import Session
from omni.surfaces.tui.rows import styled

SHOWN = 6


@dataclass(frozen=True)
class Completion:
    text: str  # what the prompt becomes
    label: str
    help: str


def slash_completions(session: Session, text: str) -> list[Completion]:
    if not re.fullmatch(r"/[\w-]*", text):
        return []
    typed = text[1:].lower()
    found = [one for one in session.commands if one.name.startswith(typed)]
    found.sort(key=lambda one: one.name != typed)  # /mode must not become /model
    return [Completion(f"/{one.name} ", f"/{one.name} {one.arguments}", one.summary) for one in found]


class Completions(Static):
    DEFAULT_CSS = "Completions { display: none; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, source: Callable[[str], list[Completion]]) -> None:
        super().__init__(markup=False)
        self._source, self._typed = source, ""
        self._found: list[Completion] = []
        self._index = 0

    @property
    def chosen(self) -> Completion | None:
        return self._found[self._index] if self._found else None

    def offer(self, typed: str) -> None:
        if typed != self._typed:
            self._typed, self._found, self._index = typed, self._source(typed), 0
            self._show()

    def dismiss(self) -> None:
        self._found = []
        self._show()

    def move(self, step: int) -> None:
        self._index = (self._index + step) % len(self._found)
        self._show()

    def _show(self) -> None:
        self.display = bool(self._found)
        first = max(self._index - SHOWN + 1, 0)
        width = max((len(one.label) for one in self._found), default=0) + 2
        lines = []
        for one in self._found[first : first + SHOWN]:
            mark, style = ("▸", "bold $primary") if one is self.chosen else (" ", "")
            lines.append(styled(f"{mark} {one.label:<{width}}", style) + styled(one.help, "$muted"))
        self.update(Content("\n").join(lines))
