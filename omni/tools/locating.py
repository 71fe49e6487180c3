"""Find where an edit's old text is in a file: exactly, across line ends, or loosely."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from omni.core.errors import ToolError
from omni.tools.indentation import BLANKS, Reindent, Reindenter, indent_of

_CURLY_QUOTES = dict.fromkeys("‘’‚‛", "'") | dict.fromkeys("“”„‟", '"')
_FIRST_UNSPACED_SCRIPT = "\u2e80"  # from here on (Chinese, Japanese), a word may end at any character
_SPARE_SEARCH_WORK = 1_000_000
MAX_MATCHES = 100_000
_NORMALIZED_AT_ONCE = 2048  # Python takes quadratic time over a run of accents


class Match(NamedTuple):
    """A span of the file, and the new text as fitted to that place."""

    start: int
    end: int
    new: str
    reindented: bool = False


def split_lines(text: str) -> list[str]:
    """Split at LF and CRLF only; `str.splitlines` also splits at form feeds and the like."""
    return text.replace("\r\n", "\n").split("\n")


class Document:
    """A file's text, with views that are built only when an exact match fails."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._folded_widths: dict[int, list[int]] = {}

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def starts(self) -> list[int]:
        return _line_starts(self.text.split("\n"))

    @cached_property
    def indents(self) -> list[str]:
        return [indent_of(line) for line in self.lines]

    @cached_property
    def folded(self) -> list[str]:
        """The lines without their outer blanks, and with one form for quotes and accents."""
        return _fold(self.text)

    def offset(self, row: int, folded_column: int) -> int:
        """Map a position in a folded line back to the text."""
        line, indent = self.lines[row], len(self.indents[row])
        if line.isascii():
            return self.starts[row] + indent + folded_column
        if row not in self._folded_widths:
            widths = (len(unicodedata.normalize("NFD", char)) for char in line[indent:])
            self._folded_widths[row] = list(accumulate(widths, initial=0))
        return self.starts[row] + indent + bisect_left(self._folded_widths[row], folded_column)


def find_exact(text: str, old: str, new: str, every: bool) -> list[Match]:
    def match_at(start: int) -> Match:
        end = start + len(old)
        # A CRLF is one line end: never take half of it.
        if old.startswith("\n") and text.endswith("\r", 0, start):
            start -= 1
        if old.endswith("\r") and text.startswith("\n", end):
            return Match(start, end - 1, new.removesuffix("\r"))
        return Match(start, end, new)

    return _scan(text, old, match_at, every)


def find_ignoring_line_ends(document: Document, old: str, new: str, every: bool) -> list[Match]:
    if "\n" not in old or ("\r" not in old and "\r" not in document.text):
        return []
    needle = old.replace("\r\n", "\n")
    starts = _line_starts(document.lines)

    def offset(position: int) -> int:
        row, column = _locate(starts, position)
        return document.starts[row] + column

    return _scan("\n".join(document.lines), needle, lambda at: Match(offset(at), offset(at + len(needle)), new), every)


def find_loosely(document: Document, old: str, new: str, every: bool, *, whole_lines: bool = False) -> list[Match]:
    """Forgive trailing blanks, curly quotes, Unicode forms and a uniform change of indentation."""
    if not old.strip():
        return []
    return _LooseSearch(document, old, new, whole_lines).run(every)


class _LooseSearch:
    """Finds the folded old text in the folded file, then checks each hit's edges and indentation."""

    def __init__(self, document: Document, old: str, new: str, whole_lines: bool) -> None:
        self.document = document
        self.whole_lines = whole_lines
        self.old, self.new = split_lines(old), split_lines(new)
        if len(self.old) > 1 and len(self.new) > 1 and self.old[-1] == self.new[-1] == indent_of(self.old[-1]):
            self.old[-1] = self.new[-1] = ""  # both end in the next line's indentation, which can stay as it is
        self.folded = _fold("\n".join(self.old))
        self.needle = "\n".join(self.folded)
        self.filled = [index for index, line in enumerate(self.folded) if line]
        self.has_curly_quotes = _straighten(old) != old
        self.reindenter = Reindenter(document.lines, [indent_of(self.old[index]) for index in self.filled], self.new)

    @cached_property
    def starts(self) -> list[int]:
        return _line_starts(self.document.folded)

    def run(self, every: bool) -> list[Match]:
        haystack = "\n".join(self.document.folded)
        if not self.old[-1] and self.document.lines[-1]:
            haystack += "\n"  # models end the last line even when the file does not
        return _scan(haystack, self.needle, self._match_at, every)

    def _match_at(self, position: int) -> Match | None:
        document = self.document
        row, column = _locate(self.starts, position)
        last_row, last_column = _locate(self.starts, position + len(self.needle))
        starts_inside = bool(column and self.folded[0])
        ends_inside = bool(self.folded[-1]) and last_column < len(document.folded[last_row])
        if starts_inside and (self.whole_lines or _splits_word(document.folded[row], column)):
            return None
        if ends_inside and (self.whole_lines or _splits_word(document.folded[last_row], last_column)):
            return None
        reindent = self.reindenter.fit(tuple(document.indents[row + index] for index in self.filled), starts_inside)
        # Moved and cut short as well is more likely other code than a slip.
        if reindent is None or (reindent.shifts and (starts_inside or ends_inside)):
            return None
        start = self._start(row, column, reindent)
        end = self._end(last_row, last_column, reindent)
        if start is None or end is None:
            return None
        new = reindent.apply(self.new)
        if last_row == len(document.lines):
            new = new.removesuffix("\n")
        if self.has_curly_quotes and _straighten(found := document.text[start:end]) == found:
            new = _straighten(new)  # the file has none here, and they would break code
        return Match(start, end, new, reindent.changes)

    def _start(self, row: int, column: int, reindent: Reindent) -> int | None:
        document = self.document
        if not self.old[0]:
            return document.starts[row] + len(document.lines[row])
        if not column and not reindent.skips_first:
            return document.starts[row]
        start = document.offset(row, column)
        if not self.folded[0]:
            return start
        blanks = indent_of(self.old[0])
        return start - len(blanks) if document.text.endswith(blanks, 0, start) else None

    def _end(self, row: int, column: int, reindent: Reindent) -> int | None:
        document, last = self.document, self.old[-1]
        if row == len(document.lines):
            return len(document.text)
        if not last:
            return document.starts[row]
        blanks = last[len(last.rstrip(BLANKS)) :]
        if blanks and column == len(document.folded[row]):
            return document.starts[row] + len(document.lines[row])
        if self.folded[-1]:
            end = document.offset(row, column)
        else:
            end, blanks = document.starts[row], reindent.convert(blanks)
        return end + len(blanks) if document.text.startswith(blanks, end) else None


def _scan(haystack: str, needle: str, match_at: Callable[[int], Match | None], every: bool) -> list[Match]:
    """Collect the hits that `match_at` accepts, from left to right."""
    matches: list[Match] = []
    # Rejected hits may overlap, which in a file of identical lines would take quadratic time.
    work_left = 4 * len(haystack) + _SPARE_SEARCH_WORK
    position = haystack.find(needle)
    while position >= 0:
        match = match_at(position)
        step = 1
        if match is None:
            work_left -= len(needle)
            if work_left < 0:
                raise ToolError("old_text nearly matches too many places. Copy it exactly, with a line that is unique.")
        elif not (every and matches and match.start < matches[-1].end):
            matches.append(match)
            if len(matches) > MAX_MATCHES:
                raise ToolError(f"old_text matches over {MAX_MATCHES:,} places. Add surrounding lines, or use sed.")
            # A second match makes an edit ambiguous even if it overlaps the first.
            step = len(needle) if every or len(matches) > 1 else 1
        position = haystack.find(needle, position + step)
    return matches


def _line_starts(lines: list[str]) -> list[int]:
    return list(accumulate((len(line) + 1 for line in lines), initial=0))


def _locate(starts: list[int], position: int) -> tuple[int, int]:
    row = bisect_right(starts, position) - 1
    return row, position - starts[row]


def _fold(text: str) -> list[str]:
    # NFD, not NFC: each character then has a width of its own, so positions can be mapped back.
    pieces = (text[at : at + _NORMALIZED_AT_ONCE] for at in range(0, len(text), _NORMALIZED_AT_ONCE))
    decomposed = "".join(unicodedata.normalize("NFD", piece) for piece in pieces)
    return [line.strip(BLANKS) for line in split_lines(_straighten(decomposed))]


def _straighten(text: str) -> str:
    for curly, straight in _CURLY_QUOTES.items():
        text = text.replace(curly, straight)
    return text


def _splits_word(line: str, column: int) -> bool:
    return _is_mark(line[column]) or all(
        (char.isalnum() or char == "_" or _is_mark(char)) and char < _FIRST_UNSPACED_SCRIPT
        for char in line[column - 1 : column + 1]
    )


def _is_mark(char: str) -> bool:
    return unicodedata.category(char).startswith("M")
