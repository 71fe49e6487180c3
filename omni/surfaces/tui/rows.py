"""Styled text that is wrapped only once the width is known."""

from dataclasses import dataclass, field

from textual.content import Content

from omni.core.text import count, printable

NOTHING = Content("")
INDENT = Content("  ")
DETAIL = Content.styled("  │ ", "$rule")
TAB_SIZE = 4


@dataclass
class Row:
    """One paragraph. `lead` goes before its first line, and `hang`, as wide, before the others."""

    body: Content = NOTHING
    lead: Content = NOTHING
    hang: Content = NOTHING
    fill: str = ""  # a style for the whole width, such as a background
    wraps: bool = True  # otherwise it is cut short
    _wrapped: tuple[int, list[Content]] | None = field(default=None, init=False, repr=False)

    def lines(self, width: int) -> list[Content]:
        if not self._wrapped or self._wrapped[0] != width:
            self._wrapped = width, self._wrap(max(width - self.lead.cell_length, 4))
        return self._wrapped[1]

    def _parts(self, room: int) -> list[Content]:
        body = self.body.expand_tabs(TAB_SIZE)
        if body.cell_length <= room:
            return [body]
        return body.wrap(room) if self.wraps else [body.truncate(room, ellipsis=True)]

    def _wrap(self, room: int) -> list[Content]:
        parts = self._parts(room)
        if self.fill:
            parts = [part.pad_right(max(room - part.cell_length, 0)).stylize_before(self.fill) for part in parts]
        return [(self.hang if number else self.lead) + part for number, part in enumerate(parts)]


def styled(text: str, style: str = "") -> Content:
    """The way in for outside text: never markup, and with no control codes."""
    return Content.styled(printable(text), style) if style else Content(printable(text))


def text_rows(text: str, style: str = "", margin: Content = INDENT) -> list[Row]:
    return [Row(styled(line, style), margin, margin) for line in text.split("\n")]


def left_out(lines: int, margin: Content) -> Row:
    return Row(styled(f"… {count(lines, 'more line')}", "$muted"), margin, margin)
