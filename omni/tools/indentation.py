"""Work out how a model's indentation differs from the file's, and undo that in its new text."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

BLANKS = " \t"
_TAB_WIDTHS = (4, 2, 8, 3)
_LINES_SAMPLED = 2000

_Pairs = list[tuple[str, str]]  # a line's indentation as the model wrote it, and as the file has it


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(BLANKS))]


@dataclass(frozen=True)
class Reindent:
    """One uniform change: a prefix added or removed or, given `tab_width`, a change of style and a shift."""

    add: str = ""
    remove: str = ""
    tab_width: int = 0
    columns: int = 0
    use_tabs: bool = False
    skips_first: bool = False  # the first line starts after the file's indentation

    @property
    def shifts(self) -> bool:
        return bool(self.add or self.remove or self.columns)

    @property
    def changes(self) -> bool:
        return self.shifts or bool(self.tab_width) or self.skips_first

    def convert(self, indent: str) -> str:
        if not self.tab_width:
            return self.add + ("" if self.remove.startswith(indent) else indent.removeprefix(self.remove))
        width = max(0, len(indent.expandtabs(self.tab_width)) + self.columns)
        tabs, spaces = divmod(width, self.tab_width) if self.use_tabs else (0, width)
        return "\t" * tabs + " " * spaces

    def apply(self, lines: list[str]) -> str:
        kept = int(self.skips_first) if self.shifts or self.tab_width else len(lines)
        moved = (self.convert(indent_of(line)) + body if (body := line.lstrip(BLANKS)) else "" for line in lines[kept:])
        return "\n".join([*lines[:kept], *moved])


class Reindenter:
    """Fits one edit's indentation to each place in the file where its text was found."""

    def __init__(self, file_lines: list[str], old_indents: list[str], new_lines: list[str]) -> None:
        self._file_lines = file_lines
        self._old = old_indents
        self._written = old_indents + _indents(new_lines)
        self._fitted: dict[tuple[tuple[str, ...], bool], Reindent | None] = {}

    def fit(self, found: tuple[str, ...], starts_inside: bool) -> Reindent | None:
        """Return the change that turns the old text's indents into `found`, if one does so for every line."""
        key = (found, starts_inside)
        if key not in self._fitted:
            self._fitted[key] = self._fit(list(zip(self._old, found, strict=True)), starts_inside)
        return self._fitted[key]

    @cached_property
    def _file_indents(self) -> list[str]:
        return _indents(self._file_lines[:_LINES_SAMPLED])

    def _fit(self, pairs: _Pairs, starts_inside: bool) -> Reindent | None:
        if not starts_inside and (whole := self._fit_all(pairs)):
            return whole
        if starts_inside or not self._old[0]:
            rest = self._fit_all(pairs[1:])
            if rest and not rest.shifts:
                return replace(rest, skips_first=True)
        return None

    def _fit_all(self, pairs: _Pairs) -> Reindent | None:
        if all(written == found for written, found in pairs):
            return Reindent()
        model_tabs = _has_tabs(self._written)
        found = [indent for _, indent in pairs if indent] or [indent for indent in self._file_indents if indent]
        file_tabs = _has_tabs(found) if found else model_tabs
        if model_tabs == file_tabs:
            return _fit_prefix(pairs) or (self._fit_columns(pairs, use_tabs=True) if file_tabs else None)
        return self._fit_columns(pairs, file_tabs) or _fit_prefix(pairs)

    def _fit_columns(self, pairs: _Pairs, use_tabs: bool) -> Reindent | None:
        fits = []
        for width in _TAB_WIDTHS:
            shifts = {len(found.expandtabs(width)) - len(written.expandtabs(width)) for written, found in pairs}
            if len(shifts) == 1:
                fits.append(Reindent(tab_width=width, columns=shifts.pop(), use_tabs=use_tabs))
        # Lines of one depth fit every width, so the side that indents with spaces breaks the tie.
        step = _usual_step(self._written if use_tabs else self._file_indents)
        return min(
            fits,
            key=lambda fit: (fit.columns % fit.tab_width != 0, fit.columns < 0, fit.tab_width != step, fit.shifts),
            default=None,
        )


def _fit_prefix(pairs: _Pairs) -> Reindent | None:
    written, found = pairs[0]
    extra = len(found) - len(written)
    add, remove = (found[:extra], "") if extra > 0 else ("", written[:-extra])
    return Reindent(add, remove) if all(add + written == remove + found for written, found in pairs) else None


def _indents(lines: list[str]) -> list[str]:
    return [indent_of(line) for line in lines if line.strip(BLANKS)]


def _has_tabs(indents: Iterable[str]) -> bool:
    return any("\t" in indent for indent in indents)


def _usual_step(indents: list[str]) -> int:
    widths = [len(indent) for indent in indents if "\t" not in indent]
    steps = Counter(after - before for before, after in pairwise(widths) if after - before > 1)
    return steps.most_common(1)[0][0] if steps else 0
