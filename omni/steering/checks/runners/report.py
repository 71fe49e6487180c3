"""What every parser needs: a run's lines, the project's own frames, and short messages."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from omni.core.checks import Failure, Frame
from omni.core.system import joined

Place = tuple[str, str]
"""A path and a line number, as a runner printed them."""

_MAX_LINE = 1000  # also bounds the backtracking of every pattern that reads a line
_MESSAGE_CHARS = 300
_MESSAGE_LINES = 6
_VALUE_CHARS = 110
_THIRD_PARTY = frozenset({"site-packages", "dist-packages", ".venv", "node_modules", ".cargo", ".rustup"})
_POINTER = re.compile(r"[\s^~]*")


class Report:
    """The output of one run in one project."""

    def __init__(self, output: str, root: Path) -> None:
        self.lines = [line[:_MAX_LINE].rstrip() for line in output.split("\n")]
        spellings = {path.replace(os.sep, "/") for path in (os.path.abspath(root), os.path.realpath(root))}
        self._roots = sorted((spelling.rstrip("/") + "/" for spelling in spellings), key=len, reverse=True)
        self._paths: dict[str, str | None] = {}

    def failure(self, name: str, message: Iterable[str], places: Iterable[Place] = ()) -> Failure:
        """`places` go from the outermost call to the innermost."""
        frames = [Frame(path, int(line)) for printed, line in places if (path := self.own_file(printed))]
        # Keeping the last of each repeat leaves the fault at the end, however the recursion went.
        distinct = list(dict.fromkeys(reversed(frames)))[::-1]
        return Failure(self._relative(name).strip(), _brief(map(self._relative, message)), tuple(distinct))

    def own_file(self, printed: str) -> str | None:
        if printed not in self._paths:
            self._paths[printed] = self._find(printed)
        return self._paths[printed]

    def _find(self, printed: str) -> str | None:
        if printed.startswith("file://"):
            from urllib.parse import unquote

            printed = unquote(printed.removeprefix("file://").partition("?")[0])
        path = os.path.normpath(joined(self._roots[0], printed)).replace(os.sep, "/")
        inside = next((path.removeprefix(root) for root in self._roots if path.startswith(root)), None)
        if inside and _THIRD_PARTY.isdisjoint(inside.split("/")) and os.path.isfile(path):
            return inside
        return None

    def _relative(self, text: str) -> str:
        for root in self._roots:
            if root != "/":
                text = text.replace(f"file://{root}", "").replace(root, "").replace(root.replace("/", os.sep), "")
        return text


def _brief(lines: Iterable[str]) -> str:
    kept = [line.strip() for line in lines if not _POINTER.fullmatch(line)][:_MESSAGE_LINES]
    if len(kept) > 1:
        kept = [_shortened(line, _MESSAGE_CHARS * 2 // 3) for line in kept]
    while len(kept) > 3 and len("\n".join(kept)) > _MESSAGE_CHARS:
        kept.pop()
    return _shortened("\n".join(kept), _MESSAGE_CHARS) or "Failed"


def _shortened(text: str, width: int) -> str:
    """Cuts the middle, since the two sides of a comparison are at the ends."""
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-(width // 2 - 1) :]}"


def sections(lines: Iterable[str], heading: re.Pattern[str]) -> Iterator[tuple[re.Match[str], list[str]]]:
    """Each heading, with the lines up to the next."""
    current, body = None, list[str]()
    for line in lines:
        if found := heading.match(line):
            if current:
                yield current, body
            current, body = found, []
        elif current:
            body.append(line)
    if current:
        yield current, body


def until(lines: Sequence[str], end: re.Pattern[str]) -> Sequence[str]:
    return lines[: next((index for index, line in enumerate(lines) if end.match(line)), len(lines))]


def places_in(lines: Iterable[str], pattern: re.Pattern[str]) -> list[Place]:
    return [(found["path"], found["line"]) for line in lines if (found := pattern.match(line))]


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def comparison(got: str, expected: str) -> list[str]:
    """Both values, each on a line. Long ones are shown around their first difference."""
    start = 0
    if max(len(got), len(expected)) > _VALUE_CHARS:
        differences = (index for index, pair in enumerate(zip(got, expected, strict=False)) if pair[0] != pair[1])
        start = max(next(differences, min(len(got), len(expected))) - _VALUE_CHARS // 3, 0)
    end = start + _VALUE_CHARS
    return [
        f"{label}: {'…' if start else ''}{value[start:end]}{'…' if value[end:] else ''}"
        for label, value in (("got", got), ("expected", expected))
    ]


def comparison_from_diff(diff: Iterable[str], got_sign: str = "+") -> list[str]:
    """Rebuilds both values from a line diff."""
    got, expected = [], []
    for line in diff:
        if _POINTER.fullmatch(line):
            continue
        sign, text = (line[0], line[1:]) if line[0] in "+-" else ("", line)
        if sign in ("", got_sign):
            got.append(text.strip())
        if sign != got_sign:
            expected.append(text.strip())
    return comparison(" ".join(got), " ".join(expected))
