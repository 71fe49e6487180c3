"""Unified diffs, in colour."""

import re

from textual.content import Content

from omni.surfaces.tui.rows import Row, left_out, styled


def diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each line with its style. Only what precedes the first hunk is a header: a removed `-- x` looks like one."""
    styles = {"+": "$success on $added", "-": "$error on $removed", "@": "$muted"}
    lines, in_hunk = [], False
    for line in diff.split("\n"):
        in_hunk = in_hunk or line.startswith("@@")
        lines.append((line, styles.get(line[:1], "") if in_hunk else "$muted"))
    return lines


def diff_rows(diff: str, margin: Content, most: int | None) -> list[Row]:
    """One file's hunks, with line numbers in place of their headers."""
    _, marker, rest = diff.partition("\n@@")
    lines = diff_lines(marker[1:] + rest.rstrip("\n")) if marker else []
    numbered: list[tuple[str, str, str]] = []
    old = new = 0
    for line, style in lines:
        if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(header[1]), int(header[2])
            numbered += [("⋮", "", "")] * bool(numbered)
        else:
            sign = line[:1]
            numbered.append((str(old if sign == "-" else new) if sign in "+- " else "", line, style))
            old, new = old + (sign in "- "), new + (sign in "+ ")
    shown = numbered[:most]
    width = max((len(number) for number, _, _ in shown), default=0)
    hang = margin + " " * (width + 1)
    rows = [
        Row(styled(line), margin + styled(f"{number:>{width}} ", "$muted"), hang, style)
        for number, line, style in shown
    ]
    return rows + [left_out(len(numbered) - len(shown), margin)] * (len(shown) < len(numbered))
