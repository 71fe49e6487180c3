"""Failures from Jest, Vitest and Mocha."""

import re
from collections.abc import Iterator, Sequence

from omni.core.checks import Failure
from omni.steering.checks.runners.node import STACK_LINE, error_message, error_title, stack_places
from omni.steering.checks.runners.report import Report, comparison, comparison_from_diff, places_in, sections, until

_JEST_FILE = re.compile(r" ?(?:FAIL|PASS) +(?:\S+ +)??(\S+\.\w+)(?: \(.*\))?$")
_JEST_HEADING = re.compile(r"  ● (?!Console$)(.+)")
_JEST_END = re.compile(r"\s+at \S|\s*>? *\d+ \||Test Suites:")
_JEST_RECAP = re.compile(r"Summary of all failing tests")
_JEST_VALUE = re.compile(r"\s*(Expected|Received): +(.*)")
_JEST_SYNTAX = re.compile(r"\s*SyntaxError: (?P<path>[^:]+): .*\((?P<line>\d{1,9}):\d+\)$")
_DIFF_LEGEND = re.compile(r"\s*(?:\+ Received|\+ expected - actual)")

_VITEST_HEADING = re.compile(r" FAIL  (?:(.+ > .+)|(.+) \[ .+ \])$")
_VITEST_PLACE = re.compile(r" ❯ (?:\S+ )*?(?P<path>[^\s:]+):(?P<line>\d{1,9}):\d+$")
_VITEST_END = re.compile(r" ❯ |⎯|\s*Test Files ")

_MOCHA_COUNT = re.compile(r"  \d+ failing$")
_MOCHA_HEADING = re.compile(r"  \d+\) (.+)")


def parse_jest(report: Report) -> Iterator[Failure]:
    for file, lines in sections(until(report.lines, _JEST_RECAP), _JEST_FILE):
        seen = set()
        for heading, body in sections(lines, _JEST_HEADING):
            name = file[1] if heading[1] == "Test suite failed to run" else f"{file[1]} > {heading[1]}"
            places = stack_places(body) + places_in(body, _JEST_SYNTAX)
            syntax = [line for line in body if line.lstrip().startswith("SyntaxError")]
            failure = report.failure(name.replace(" › ", " > "), syntax[:1] or _message(until(body, _JEST_END)), places)
            if failure not in seen:
                seen.add(failure)
                yield failure


def parse_vitest(report: Report) -> Iterator[Failure]:
    names = []
    for heading, body in sections(report.lines, _VITEST_HEADING):
        names.append(heading[1] or heading[2])
        if any(body):  # tests with the same error are listed together, above it
            message = _message(until(body, _VITEST_END))
            places = places_in(until(body, re.compile("⎯")), _VITEST_PLACE)[::-1]
            shared = report.failure("", message, places)
            yield from (Failure(name, shared.message, shared.frames) for name in names)
            names = []


def parse_mocha(report: Report) -> Iterator[Failure]:
    for _, lines in sections(report.lines, _MOCHA_COUNT):
        for heading, body in sections(lines, _MOCHA_HEADING):
            lines = [heading[1], *body]
            length = next((index + 1 for index, line in enumerate(lines) if line.endswith(":")), 1)
            name = " > ".join(title.strip() for title in lines[:length]).removesuffix(":")
            yield report.failure(name, _message(until(lines[length:], STACK_LINE)), stack_places(body))


def _message(text: Sequence[str]) -> list[str]:
    lines = [line for line in text if line.strip()]
    if not lines:
        return []
    title = error_title(lines[0]).partition(" // ")[0]
    values = {found[1]: found[2] for found in map(_JEST_VALUE.match, lines) if found}
    if len(values) == 2:
        return [title, *comparison(values["Received"], values["Expected"])]
    for index, line in enumerate(lines):
        if _DIFF_LEGEND.match(line):
            margin = line.index("+")
            diff = (row[margin:] for row in lines[index + 1 :] if not row.lstrip().startswith("@@"))
            return [title, *comparison_from_diff(diff, got_sign="-" if "actual" in line else "+")]
    return error_message(lines)
