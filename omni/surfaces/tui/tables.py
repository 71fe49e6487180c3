"""A Markdown table, fitted to the width."""

from dataclasses import dataclass, field
from itertools import zip_longest

from textual.content import Content

from omni.surfaces.tui.rows import INDENT, NOTHING, Row, styled

GAP = Content("  ")
LONGEST_WORD = 24  # a longer one may be broken to keep the columns


@dataclass
class Table(Row):
    """Cells wrap inside their columns. Where that would break words, each row becomes a list of its own."""

    cells: list[list[Content]] = field(default_factory=list)  # the first row is the heading

    def _parts(self, room: int) -> list[Content]:
        if not (widths := self._widths(room)):
            return self._stacked(room)
        head, *body = (_side_by_side(row, widths) for row in self.cells)
        rule = styled(GAP.plain.join("─" * width for width in widths), "$rule")
        between = [NOTHING] * any(len(lines) > 1 for lines in body)
        rows = [line for lines in body for line in (*between, *lines)][len(between) :]
        return [*(line.stylize("bold") for line in head), rule, *rows]

    def _widths(self, room: int) -> list[int]:
        """Each column gets its longest word, and then the narrowest grows first. Empty if they cannot fit."""
        columns = list(zip(*self.cells, strict=True))
        wanted = [max(cell.cell_length for cell in column) for column in columns]
        widths = [min(max(map(_longest_word, column)), LONGEST_WORD) for column in columns]
        if (spare := room - sum(widths) - GAP.cell_length * (len(widths) - 1)) < 0:
            return []
        for _ in range(spare):
            if short := [number for number, width in enumerate(widths) if width < wanted[number]]:
                widths[min(short, key=widths.__getitem__)] += 1
        return widths

    def _stacked(self, room: int) -> list[Content]:
        head, *body = self.cells
        lines = []
        for row in body or [[NOTHING] * len(head)]:
            lines.append(NOTHING)
            for name, cell in zip(head, row, strict=True):
                label = name.stylize("bold") + ": " if name.plain else NOTHING
                lines += Row(label + cell, hang=INDENT).lines(room - INDENT.cell_length)
        return lines[1:]


def _longest_word(cell: Content) -> int:
    return max((Content(word).cell_length for word in cell.plain.split()), default=1)


def _side_by_side(row: list[Content], widths: list[int]) -> list[Content]:
    wrapped = (
        cell.wrap(width) if cell.cell_length > width else [cell] for cell, width in zip(row, widths, strict=True)
    )
    return [
        GAP.join(part.rstrip().truncate(width, pad=True) for part, width in zip(parts, widths, strict=True)).rstrip()
        for parts in zip_longest(*wrapped, fillvalue=NOTHING)
    ]
