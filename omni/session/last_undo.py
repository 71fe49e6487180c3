"""Undoing the project's latest work from outside any conversation. It needs no model."""

from collections.abc import Awaitable, Callable

from omni.core.commands import Answer
from omni.core.errors import StorageError
from omni.core.events import FilesChanged, FilesUndone, Question, TurnStart
from omni.core.text import encodable
from omni.safety.secrets import is_secret_path
from omni.session.indexing import open_index
from omni.session.record import Record
from omni.session.setup import Setup
from omni.session.timeline import PastTurn, Timeline
from omni.session.undoing import Undoer
from omni.store.trace import read_trace
from omni.workspace import Workspace
from omni.workspace.snapshots import Snapshots

SEARCHED_CONVERSATIONS = 50


async def undo_latest(setup: Setup, ask: Callable[[Question], Awaitable[Answer | None]], *, redo: bool) -> str:
    if not setup.settings.storage.traces_enabled:
        raise StorageError("storage.tracesEnabled is false, so only /undo, inside a conversation, can undo.")
    session, passed = await _latest(setup, redo)
    record = Record(setup, session)
    workspace = Workspace(setup.paths.project)
    snapshots = Snapshots(workspace, setup.paths.snapshots, lambda name: not is_secret_path(name))
    try:
        undoer = Undoer(record.timeline, workspace, snapshots, record.add, ask)
        report = await (undoer.redo() if redo else undoer.undo(passed))
        try:
            record.save()
        except StorageError as error:
            raise StorageError(f"{report}\nThat was done, but is not on record. {error}") from error
        return report
    finally:
        snapshots.blobs.close()
        await record.close()


async def _latest(setup: Setup, redo: bool) -> tuple[str, list[PastTurn]]:
    """The conversation to act in, and the later turns of others that ran commands but have nothing to undo."""
    index = open_index(setup)
    found: list[tuple[int, str]] = []
    passed: list[tuple[int, str, PastTurn]] = []
    for summary in await index.recent(encodable(str(setup.paths.project)), SEARCHED_CONVERSATIONS):
        if found and summary.updated < max(found)[0]:
            break  # nothing in it or in an older one can be later
        timeline, worked, undone = Timeline(), {}, {}  # when each turn last did something, and when it was undone
        for stored in read_trace(index.trace_path(summary.id)).records:
            timeline.apply(stored.event)
            match stored.event:
                case TurnStart() | FilesChanged():
                    worked[len(timeline.turns)] = stored.t
                case FilesUndone(turn=number):
                    undone[number] = stored.t
        timeline.close()
        turn = next(reversed(timeline.undone if redo else timeline.standing), None)
        if turn:
            found.append((undone.get(turn.number, worked[turn.number]) if redo else worked[turn.number], summary.id))
        passed += [(worked[one.number], summary.id, one) for one in timeline.passed_over(turn)]
    if not found:
        unseen = " Commands were run, but changed nothing that snapshots cover." * bool(passed and not redo)
        raise StorageError(f"There is nothing to {'redo' if redo else 'undo'} in this folder.{unseen}")
    when, session = max(found)
    return session, [turn for at, other, turn in passed if at > when and other != session]
