"""Recording what each call changed."""

import asyncio
from contextlib import suppress
from pathlib import PurePath

from omni.core.changes import Entry, FileChange
from omni.core.errors import StorageError
from omni.core.events import FilesChanged, Notice, ToolResult, Waiting
from omni.core.messages import ToolCall
from omni.core.text import encodable
from omni.core.tool import Effect
from omni.engine import Hook, Stop, Turn
from omni.workspace.snapshots import TooManyFiles

SLOW_SCAN_SECONDS = 0.5


class ChangeTracker(Hook):
    """Looks just before and just after a call, so that what the user does in between is never taken for the agent's."""

    def __init__(self, *, saves: bool = True) -> None:
        """A child's leaves saving to its parent's, since a sibling may be in the middle of a scan."""
        self._saves = saves
        self._call: ToolCall | None = None
        self._named: dict[str, Entry | None] | None = None  # what a file tool is about to change
        self._scan: asyncio.Future[list[FileChange]] | None = None
        self._too_many_files = False
        self._is_outside = False  # the file tool's path is one that snapshots leave alone

    async def before_call(self, turn: Turn, call: ToolCall, only_reads: bool) -> None:
        executor, snapshots = turn.engine.executor, turn.engine.snapshots
        effect, workspace = executor.tools[call.name].effect, executor.context.workspace
        if effect is Effect.WRITE:
            path = PurePath(workspace.name(workspace.resolve(call.arguments["path"])))
            self._is_outside = path.is_absolute() or ".git" in path.parts
            names = [] if self._is_outside else [one.as_posix() for one in (path, *path.parents[:-1])]
            self._call, self._named = call, {name: snapshots.entry(name) for name in names}
        elif effect in (Effect.EXECUTE, Effect.EXTERNAL) and not only_reads:
            await self._scanned(turn)
            self._call, self._named, self._is_outside = call, None, False

    async def after_call(self, turn: Turn, call: ToolCall, result: ToolResult) -> ToolResult:
        if self._call and self._is_outside and result.ok:
            turn.emit(FilesChanged((), unwatched=True))
        await self._record(turn)
        return result

    async def after_turn(self, turn: Turn, stop: Stop) -> None:
        with suppress(StorageError):  # the turn has reported it already, or the next will
            await self._record(turn)  # a call that was interrupted
            if self._saves and not self._scan:
                turn.engine.snapshots.save()
        if self._call:  # a later look would take the user's changes for this call's
            self._call = None
            turn.emit(FilesChanged((), unwatched=True))

    async def _record(self, turn: Turn) -> None:
        if not (call := self._call):
            return
        if self._named is None:
            changes = turn.engine.snapshots.marked(await self._scanned(turn))
        else:
            now = {name: turn.engine.snapshots.entry(name) for name in self._named}
            changes = [FileChange(name, old, now[name]) for name, old in self._named.items() if old != now[name]]
        self._call = None
        if unnamed := [change for change in changes if encodable(change.path) != change.path]:
            turn.emit(Notice(f"{encodable(unnamed[0].path)} cannot be undone: its name is not UTF-8.", "warning"))
            changes = [change for change in changes if change not in unnamed]
        unwatched = bool(unnamed) or (self._too_many_files and self._named is None)
        if changes or unwatched:
            turn.emit(FilesChanged(tuple(changes), unwatched))
            # What the check leaves lying about is not the model's work.
            known = {change.path for change in turn.changes}
            is_work = self._named is not None or not call.by_harness
            turn.changes += [change for change in changes if is_work or change.path in known]

    async def _scanned(self, turn: Turn) -> list[FileChange]:
        """An interrupted scan runs on in its thread, and is picked up by the next."""
        if self._too_many_files:
            return []
        if self._scan and not self._call:
            await asyncio.wait([self._scan])  # it is stale, and only has to be out of the way
            self._scan = None
        scan = self._scan = self._scan or asyncio.ensure_future(asyncio.to_thread(turn.engine.snapshots.scan))
        if not (await asyncio.wait([scan], timeout=SLOW_SCAN_SECONDS))[0]:
            turn.emit(Waiting("Taking a snapshot of the project"))
            await asyncio.wait([scan])
        self._scan = None
        try:
            return scan.result()
        except TooManyFiles as error:
            self._too_many_files = True
            turn.emit(Notice(f"What commands change cannot be noticed or undone here: {error}.", "warning"))
            return []
