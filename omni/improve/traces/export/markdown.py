"""Markdown in which all outside text is fenced, so that it can load no image and fake no heading."""

import re
from collections.abc import Iterator

from omni.core.text import columns, printable
from omni.improve.traces.recording import Recording
from omni.improve.traces.show import spending_table
from omni.improve.traces.timeline import entries, facts


def as_markdown(recording: Recording) -> Iterator[str]:
    yield "# Omni conversation\n"
    yield _fenced(columns([("Trace", recording.id), *facts(recording)]))
    for entry in entries(recording):
        if entry.turn:
            yield f"## Turn {entry.turn}\n"
        yield f"{'↳ ' * entry.depth}**{entry.label}** · {entry.clock}\n"
        yield _fenced("\n".join(filter(None, (entry.text, entry.detail))))
    yield "## Time and tokens\n"
    yield _fenced(spending_table(recording))


def _fenced(text: str) -> str:
    text = printable(text).rstrip()  # first, since dropping a control code can join two runs of backticks
    fence = "`" * (max(map(len, re.findall("`{3,}", text)), default=2) + 1)
    return f"{fence}text\n{text}\n{fence}\n"
