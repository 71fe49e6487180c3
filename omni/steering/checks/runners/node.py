"""Failures from `node --test` and plain Node scripts."""

import re
from collections.abc import Iterator, Sequence

from omni.core.checks import Failure
from omni.steering.checks.runners.report import (
    Place,
    Report,
    comparison,
    comparison_from_diff,
    indent_of,
    places_in,
    until,
)

_CALL = re.compile(r"\s*(?:at )?(?:async )?(?:[^(]*\()?(?P<path>(?:file:)?[^:]+):(?P<line>\d{1,9}):\d+\)?(?: \{)?$")
STACK_LINE = re.compile(r"\s+at \S")
_THROWN_AT = re.compile(r"(?P<path>(?:file:)?/[^:]+):(?P<line>\d{1,9})$")
_ERROR = re.compile(r"(?:Uncaught )?[\w.]*(?:Error|Exception)(?: \[\w+\])?(?::|$)")
_ERROR_CODE = re.compile(r" \[\w+\](?=:|$)")
_MESSAGE_END = re.compile(r"\s+at \S|Node\.js v\d|Require stack:")
_COMPARED = re.compile(r"\s*(actual|expected|operator): (.*?),?$")
_EQUALITIES = frozenset({"strictEqual", "deepStrictEqual", "deepEqual", "equal", "=="})
_GENERATED = re.compile(r":? ?Expected values to be [\w -]+:$")
_NOT_ITS_OWN_FAULT = ("subtestsFailed", "cancelledByParent")

_TAP_SUBTEST = re.compile(r"( *)# Subtest: (.*)")
_TAP_RESULT = re.compile(r"( *)(not )?ok \d+ - (.*?)( # (?:TODO|SKIP).*)?$")
_TAP_ESCAPE = re.compile(r"\\([#\\])")
_SPEC_LINE = re.compile(r"( *)([▶✖✔﹣⚠ℹ]) (.*?)(?:( \([\d.]+ms\))( # .*)?)?$")
_SPEC_RECAP = "✖ failing tests:"
_SPEC_PLACE = re.compile(r"test at (?P<path>.+):(?P<line>\d{1,9}):\d+$")


def stack_places(lines: Sequence[str]) -> list[Place]:
    return places_in([line for line in lines if STACK_LINE.match(line)], _CALL)[::-1]


def error_title(line: str) -> str:
    """An error's first line, without the words that the compared values make needless."""
    return _GENERATED.sub("", _ERROR_CODE.sub("", line, count=1))


def error_message(lines: Sequence[str], compared: dict[str, str] | None = None) -> list[str]:
    """An error's text, with Node's many-line comparisons turned into what was got and what was expected."""
    first, *rest = [line for line in lines if line.strip()] or [""]
    lines = [_ERROR_CODE.sub("", first, count=1), *rest]
    title = error_title(first)
    for index, line in enumerate(lines):
        if line.strip().startswith("+ actual - expected"):
            return [title, *comparison_from_diff(row[indent_of(line) :] for row in lines[index + 1 :])]
    fields = compared or {}
    is_equality = fields.get("operator", "").strip("'") in _EQUALITIES and "falsy value" not in first
    if is_equality and fields.get("actual") and fields.get("expected"):
        return [title, *comparison(fields["actual"], fields["expected"])]
    return lines


def _inspected(lines: Sequence[str]) -> tuple[list[str], list[Place]]:
    """An error as Node prints it: its text, its stack, then its properties."""
    text = until(lines, _MESSAGE_END)
    fields = {found[1]: found[2] for found in map(_COMPARED.match, reversed(lines[len(text) :])) if found}
    whole = {key: value for key, value in fields.items() if not value.endswith(("[", "{"))}
    return error_message(text, whole), stack_places(lines)


def _crash(lines: Sequence[str]) -> tuple[list[str], list[Place]] | None:
    """An error that ended the process, among whatever else it printed."""
    starts = [index for index, line in enumerate(lines) if _ERROR.match(line)]
    if not starts:
        return None
    message, places = _inspected(lines[starts[-1] :])
    if message[0].startswith("SyntaxError") or not places:
        places += places_in(lines[: starts[-1]], _THROWN_AT)[-1:]
    return message, places


def parse_script(report: Report) -> Iterator[Failure]:
    if any(map(_MESSAGE_END.match, report.lines)) and (crash := _crash(report.lines)):
        message, places = crash
        if places:
            script = next(filter(None, (report.own_file(path) for path, _ in places)), "node")
            yield report.failure(script, message, places)


class _Suites:
    """The suites that are open at a line, by their indent."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def enter(self, indent: int, name: str) -> str:
        """The full name of a test or a suite."""
        while self._open and self._open[-1][0] >= indent:
            self._open.pop()
        self._open.append((indent, name))
        return " > ".join(title for _, title in self._open[-8:])


def parse_tap(report: Report) -> Iterator[Failure]:
    suites, comments = _Suites(), list[str]()
    lines = iter(report.lines)
    for line in lines:
        if subtest := _TAP_SUBTEST.match(line):
            suites.enter(len(subtest[1]), _unescaped(subtest[2]))
        elif line.startswith("#"):
            comments.append(_unescaped(line[2:]))
        elif result := _TAP_RESULT.match(line):
            if result[2] and not result[4]:
                fields = _yaml_block(lines, len(result[1]) + 2)
                name = suites.enter(len(result[1]), _unescaped(result[3]))
                if _scalar(fields, "failureType") not in _NOT_ITS_OWN_FAULT or not result[1]:
                    yield from _tap_failure(report, name, fields, comments)
            comments = []


def _tap_failure(report: Report, name: str, fields: dict[str, list[str]], comments: list[str]) -> Iterator[Failure]:
    if _scalar(fields, "failureType") == "subtestsFailed":
        return
    declared = places_in([_scalar(fields, "location")], _CALL)
    if "exitCode" in fields:
        ending = [f"The test file exited with code {_scalar(fields, 'exitCode')}", *comments[-3:]]
        yield report.failure(name, *(_crash(comments) or (ending, declared)))
        return
    first, *rest = fields.get("error", [""])[1:] or [_scalar(fields, "error")]
    kind = _scalar(fields, "name")
    compared: dict[str, str] = {
        key: _inline(fields[key]) for key in ("actual", "expected", "operator") if key in fields
    }
    message = error_message([f"{kind}: {first}" if kind else first, *rest], compared)
    places = places_in(fields.get("stack", []), _CALL)[::-1]
    yield _located(report, name, message, places, declared)


def _located(report: Report, name: str, message: list[str], stack: list[Place], declared: list[Place]) -> Failure:
    """Names a test with its file, so that fixing a namesake elsewhere does not rename it."""
    file = report.own_file(declared[0][0]) if declared else None
    in_project = any(report.own_file(path) for path, _ in stack)
    return report.failure(
        f"{file} > {name}" if file and file not in name else name, message, stack if in_project else declared
    )


def _unescaped(text: str) -> str:
    return _TAP_ESCAPE.sub(r"\1", text)


def _yaml_block(lines: Iterator[str], indent: int) -> dict[str, list[str]]:
    """Each key's own value, followed by the lines below it."""
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    for line in lines:
        if line == " " * indent + "..." or (line and indent_of(line) < indent):
            break
        if line and indent_of(line) == indent:
            key, _, text = line.strip().partition(":")
            value = fields[key] = [text.strip()]
        else:
            value.append(line[indent + 2 :])
    return fields


def _scalar(fields: dict[str, list[str]], key: str) -> str:
    text = fields.get(key, [""])[0]
    return text[1:-1] if text.startswith(("'", '"', "`")) else text


def _inline(value: list[str], depth: int = 0) -> str:
    """A YAML value in JavaScript's spelling. Node prints an array as a map from its indexes."""
    own, *below = value
    if own.startswith("|"):
        return repr("\n".join(below))
    if own or not below or depth > 4:
        return "null" if own == "~" else own or ("…" if depth else "")
    entries = _yaml_block(iter(below), 0)
    if "0" in entries:
        return f"[ {', '.join(_inline(entry, depth + 1) for entry in entries.values())} ]"
    return f"{{ {', '.join(f'{key}: {_inline(entry, depth + 1)}' for key, entry in entries.items())} }}"


def parse_spec(report: Report) -> Iterator[Failure]:
    """The tree gives full names. Errors are in the recap, and before Node 22 in the tree too."""
    end = report.lines.index(_SPEC_RECAP) if _SPEC_RECAP in report.lines else len(report.lines)
    recap: dict[str, list[tuple[Sequence[str], list[Place]]]] = {}
    for mark, above, below in reversed(_spec_entries(report.lines[end + 1 :])):
        recap.setdefault(mark[3], []).append((until(below, _SPEC_PLACE), places_in(above[-1:], _SPEC_PLACE)))
    suites = _Suites()
    for mark, above, below in _spec_entries(report.lines[:end]):
        name = suites.enter(len(mark[1]), mark[3])
        if mark[2] != "✖" or not mark[4] or mark[5]:
            continue
        details, declared = recap[mark[3]].pop() if recap.get(mark[3]) else ([] if recap else below, [])
        message, places = _inspected(details)
        if message[0].strip() == "'test failed'":
            message, places = _crash(above) or (["The test file failed"], [])
        if message[0] and "did not finish before its parent" not in message[0]:
            yield _located(report, name, message, places, declared)


def _spec_entries(lines: Sequence[str]) -> list[tuple[re.Match[str], Sequence[str], Sequence[str]]]:
    """Each marked line, with the unmarked lines above and below it."""
    marks = [(index, found) for index, line in enumerate(lines) if (found := _SPEC_LINE.match(line))]
    edges = [-1, *(index for index, _ in marks), len(lines)]
    return [
        (found, lines[edges[number] + 1 : index], lines[index + 1 : edges[number + 2]])
        for number, (index, found) in enumerate(marks)
    ]
