"""An OASG ledger with one record for each of the trace's, then those of its subagents."""

from collections.abc import Iterator
from typing import Any

import msgspec

from omni.core.messages import Json
from omni.improve.traces.recording import Recording
from omni.improve.traces.verify import verify
from omni.store.ledger import as_line, next_record
from omni.store.trace import read_links


def as_oasg(recording: Recording) -> Iterator[str]:
    record = None
    for one in recording.family():
        for payload in _payloads(one):
            record = next_record(
                record, "observation", payload, workflow_id=recording.id, component_id=one.id, collector_id="omni"
            )
            yield as_line(record).decode().rstrip()


def _payloads(recording: Recording) -> Iterator[Json]:
    """From the lines themselves, so that an event which this Omni does not know is kept."""
    for _, link in read_links(recording.path):
        try:
            payload = _without_floats(msgspec.json.decode(link.line)) if link else None
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            continue  # no Omni wrote it, as the last record will say
        if payload:
            yield payload
    # The new chain is whole whatever went into it, so it must not vouch for a trace that is not.
    finding = verify(recording.path)
    yield {"trace_is_intact": not finding.fault, "verification": str(finding)}


def _without_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_floats(item) for item in value]
    return repr(value) if isinstance(value, float) else value
