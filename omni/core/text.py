"""Making outside text safe to show and small enough to send."""

import re

_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"
# Control codes but for tab and newline, and the marks that reorder a line so that it reads as something else.
_CONTROLS = re.compile(_ESCAPE_SEQUENCE + r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text that cannot drive a terminal."""
    return _CONTROLS.sub("", text)


def revealed(text: str) -> str:
    """Like `printable`, but spelling out what that drops: a person who approves text must see all of it."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def encodable(text: str) -> str:
    """Replaces the stand-ins for bytes that are not UTF-8, which JSON cannot carry."""
    return text.encode(errors="replace").decode()


def clip(text: str, limit: int) -> str:
    """Keeps the head and the tail, within `limit` bytes, and says how much went."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return data.decode()
    kept = max(limit // 2 - 30, 1)
    head, tail = (part.decode(errors="ignore") for part in (data[:kept], data[-kept:]))
    return f"{head}\n[... {len(data) - 2 * kept:,} bytes left out ...]\n{tail}"


def one_line(text: str, width: int) -> str:
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def columns(rows: list[tuple[str, ...]]) -> str:
    """Lines up rows of cells."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def fenced(code: str, language: str = "") -> str:
    """As a Markdown block that nothing in it can end."""
    marks = "`" * max(3, *(len(run) + 1 for run in re.findall(r"`+", code + "`")))
    return f"{marks}{language}\n{code}\n{marks}"


def after_thinking(reply: str) -> str:
    """Some servers leave a model's reasoning at the start of its text."""
    return reply.rpartition("</think>")[2]
