"""The folders that ship with Omni, and the texts in `prompts/`."""

import re
from functools import cache
from pathlib import Path
from string import Template

_PACKAGE = Path(__file__).parent.parent


def bundled(folder: str) -> Path:
    """The wheel's copy, or the checkout's, which keeps an editable install live."""
    packed = _PACKAGE / "_bundled" / folder
    return packed if packed.is_dir() else _PACKAGE.parent / folder


@cache
def _sections(page: str) -> dict[str, str]:
    _, *parts = re.split(r"^## (\S+)\n", (bundled("prompts") / f"{page}.md").read_text("utf-8"), flags=re.MULTILINE)
    return {name: body.strip() for name, body in zip(parts[::2], parts[1::2], strict=True)}


def prompt(key: str, /, **values: object) -> str:
    """The text under `## section` in `prompts/page.md`, for the key "page/section", with each `$name` filled in."""
    page, section = key.split("/")
    return Template(_sections(page)[section]).substitute(values)
