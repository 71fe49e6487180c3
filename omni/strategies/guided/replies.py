"""Finding the code in a reply, and knowing when enough of it has come."""

import re
import textwrap
from collections.abc import Container

from omni.core.text import after_thinking

_OPENING = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:async )?(?:def|function|class) (\w+)\W", re.MULTILINE)
# What small models go on to once the code is written: examples and tests, at the margin.
_AFTERTHOUGHT = re.compile(
    r"^(?:print\(|assert |console\.log\(|if __name__|(?:#|//) *(?i:example|test|usage)|def (?:test_|check\())",
    re.MULTILINE,
)


class Unusable(Exception):
    """The reply cannot go into the file. The text says why, to the model."""


def code_in(reply: str, name: str = "", known: Container[str] = ()) -> tuple[str, bool]:
    """The first fenced block, and whether it has ended. After `name`, an example or a `known` name also ends it."""
    reply = after_thinking(reply).replace("\r\n", "\n")
    opening = _OPENING.search(reply)
    if not opening or "<think>" in reply:
        return "", False
    body = reply[opening.end() :]
    # In a Markdown file a bare fence may close an inner block, which one with a language opened.
    depth = 0
    for fence in re.finditer(rf"^[ \t]*{opening[1]}(\w*)[ \t]*(?=\n|\Z)", body, re.MULTILINE):
        depth += 1 if fence[1] else -1
        if depth < 0:
            return textwrap.dedent(_before_examples(body[: fence.start()], name, known) or body[: fence.start()]), True
    code = _before_examples(body, name, known)
    return textwrap.dedent(code or body), bool(code)


def _before_examples(body: str, name: str, known: Container[str]) -> str:
    if not (defined := re.search(rf"\b(?:def|function) {re.escape(name)}\b", body) if name else None):
        return ""
    rewrites = (found for found in _DEFINITION.finditer(body, defined.end()) if found[1] in known and found[1] != name)
    ends = [found.start() for found in (_AFTERTHOUGHT.search(body, defined.end()), next(rewrites, None)) if found]
    return body[: min(ends)] if ends else ""
