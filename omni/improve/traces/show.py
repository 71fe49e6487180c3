"""A recording as a timeline for the terminal."""

from collections.abc import Iterator

from omni.core.text import columns, one_line, printable
from omni.improve.traces.recording import Recording
from omni.improve.traces.spending import HEADINGS, spending_rows
from omni.improve.traces.timeline import entries, facts


def show(recording: Recording, width: int) -> Iterator[str]:
    """Lines, one for each entry."""
    yield columns([("Trace", recording.id), *facts(recording)])
    yield ""
    for entry in entries(recording):
        if entry.turn:
            yield f"\nTurn {entry.turn}"
        start = f"{entry.clock:>8}  {'│ ' * entry.depth}{entry.label:<9} "
        text = " · ".join(filter(None, (entry.text, entry.detail)))
        yield start + one_line(printable(text), max(width - len(start), 20))
    yield ""
    yield spending_table(recording)


def spending_table(recording: Recording) -> str:
    rows = [HEADINGS, *spending_rows(recording.records)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return columns([(name, *map(str.rjust, numbers, widths[1:])) for name, *numbers in rows])
