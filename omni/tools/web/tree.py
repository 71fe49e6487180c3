"""Parsing HTML into a shallow tree of only what a reader sees, in linear time.

Beautiful Soup's own builder nests every unclosed <li> or <p> in the one before, has no limit on depth, and takes
quadratic time to remove many elements. So the tree is built here, and what is unwanted never enters it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from html.parser import HTMLParser
from typing import NamedTuple

from bs4 import BeautifulSoup, Tag

MAX_DEPTH = 64  # deeper elements give only their text; the converter recurses


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_HEADINGS = _names("h1 h2 h3 h4 h5 h6")
_BOXES = _names("address aside center details fieldset figure header hgroup section summary")
_BLOCKS = _HEADINGS | _BOXES | _names("article blockquote div dl figcaption footer form hr main nav ol p pre table ul")
_PARTS = _names("caption dd dt li td th tr")
_KEPT = _BLOCKS | _PARTS | _names("a b br code del em i img kbd q s samp strong sub sup")
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_UNSEEN = _names(
    "audio button canvas datalist dialog footer iframe nav noscript script select style svg template textarea "
    "title video"
)
_UNSEEN_ROLES = _names("contentinfo dialog navigation search")
_UNSEEN_CLASSES = _names("hash-link headerlink lineno linenos mw-editsection")
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_LANGUAGE = re.compile(r"(?<!\S)(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourceCode )([\w+#-]{1,30})")
# End tags that may be left out: a start tag ends the first set of elements, unless one of the second is nearer.
_ENDS = {
    "a": (["a"], ["td", "th"]),
    "li": (["li"], ["ul", "ol"]),
    "tr": (["tr"], ["table"]),
    **{name: (["dd", "dt"], ["dl"]) for name in ("dd", "dt")},
    **{name: (["td", "th", "caption"], ["table"]) for name in ("td", "th")},
}


class Document(NamedTuple):
    root: BeautifulSoup
    title: str
    base: str


class _Open(NamedTuple):
    name: str
    into: Tag | None  # where its content goes: its own tag, an ancestor's, or nowhere
    depth: int
    language: str = ""


def parse(html: str) -> Document:
    builder = _Builder()
    # The parser raises on an unknown "<![", which browsers take for a comment. It is never closed, as that rescans
    # an unfinished tag from each "<" in it; the last space makes it give up any text that it holds back.
    builder.feed(html.replace("\r\n", "\n").replace("\0", "").replace("<![", "<!-[") + " ")
    builder.flush()
    return Document(builder.root, " ".join(builder.title.split()), builder.base)


def _is_hidden(attributes: dict[str, str]) -> bool:
    return (
        attributes.get("hidden", "until-found") != "until-found"
        or attributes.get("aria-hidden") == "true"
        or attributes.get("role") in _UNSEEN_ROLES
        or not _UNSEEN_CLASSES.isdisjoint(attributes.get("class", "").split())
        or bool(_HIDING_STYLE.search(attributes.get("style", "")))
    )


def _language(attributes: dict[str, str]) -> str:
    named = attributes.get("data-language") or attributes.get("data-lang")
    found = _LANGUAGE.search(f"language-{named}" if named else attributes.get("class", ""))
    return found[1] if found and found[1] not in ("default", "none") else ""


class _Builder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.root = BeautifulSoup("", "html.parser")
        self.title = self.base = ""
        self._open = [_Open("", self.root, 0)]
        self._places: defaultdict[str, list[int]] = defaultdict(list)  # in `_open`, by name, to spare a search
        self._text: list[str] = []
        self._text_into: Tag = self.root

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if tag == "base":
            self.base = self.base or attributes.get("href", "")
        if tag in _BLOCKS:
            self._end(["p"], ["td", "th", "button", "template"])
        if tag in _ENDS:
            self._end(*_ENDS[tag])
        entry = self._enter(tag, attributes)
        if tag not in _VOID:
            self._places[tag].append(len(self._open))
            self._open.append(entry)

    def handle_endtag(self, tag: str) -> None:
        self._end(_HEADINGS if tag in _HEADINGS else [tag], [] if tag == "table" else ["table"])

    def handle_data(self, data: str) -> None:
        name, into, *_ = self._open[-1]
        if name == "title" and not self._places["svg"]:
            self.title = self.title or data
        if into is not None and data:
            if into is not self._text_into:
                self.flush()
                self._text_into = into
            self._text.append(data)

    def flush(self) -> None:
        if self._text:
            self._text_into.append("".join(self._text))
            self._text.clear()

    def _enter(self, name: str, attributes: dict[str, str]) -> _Open:
        parent = self._open[-1]
        is_unseen = name in _UNSEEN and not (name == "button" and parent.name in _HEADINGS)  # a folding section
        # A page that hides all of itself does so only until its script has run.
        if parent.into is None or is_unseen or (name not in ("html", "body") and _is_hidden(attributes)):
            return _Open(name, None, parent.depth)
        language = _language(attributes) if name in ("div", "pre", "code") else ""
        if parent.into.name == "pre":
            if language and name == "code":
                parent.into["lang"] = language
            if name == "br":
                self.handle_data("\n")
            return _Open(name, parent.into, parent.depth)
        kind = "main" if attributes.get("role") == "main" else "div" if name in _BOXES else name
        if kind not in _KEPT or (parent.depth >= MAX_DEPTH and kind != "pre"):
            if kind in _BLOCKS or kind in _PARTS or kind == "br":
                self.handle_data("\n")
            return _Open(name, parent.into, parent.depth)
        self.flush()
        tag = self.root.new_tag(kind, attrs=attributes)
        if kind == "pre":  # highlighters name the language on the block, or on one of two wrappers
            wrappers = "".join([entry.language for entry in self._open[-2:] if entry.language][-1:])
            tag["lang"] = language or wrappers
        parent.into.append(tag)
        return _Open(name, tag, parent.depth + 1, language)

    def _nearest(self, names: Iterable[str]) -> int:
        return max((places[-1] for name in names if (places := self._places.get(name))), default=0)

    def _end(self, names: Iterable[str], barriers: Iterable[str]) -> None:
        place = self._nearest(names)
        if place <= self._nearest(barriers):
            return
        while len(self._open) > place:
            name, into, *_ = self._open.pop()
            self._places[name].pop()
            is_flattened = into is not None and into is self._open[-1].into
            if is_flattened and name in _BLOCKS and self._text and not self._text[-1].endswith("\n"):
                self.handle_data("\n")  # such as a <div> for each line of code
