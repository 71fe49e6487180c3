"""Markdown as HTML in which the text can do nothing: no tag of its own, no image, and only plain links."""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from omni.core.text import printable

MAX_MARKDOWN = 200_000  # characters; more is shown as plain text
MAX_COLOURED = 30_000
MAX_COLOURED_LINE = 1000  # some lexers are slow on a long line
MAX_ADDRESSES = (
    200_000  # characters in all; each use of a reference repeats its address, so they could come to gigabytes
)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(re.match(r"(?i)https?://|mailto:", url))


def as_html(text: str) -> str:
    text = printable(text)
    return f"<pre>{escape(text)}</pre>" if len(text) > MAX_MARKDOWN else str(_MARKDOWN.render(text))


@lru_cache(64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def _coloured(code: str, language: str, _: str) -> str:
    is_small = len(code) <= MAX_COLOURED and max(map(len, code.split("\n"))) <= MAX_COLOURED_LINE
    lexer = _lexer(language[:40]) if is_small and language else None
    return highlight(code, lexer, HtmlFormatter(nowrap=True)) if lexer else ""


def _link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    address = str(tokens[index].attrGet("href"))
    env["addresses"] = env.get("addresses", 0) + len(address)
    if not address or env["addresses"] > MAX_ADDRESSES:  # an empty one is never validated, and leads to this page
        return "<a>"
    address = escape(address)
    return f'<a href="{address}" title="{address}" target="_blank" rel="noopener noreferrer">'


def _cell(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """The content security policy allows no `style`."""
    side = str(tokens[index].attrGet("style") or "").partition(":")[2]
    return f'<{tokens[index].tag} class="{side}">' if side else f"<{tokens[index].tag}>"


_MARKDOWN = _Markdown("js-default", {"html": False, "highlight": _coloured}).disable("image")
_MARKDOWN.add_render_rule("link_open", _link)
_MARKDOWN.add_render_rule("th_open", _cell)
_MARKDOWN.add_render_rule("td_open", _cell)
