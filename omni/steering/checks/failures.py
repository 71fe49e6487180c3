"""Reading a test run: which tests failed, and what a model should be told of it."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from omni.core.checks import Failure
from omni.core.text import count

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_FRAMES_SHOWN = 3
_LINE_WIDTH = 240
_TELLING = re.compile(r"error|fail|fatal|panic|exception|assert|not found|not ok|cannot|undefined|denied", re.I)
# Each branch starts at a word's edge or with a literal, and the repeats are possessive: one pass, no backtracking.
_NOISE = re.compile(
    r"\b(?=\d)(?:0x[0-9a-fA-F]{6,16}\b"
    r"|\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d++)?)?(?:Z|[+-]\d\d:?\d\d)?"
    r"|\d\d?:\d\d:\d\d(?:[.,]\d++)?"
    r"|(?:\d++m ?)?\d++(?:\.\d++)? ?(?:[mµun]?s|secs?|(?:milli)?seconds?)\b)"
    r"|duration_ms:? [\d.]++|\(node:\d++\)|' \(\d++\)(?= panicked)"
    r"|/pytest-\d++|/tmp[._-]?\w{6,10}\b|/go-build\d++|/tmp/[\w.]{1,40}-[A-Za-z0-9]{6}\b"
)


def parse_failures(output: str, root: Path) -> list[Failure]:
    """The failures in a test command's output, which has no escape sequences. Unknown output has none."""
    from omni.steering.checks.runners import RUNNERS, SCRIPTS
    from omni.steering.checks.runners.report import Report

    report = Report(output, root)
    for parsers in (RUNNERS, SCRIPTS):
        if failures := [failure for parse in parsers for failure in parse(report)]:
            return _uniquely_named(failures)
    return []


def _uniquely_named(failures: Sequence[Failure]) -> list[Failure]:
    """Tells namesakes apart by their files. A number is the last resort, as it shifts when one of them is fixed."""
    names = [_ADDRESS.sub("", failure.name) or "test" for failure in failures]
    uses = Counter(names)
    numbers: Counter[str] = Counter()
    named: dict[str, Failure] = {}
    for name, failure in zip(names, failures, strict=True):
        base = f"{name} ({failure.frames[0].path})" if uses[name] > 1 and failure.frames else name
        unique = base
        while unique in named:
            numbers[base] += 1
            unique = f"{base} #{numbers[base] + 1}"
        named[unique] = replace(failure, name=unique)
    return list(named.values())


def excerpt(output: str, failures: Sequence[Failure], limit: int = 2000) -> str:
    """What a model is told of a failed run, in at most `limit` characters."""
    limit = max(limit, 0)
    if not failures:
        return _telling_lines(output, limit)
    shown: list[str] = []
    room = limit - len(_rest(len(failures)))
    for failure in failures:
        entry = _entry(failure)
        if shown and len(entry) > room:
            break
        shown.append(entry[: max(room, 0)])
        room -= len(entry) + 2
    return ("\n\n".join(shown) + _rest(len(failures) - len(shown)))[:limit]


def _entry(failure: Failure) -> str:
    places = " > ".join(f"{frame.path}:{frame.line}" for frame in failure.frames[-_FRAMES_SHOWN:])
    return f"FAILED {failure.name[:_LINE_WIDTH]}\n{failure.message}" + (f"\nat {places}" if places else "")


def _rest(number: int) -> str:
    return f"\n\n... and {count(number, 'more failure')}" if number else ""


def _telling_lines(output: str, limit: int) -> str:
    """The first errors, which tend to cause the others, then as much of the end as fits."""
    lines = [line.rstrip()[:_LINE_WIDTH] for line in output.splitlines() if line.strip()]
    errors = [index for index, line in enumerate(lines) if _TELLING.search(line)]
    tail = range(len(lines) - 1, -1, -1)[:20]
    chosen: dict[str, int] = {}
    used = 0
    for indexes, budget in ((errors, limit * 2 // 3), (tail, limit)):
        for index in indexes:
            if lines[index] not in chosen:
                if used + len(lines[index]) > budget:
                    break
                chosen[lines[index]] = index
                used += len(lines[index]) + 1
    return "\n".join(sorted(chosen, key=chosen.__getitem__) or lines[-1:])[:limit]


def without_noise(output: str) -> str:
    """Drops what differs between two runs with the same outcome. The result is for comparing, not for showing."""
    return _NOISE.sub("", output)
