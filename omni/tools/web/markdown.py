"""HTML to Markdown. As a program, it reads a line with the URL, a line with the charset, and then the page."""

import gc
import re
import sys
from collections import Counter
from urllib.parse import urljoin

from bs4 import Tag
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from omni.tools.web.content import decode
from omni.tools.web.tree import parse

MAX_LINK_LENGTH = 2000
MAX_LINK_CHARACTERS = 10_000_000  # in all: a long base would otherwise multiply the size of the page
_LINK_ESCAPES = str.maketrans({" ": "%20", "(": "%28", ")": "%29", "<": "%3C", ">": "%3E"})


def to_markdown(html: str, url: str) -> str:
    root, title, base = parse(html)
    content = _main_content(root)
    _undo_layout_tables(content)
    text = _Converter(_absolute(url, base) or url).convert_soup(content).strip()
    return f"# {title}\n\n{text}" if text and title and not content.find("h1") else text


def _main_content(root: Tag) -> Tag:
    main = root.find("main")
    if main and main.get_text().strip():
        return main
    # An article with little of the page's text is one card or comment among others.
    article = root.find("article")
    alone = article and len(root.find_all("article")) == len(article.find_all("article")) + 1
    return article if article and alone and _size(article) * 4 > _size(root) else root


def _size(tag: Tag) -> int:
    return len(tag.get_text(strip=True))


def _undo_layout_tables(content: Tag) -> None:
    """A Markdown cell is one line, which would ruin a code block or a table inside it."""
    for inner in content.find_all(["pre", "table"]):
        if table := inner.find_parent("table"):
            rows = table.find_all("tr", recursive=False)
            for tag in [table, *rows, *(cell for row in rows for cell in _cells(row))]:
                tag.name = "div"


def _cells(row: Tag) -> list[Tag]:
    return [child for child in row.children if isinstance(child, Tag) and child.name in ("td", "th")]


def _number(tag: Tag, attribute: str, digits: int) -> int:
    value = str(tag.get(attribute, ""))
    return int(value) if value.isdecimal() and len(value) <= digits else 1


def _span(cell: Tag) -> int:
    return _number(cell, "colspan", 2) or 1


def _absolute(base: str, link: str) -> str:
    """Empty for what is no use to the model, such as data: and javascript:."""
    try:
        url = urljoin(base, link.strip())
    except ValueError:
        return ""
    is_usable = len(url) <= MAX_LINK_LENGTH and url.lower().startswith(("http://", "https://", "ftp://", "mailto:"))
    return url if is_usable else ""


class _Converter(MarkdownConverter):
    """Items and rows are redone here because markdownify looks at all the siblings of each."""

    def __init__(self, base: str) -> None:
        super().__init__(heading_style="atx", escape_underscores=False, escape_asterisks=False)
        self._base = base
        self._link_room = MAX_LINK_CHARACTERS
        self._counts: Counter[int] = Counter()  # of the items or rows so far, by the id of their parent

    def _link(self, el: Tag, attribute: str) -> str:
        link = el.get(attribute)
        url = _absolute(self._base, str(link)) if link and self._link_room > 0 else ""
        self._link_room -= len(url)
        return url.translate(_LINK_ESCAPES)

    def _position(self, el: Tag) -> int:
        self._counts[id(el.parent)] += 1
        return self._counts[id(el.parent)] - 1

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        label = text.strip()
        if "_noformat" in parent_tags or not label or not (url := self._link(el, "href")):
            return text
        if "```" in label:
            return text
        link = f"<{url}>" if label == url else f"[{' '.join(label.split())}]({url})"
        return text.replace(label, link, 1)

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        alt, url = " ".join(str(el.get("alt", "")).split()), self._link(el, "src")
        return f"![{alt}]({url})" if url and "_noformat" not in parent_tags else alt

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        code = text.lstrip("\n").rstrip()
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
        return f"\n\n{fence}{el.get('lang', '')}\n{code}\n{fence}\n\n" if code else ""

    def convert_form(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Some frameworks wrap the whole page in one form."""
        return f"\n\n{text}\n\n" if el.find(["main", "article", "h1"]) else ""

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        bullet = "- "
        if el.parent and el.parent.name == "ol":
            bullet = f"{_number(el.parent, 'start', 9) + self._position(el)}. "
        text = re.sub(r"\n(?=[^\n])", "\n" + " " * len(bullet), text.strip())
        return f"{bullet}{text}\n" if text else ""

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return " " + " ".join(text.split()).replace("|", r"\|") + " |" * _span(el)

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        rule = "" if self._position(el) else "|" + " --- |" * sum(map(_span, _cells(el))) + "\n"
        return f"|{text}\n{rule}"


def _main() -> None:
    gc.disable()  # the tree lives until the process ends
    url, charset, body = sys.stdin.buffer.read().split(b"\n", 2)
    declared = charset.decode() or EncodingDetector.find_declared_encoding(body[:4096], is_html=True)
    sys.stdout.buffer.write(to_markdown(decode(body, declared), url.decode()).encode(errors="replace"))


if __name__ == "__main__":
    _main()
