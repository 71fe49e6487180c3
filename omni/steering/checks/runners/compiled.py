"""Failures from `go test` and `cargo test`, including code that does not build."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from omni.core.checks import Failure
from omni.steering.checks.runners.report import Place, Report, places_in, sections, until

_GO_PACKAGE = re.compile(r"(?:FAIL|ok) *\t(\S+)")
_GO_HEADING = re.compile(r"\s*(?:--- (FAIL|PASS|SKIP):|=== (?:RUN|CONT|NAME|PAUSE)) +(\S+)")
_GO_LOG = re.compile(r"\s+(?P<path>[\w.-]+\.go):(?P<line>\d{1,9}): ?(?P<text>.*)")
_GO_CALL = re.compile(r"\t(?P<path>[^:]+\.go):(?P<line>\d{1,9})(?: \+0x\w+)?$")
_GO_BUILD = re.compile(r"(?P<path>[^\s:]+\.go):(?P<line>\d{1,9}):\d+: (?P<text>.+)")
_GO_END = re.compile(r"goroutine \d|FAIL|exit status|\[signal |\s*Diff:")
_GO_NOISE = re.compile(r"\s*(?:Error Trace:|Test: )|\tpanic: ")

_CARGO_HEADING = re.compile(r"---- (.+?)(?: \(line \d+\))? stdout ----$")
_CARGO_END = re.compile(r"failures:$|successes:$")
_CARGO_PANIC = re.compile(r"thread '.*panicked at (?P<said>'.*', )?(?P<path>[^\s:]+):(?P<line>\d{1,9}):\d+:?$")
_CARGO_CALL = re.compile(r"\s+at (?P<path>[^:]+):(?P<line>\d{1,9}):\d+$")
_CARGO_NOTE = re.compile(r"note: run with|stack backtrace:")
_RUSTC_HEADING = re.compile(r"(error|warning)(?:\[\w+\])?: (.+)")
_RUSTC_PLACE = re.compile(r"\s*--> (?P<path>.+\.rs):(?P<line>\d{1,9}):\d+$")
_RUSTC_LABEL = re.compile(r"\s*\|[\s|_-]*\^+ (.+)")


def parse_go(report: Report) -> Iterator[Failure]:
    start = 0
    for index, line in enumerate(report.lines):
        if package := _GO_PACKAGE.match(line):
            yield from _go_package(report, package[1], report.lines[start:index])
            start = index + 1
    yield from _go_package(report, "", report.lines[start:])
    if any(line.endswith(("[build failed]", "[setup failed]")) for line in report.lines):
        for error in filter(None, map(_GO_BUILD.match, report.lines)):
            name = f"{error['path'].removeprefix('./')}: {error['text']}"
            yield report.failure(name, [error["text"]], [(error["path"], error["line"])])


def _go_package(report: Report, package: str, lines: Sequence[str]) -> Iterator[Failure]:
    logs: defaultdict[str, list[str]] = defaultdict(list)
    failed: dict[str, None] = {}
    for heading, body in sections(lines, _GO_HEADING):  # with -v, a test's log comes before its verdict
        logs[heading[2]] += body
        if heading[1] == "FAIL":
            failed[heading[2]] = None
    parents = {name.rpartition("/")[0] for name in failed}
    for name in failed:
        text = [line for line in until(logs[name], _GO_END) if not _GO_NOISE.match(line)]
        if name in parents and not any(map(_GO_LOG.match, text)):
            continue
        places = [(_go_file(report, package, path), line) for path, line in places_in(text, _GO_LOG)[:1]]
        message = [" ".join(_GO_LOG.sub(r"\g<text>", line).removesuffix(" [recovered]").split()) for line in text]
        places += places_in(logs[name], _GO_CALL)[::-1]
        yield report.failure(f"{package} {name}", message, places)


def _go_file(report: Report, package: str, name: str) -> str:
    """Go logs only a file's name. Its folder is some tail of the package's import path."""
    parts = package.split("/")[-8:]
    candidates = ("/".join([*parts[start:], name]) for start in range(len(parts) + 1))
    return next(filter(report.own_file, candidates), name)


def parse_cargo(report: Report) -> Iterator[Failure]:
    for heading, body in sections(report.lines, _CARGO_HEADING):
        yield report.failure(heading[1], *_panic(until(body, _CARGO_END)))
    if any(line.startswith("error: could not compile") for line in report.lines):
        errors = []
        for heading, body in sections(report.lines, _RUSTC_HEADING):
            if heading[1] == "error" and (places := places_in(body, _RUSTC_PLACE)[:1]):
                labels = [found[1] for found in map(_RUSTC_LABEL.match, body) if found]
                errors.append(report.failure(f"{places[0][0]}: {heading[2]}", [heading[0], *labels[:1]], places))
        yield from dict.fromkeys(errors)  # the library and its tests report the same error


def _panic(lines: Sequence[str]) -> tuple[Sequence[str], list[Place]]:
    for found, rest in sections(lines, _CARGO_PANIC):
        message = [found["said"][1:-3]] if found["said"] else until(rest, _CARGO_NOTE)
        return message, [*places_in(rest, _CARGO_CALL)[::-1], (found["path"], found["line"])]
    return lines, []
