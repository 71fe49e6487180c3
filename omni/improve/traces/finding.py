"""From what the user typed to a trace's file."""

import asyncio
from pathlib import Path

from omni.core.errors import StorageError
from omni.core.text import encodable
from omni.session.indexing import open_index
from omni.session.setup import Setup


def find_trace(setup: Setup, wanted: str) -> Path:
    """`wanted` is `last`, a path, or the whole, start or end of the id of a conversation or a subagent's task."""
    if wanted == "last":
        return setup.paths.traces / f"{asyncio.run(_latest(setup))}.jsonl"
    if wanted.endswith(".jsonl"):
        if not Path(wanted).is_file():
            raise StorageError(f"There is no file {wanted}. Give the path of a trace, or an id from `omni sessions`.")
        return Path(wanted)
    for folder in (setup.paths.traces, setup.paths.child_traces):  # a subagent often starts in its parent's second
        stored = {path.stem: path for path in folder.glob("*.jsonl")}
        if wanted in stored:
            return stored[wanted]
        found = sorted(one for one in stored if wanted and (one.startswith(wanted) or one.endswith(wanted)))
        if len(found) > 1:
            raise StorageError(f"{wanted!r} fits {len(found)} traces, such as {found[-1]}. Give more of the id.")
        if found:
            return stored[found[0]]
    raise StorageError(f"There is no trace {wanted!r}. `omni sessions --all` lists the conversations.")


async def _latest(setup: Setup) -> str:
    index = open_index(setup)
    found = await index.recent(encodable(str(setup.paths.project)), 1) or await index.recent(None, 1)
    if not found:
        raise StorageError("No conversation has been recorded yet. Run `omni` to start one.")
    return found[0].id
