"""The parts of a protocol's body that belong to a step, an invariant or a corruption mode."""

import re
from collections.abc import Iterator

from msgspec import Struct

_ANCHOR = re.compile(r"##[ \t]+(step|invariant|corruption)[ \t]*:[ \t]*(\S+)\s*", re.IGNORECASE)
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})(.*)")


class Section(Struct):
    kind: str  # Step, Invariant or Corruption
    id: str
    line: int
    lines: list[str] = []


def marked_lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether a code block is open after it."""
    fence = ""
    for line in text.split("\n"):
        if marks := _FENCE.fullmatch(line):
            if not fence and "`" not in marks[2]:
                fence = marks[1]
            elif marks[1].startswith(fence) and not marks[2].strip():
                fence = ""
        yield line, bool(fence)


def sections_of(body: str, first_line: int) -> list[Section]:
    """A heading inside a code block is text."""
    found: list[Section] = []
    current = None
    for number, (line, is_code) in enumerate(marked_lines(body), first_line):
        if not is_code and line.startswith(("## ", "##\t")):
            anchor = _ANCHOR.fullmatch(line)
            current = Section(anchor[1].capitalize(), anchor[2], number) if anchor else None
            found += [current] if current else []
        elif current:
            current.lines.append(line)
    return found
