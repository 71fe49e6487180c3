"""Failures from unittest, pytest and plain Python scripts."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from omni.core.checks import Failure
from omni.steering.checks.runners.report import Place, Report, places_in, sections, until

_TRACEBACK = "Traceback (most recent call last):"
_FILE = re.compile(r'(?:E)?\s*File "(?P<path>[^"]+)", line (?P<line>\d{1,9})')
_CAUSE = "The above exception was the direct cause"
_CONTEXT = "During handling of the above exception"
_GROUP_MARGIN = re.compile(r" +[|+] (?:Exception Group )?")
_UNINFORMATIVE = re.compile(r"AssertionError(?:: (?:False is not true|True is not false|unexpectedly None))?$")
_ABBREVIATED = re.compile(r"\[\d+ chars\]")
_DIFF_START = re.compile(r"[-+?] |  |First differing element|Diff is \d+|(?:First|Second) \w+ contains")

_UNITTEST_HEADING = re.compile(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([^\s()]+)\)(.*)")
_UNITTEST_END = re.compile(r"={70}$|-{70}$|Std(?:out|err):$")

_PYTEST_PART = re.compile(r"=+ (.+) =+$")
_PYTEST_HEADING = re.compile(r"_+ (?!_ )(.+) _+$")
_PYTEST_CAPTURED = re.compile(r"-+ (?:Captured|generated|coverage)")
_PYTEST_SUMMARY = re.compile(r"(FAILED|ERROR) ([^\s:(][^:]*?(?:::[^\s\[]+(?:\[.*?\])?)?)(?: - (.*))?$")
_PYTEST_PHASE = re.compile(r"ERROR (?:collecting|at \w+ of) ")
_PYTEST_PLACE = re.compile(
    r'(?:E\s+File "|file |(?![\s>]|E ))(?P<path>[^:"]+?)(?::|",? line |, line )(?P<line>\d{1,9})\b'
)
_PYTEST_DIFF = re.compile(r"[-+?](?: |$)|Use -v|Full diff|Omitting \d|\.\.\.Full output|Skipping \d|>")
_PYTEST_ADVICE = re.compile(r"\s*(?:available fixtures|use 'pytest)")


class _Raised(NamedTuple):
    """One exception of a chain."""

    message: list[str]
    places: list[Place]


def parse_unittest(report: Report) -> Iterator[Failure]:
    for heading, body in sections(report.lines, _UNITTEST_HEADING):
        outcome, method, owner, parameters = heading.groups()
        if owner.startswith("unittest.loader."):
            name = method
        else:
            name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
        if outcome == "UNEXPECTED SUCCESS":
            yield report.failure(name, ["Passed, but is marked as an expected failure"])
            continue
        after_rule = body[len(until(body, _UNITTEST_END)) + 1 :]
        yield report.failure(name + parameters, *_traceback(until(after_rule, _UNITTEST_END)))


def parse_script(report: Report) -> Iterator[Failure]:
    """A script that does not compile gets no "Traceback" line, only the place."""
    start = next((index for index, line in enumerate(report.lines) if _FILE.match(line) or _TRACEBACK in line), None)
    if start is not None:
        message, places = _traceback(report.lines[start:])
        if message and places:
            script = next(filter(None, (report.own_file(path) for path, _ in places)), "python")
            yield report.failure(script, message, places)


def _traceback(lines: Sequence[str]) -> _Raised:
    if any("Exception Group Traceback" in line for line in lines):
        lines = [line[margin.end() :] for line in lines if (margin := _GROUP_MARGIN.match(line))]
    return _chained([(link, _exception(part)) for link, part in _links(lines)])


def _links(lines: Sequence[str]) -> list[tuple[str, list[str]]]:
    """The parts of a chain of exceptions, each with the line that ties it to the one before."""
    links: list[tuple[str, list[str]]] = [("", [])]
    for line in lines:
        if line.startswith((_CAUSE, _CONTEXT)):
            links.append((line, []))
        else:
            links[-1][1].append(line)
    return links


def _chained(links: list[tuple[str, _Raised]]) -> _Raised:
    """The last exception, and the first. Only an explicit cause leads on to the fault."""
    message, places = links[-1][1]
    for index in range(len(links) - 1, 0, -1):
        if not links[index][0].startswith(_CAUSE):
            break
        places.extend(links[index - 1][1].places)
    if len(links) > 1 and (first := links[0][1].message):
        message = [*message[:4], f"after {first[0]}"]
    return _Raised(message, places)


def _exception(lines: Sequence[str]) -> _Raised:
    last_frame = max((index for index, line in enumerate(lines) if _FILE.match(line)), default=-1)
    rest = lines[last_frame + 1 :]
    start = next((index for index, line in enumerate(rest) if line[:1].strip()), len(rest))
    message = _without_diff(rest[start:])
    if start and message and (_UNINFORMATIVE.match(message[0]) or message[0].startswith("SyntaxError")):
        message.append(rest[0])
    return _Raised(message, places_in(lines, _FILE))


def _without_diff(lines: Sequence[str]) -> list[str]:
    """Drops unittest's diff, unless the first line had no room for the values."""
    if not lines or " != " not in lines[0]:
        return list(lines)
    message = [lines[0], *until(lines[1:], _DIFF_START)]
    if _ABBREVIATED.search(lines[0]):
        for sign in ("- ", "+ "):
            message += [line for line in lines if line.startswith(sign)][:1]
    last = next(line for line in reversed(lines) if line)
    if " : " in last and last not in message:
        message.append(last.partition(" : ")[2])  # the test's own `msg`
    return message


def parse_pytest(report: Report) -> Iterator[Failure]:
    parts = [(heading[1], body) for heading, body in sections(report.lines, _PYTEST_PART)]
    summary = [line for title, body in parts if title == "short test summary info" for line in body]
    listed: defaultdict[tuple[str, str], deque[tuple[str, str]]] = defaultdict(deque)
    for found in filter(None, map(_PYTEST_SUMMARY.match, summary)):
        listed[found[1], _title(found[2])].append((found[2], found[3] or ""))
    outcome = None
    for part, lines in parts:
        # A banner that a test printed must not end the part that holds it.
        outcome = {"FAILURES": "FAILED", "ERRORS": "ERROR", "PASSES": None, "XFAILURES": None}.get(part, outcome)
        for heading, body in sections(lines, _PYTEST_HEADING) if outcome else ():
            title = _PYTEST_PHASE.sub("", heading[1])
            known = listed[outcome or "", title]
            name = known.popleft()[0] if known else title
            yield report.failure(name, *_pytest_section(until(body, _PYTEST_CAPTURED)))
    for unexplained in listed.values():
        yield from (report.failure(name, [message]) for name, message in unexplained)
    for heading, body in sections(report.lines, re.compile(r"\w+ while loading conftest '(.+)'")):
        yield report.failure(heading[1], *_pytest_section(body))


def _title(node_id: str) -> str:
    """How a section's heading spells a test."""
    address, bracket, parameters = node_id.partition("[")
    return (".".join(address.split("::")[1:]) or address) + bracket + parameters


def _pytest_section(lines: Sequence[str]) -> _Raised:
    if not any(line.startswith("E ") for line in lines):
        return _traceback(lines)
    links = _links([line for line in lines if not _PYTEST_ADVICE.match(line.lstrip(">"))])
    return _chained([(link, _Raised(_pytest_message(part), places_in(part, _PYTEST_PLACE))) for link, part in links])


def _pytest_message(lines: Sequence[str]) -> list[str]:
    marked = [line[1:] for line in lines if line.startswith("E ")]
    if marked and _FILE.match(marked[0]):  # a SyntaxError: its place, its source, then itself
        return [marked[-1], *marked[1:-1]]
    first, *rest = [line.strip() for line in marked] or [""]
    if " != " in first and "assert " not in first:
        return _without_diff([first, *rest])
    origins = [line.lstrip("+ ") for line in rest if line.startswith("+  where") and " at 0x" not in line]
    details = list(until([line for line in rest if not line.startswith(("Omitting", "Skipping"))], _PYTEST_DIFF))
    if "..." in first:  # the values were cut, so only the diff shows how they differ
        details += [line for line in rest if line.startswith(("- ", "+ ")) and line[2:3] != " "][:2]
    elif " == " in first:
        details = [line for line in details if line.startswith(("Obtained", "Expected", "assert "))]
    return [first, *details, *origins[:1]]
