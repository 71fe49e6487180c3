"""The manual's links lead somewhere, and it names every subcommand, slash command and config key."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import get_args
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct
from msgspec.structs import fields

from omni.cli import SUBCOMMANDS
from omni.config.settings import Settings
from omni.session.slash import COMMANDS

ROOT = Path(__file__).resolve().parent.parent
DOCS = sorted((ROOT / "docs").glob("*.md"))
MANUAL = [ROOT / "README.md", *DOCS]
PAGES = [*MANUAL, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]


@cache
def tokens(page: Path) -> list[Token]:
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    return [one for block in blocks for one in (block, *(block.children or ()))]


def links(page: Path) -> Iterator[tuple[str, Path, str]]:
    """Each relative link or image: as it is written, its file and its anchor."""
    for token in tokens(page):
        link = str(token.attrs.get("href") or token.attrs.get("src") or "")
        url = urlsplit(link)
        if link and not url.scheme:
            yield link, (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    found = set()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(one.content for one in heading.children)
            found.add(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-"))
    return found


def code(*pages: Path) -> str:
    """Only what is set as code, since many names are also ordinary words."""
    return "\n".join(one.content for page in pages for one in tokens(page) if one.type in ("code_inline", "fence"))


def keys(kind: object, prefix: str = "") -> Iterator[str]:
    if isinstance(kind, type) and issubclass(kind, Struct):
        for field in fields(kind):
            yield prefix + field.encode_name
            yield from keys(field.type, f"{prefix}{field.encode_name}.")
    for inner in get_args(kind):
        yield from keys(inner, prefix)


def test_every_relative_link_and_anchor_exists():
    broken = [
        f"{page.name}: {link}"
        for page in PAGES
        for link, target, anchor in links(page)
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    assert set(DOCS) - {target for _, target, _ in links(ROOT / "README.md")} == set()


def test_every_subcommand_is_mentioned():
    assert set(SUBCOMMANDS) - set(re.findall(r"\bomni (\w+)", code(*MANUAL))) == set()


def test_every_slash_command_is_mentioned():
    assert set(COMMANDS) - set(re.findall(r"(?m)^/(\w+)", code(*MANUAL))) == set()


def test_every_config_key_is_mentioned():
    words = set(re.findall(r"\w+", code(*MANUAL)))
    assert [key for key in keys(Settings) if key.rpartition(".")[2] not in words] == []


def test_the_configuration_page_has_every_top_level_key():
    named = set(re.findall(r"(?m)^\w+", code(ROOT / "docs/configuration.md")))
    assert {field.encode_name for field in fields(Settings)} - named == set()
