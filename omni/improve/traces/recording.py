"""A trace together with those of its subagents."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from omni.core.events import ChildStart
from omni.store.trace import Record, read_trace, seal_path

MAX_DEPTH = 20
_ID = re.compile(r"[\w-]{1,100}", re.ASCII)  # a trace may come from anyone, and must not name a file elsewhere


class Recording(Struct, frozen=True):
    path: Path
    records: list[Record]
    children: dict[str, "Recording"]  # by id
    lost_children: list[str]

    @property
    def id(self) -> str:
        return self.path.stem

    def family(self) -> Iterator["Recording"]:
        yield self
        for child in self.children.values():
            yield from child.family()


def _was_written(trace: Path) -> bool:
    """A kill can come between making the file and its first record. With a seal, an empty one was cut."""
    return trace.is_file() and (trace.stat().st_size > 0 or seal_path(trace).exists())


def load(path: Path) -> Recording:
    seen = {path.stem}
    folder = path.parent if path.parent.name == "agents" else path.parent / "agents"

    def read(trace: Path, depth: int) -> Recording:
        recording = Recording(trace, read_trace(trace).records, {}, [])
        for record in recording.records:
            if isinstance(record.event, ChildStart) and (child := record.event.child) not in seen:
                seen.add(child)
                if depth < MAX_DEPTH and _ID.fullmatch(child) and _was_written(own := folder / f"{child}.jsonl"):
                    recording.children[child] = read(own, depth + 1)
                else:
                    recording.lost_children.append(child)
        return recording

    return read(path, 0)
