"""Colours for code. Slow to import, so it is loaded with the first code block."""

from pygments.token import Token
from textual.content import Content
from textual.highlight import HighlightTheme, highlight

from omni.core.text import printable
from omni.surfaces.tui.rows import TAB_SIZE


class _Colours(HighlightTheme):
    STYLES = {  # noqa: RUF012
        Token: "$foreground",
        Token.Comment: "italic $muted",
        Token.Generic.Deleted: "$error",
        Token.Generic.Inserted: "$success",
        Token.Keyword: "$accent",
        Token.Name.Builtin: "$secondary",
        Token.Name.Class: "$warning",
        Token.Name.Function: "$primary",
        Token.Name.Tag: "$primary",
        Token.Number: "$warning",
        Token.Operator.Word: "$accent",
        Token.String: "$success",
    }


def highlighted(code: str, language: str) -> list[Content]:
    """An unnamed language stays plain, since guessing loads every lexer."""
    code = printable(code).expandtabs(TAB_SIZE)
    return highlight(code, language=language or "text", theme=_Colours).split("\n", allow_blank=True)
