"""Markdown as rows. Slow to import, so it is loaded with the first reply."""

from collections.abc import Iterator
from dataclasses import replace

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from textual.content import Content

from omni.surfaces.tui.rows import INDENT, NOTHING, Row, styled
from omni.surfaces.tui.tables import Table

PART_LINES = 12
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_INLINE_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline $primary"}


class MarkdownRows:
    """Renders a text that grows. Only its last blocks can still change, so the others are rendered once."""

    def __init__(self) -> None:
        self._settled: list[Row] = []
        self._settled_lines = 0
        self._parts: dict[str, list[Row]] = {}

    def render(self, text: str, *, is_whole: bool = True) -> list[Row]:
        rest = text.split("\n", self._settled_lines)[-1]
        blocks = Node(_PARSER.parse(rest)).children
        # Two stay open, since a half-written "2" is a paragraph that may yet join the list before it.
        if len(blocks) > 2 and (span := blocks[-2].map):
            self._settled += _indented([*_spaced(blocks[:-2]), Row()], INDENT, INDENT)
            self._settled_lines += span[0]
            blocks = blocks[-2:]
        if is_whole or not blocks or blocks[-1].type != "fence":
            return self._settled + _indented(_spaced(blocks), INDENT, INDENT)
        # Code that is still arriving is coloured in parts, so that each frame costs only the last of them.
        lines, language = blocks[-1].content.removesuffix("\n").split("\n"), _language(blocks[-1])
        parts = ("\n".join(lines[start : start + PART_LINES]) for start in range(0, len(lines), PART_LINES))
        before = [*_indented(_spaced(blocks[:-1]), INDENT, INDENT), Row()] * (len(blocks) > 1)
        return [*self._settled, *before, *(row for part in parts for row in self._part(part, language))]

    def _part(self, code: str, language: str) -> list[Row]:
        rows = self._parts.get(code) or _indented(_code(code, language), INDENT, INDENT)
        if code.count("\n") == PART_LINES - 1:
            self._parts[code] = rows
        return rows


def _language(node: Node) -> str:
    return node.info.strip().partition(" ")[0]


def _spaced(blocks: list[Node]) -> list[Row]:
    return [row for block in blocks for row in (Row(), *_block(block))][1:]


def _block(node: Node) -> list[Row]:
    match node.type:
        case "heading":
            return _paragraph(_inline(node).stylize_before("bold $primary"))
        case "fence" | "code_block":
            return _code(node.content.removesuffix("\n"), _language(node))
        case "bullet_list" | "ordered_list":
            return list(_list(node))
        case "blockquote":
            bar = styled("│ ", "$muted")
            return _indented(_spaced(node.children), bar, bar)
        case "table":
            rows = (row for part in node.children for row in part.children)
            return [Table(cells=[[_inline(cell).expand_tabs(1) for cell in row.children] for row in rows])]
        case "hr":
            return [Row(styled("─" * 24, "$rule"))]
    return _paragraph(_inline(node))


def _paragraph(text: Content) -> list[Row]:
    return [Row(line) for line in text.split("\n", allow_blank=True)]


def _inline(node: Node) -> Content:
    match node.type:
        case "text":
            return styled(node.content)  # an entity such as &#27; has become a control code by now
        case "code_inline":
            return styled(node.content, "$secondary")
        case "softbreak" | "hardbreak":
            return Content("\n")
    text = NOTHING.join(_inline(child) for child in node.children)
    if style := _INLINE_STYLES.get(node.type):
        text = text.stylize_before(style)
    if node.type in ("link", "image"):  # never clickable: the address is shown instead
        address = str(node.attrs.get("href") or node.attrs.get("src") or "")
        if address not in ("", text.plain):
            text += styled(f" ({address})", "$muted")
    return text


def _code(code: str, language: str) -> list[Row]:
    from omni.surfaces.tui.syntax import highlighted

    return [Row(line.pad_left(1), fill="on $surface") for line in highlighted(code, language)]


def _list(node: Node) -> Iterator[Row]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        marker = f"{number}. " if node.type == "ordered_list" else "• "
        rows = [row for child in item.children for row in _block(child)] or [Row()]
        yield from _indented(rows, styled(marker, "$muted"), Content(" " * len(marker)))


def _indented(rows: list[Row], lead: Content, hang: Content) -> list[Row]:
    return [
        replace(row, lead=(hang if number else lead) + row.lead, hang=hang + row.hang)
        for number, row in enumerate(rows)
    ]
