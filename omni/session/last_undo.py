"""Undoing the project's latest work from outside any conversation. It needs no model."""

from collections.abc import Awaitable, Callable

from omni.core.commands import Answer
from omni.core.errors import StorageError
from omni.core.events import Question
from omni.core.text import encodable
from omni.safety.secrets import is_secret_path
from omni.session.record import Record, open_index
from omni.session.setup import Setup
from omni.session.timeline import Timeline
from omni.session.undoing import Undoer
from omni.store.trace import read_trace
from omni.workspace import Workspace
from omni.workspace.snapshots import Snapshots

SEARCHED_CONVERSATIONS = 50


async def undo_latest(setup: Setup, ask: Callable[[Question], Awaitable[Answer | None]], *, redo: bool) -> str:
    if not setup.settings.storage.traces_enabled:
        raise StorageError("storage.tracesEnabled is false, so only /undo, inside a conversation, can undo.")
    record = Record(setup, await _latest(setup, redo))
    workspace = Workspace(setup.paths.project)
    snapshots = Snapshots(workspace, setup.paths.snapshots, lambda name: not is_secret_path(name))
    try:
        undoer = Undoer(record.timeline, workspace, snapshots, record.add, ask)
        return await (undoer.redo() if redo else undoer.undo())
    finally:
        snapshots.blobs.close()
        await record.close()


async def _latest(setup: Setup, redo: bool) -> str:
    index = open_index(setup)
    found: list[tuple[int, str]] = []
    for summary in await index.recent(encodable(str(setup.paths.project)), SEARCHED_CONVERSATIONS):
        if found and summary.updated < max(found)[0]:
            break  # nothing in it or in an older one can be later
        timeline, times = Timeline(), {}
        for stored in read_trace(index.trace_path(summary.id)).records:
            known = len(timeline.turns)
            timeline.apply(stored.event)
            if len(timeline.turns) > known:
                times[len(timeline.turns)] = stored.t
        timeline.close()
        if redo and timeline.undone:
            return summary.id
        if not redo and timeline.standing:
            found.append((times[timeline.standing[-1].number], summary.id))
    if not found:
        raise StorageError(f"There is nothing to {'redo' if redo else 'undo'} in this folder.")
    return max(found)[1]
