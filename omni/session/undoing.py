"""Undo, redo, rewind and diff. They take back only the agent's changes, and say what they could not."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct

from omni.core.changes import FileChange, net_changes, touched_between
from omni.core.commands import Answer
from omni.core.errors import UsageError
from omni.core.events import Choice, Event, FilesUndone, Question, Rewound
from omni.core.messages import new_id
from omni.core.text import columns, count, one_line
from omni.session.timeline import PastTurn, Timeline
from omni.workspace import Workspace
from omni.workspace.snapshots import CHANGED_SINCE, Snapshots

LISTED_FILES = 20


class Undoer(Struct, frozen=True):
    timeline: Timeline
    workspace: Workspace
    snapshots: Snapshots
    emit: Callable[[Event], object]
    ask: Callable[[Question], Awaitable[Answer | None]]

    async def undo(self) -> str:
        if not self.timeline.standing:
            raise UsageError("There is nothing to undo in this conversation.")
        return await self._undo(self.timeline.standing[-1])

    async def redo(self) -> str:
        if not self.timeline.undone:
            raise UsageError("There is nothing to redo.")
        turn = self.timeline.undone[-1]
        made, left = await self._revert(turn.taken_back or ())
        self.emit(FilesUndone(turn.number, tuple(made), is_redo=True))
        return _report(f"Redid {_quoted(turn)}", made, left)

    async def rewind(self, number: str) -> str:
        turns = self.timeline.turns
        if not number:
            rows: list[tuple[str, ...]] = [(str(t.number), one_line(t.prompt, 80), _files(t)) for t in turns]
            return (
                f"{columns(rows)}\n/rewind N goes back to just before prompt N."
                if rows
                else "Nothing has been said yet."
            )
        if not (number.isascii() and number.isdigit() and 1 <= int(number) <= len(turns)):
            raise UsageError(f"There is no prompt {number}. /rewind lists them.")
        target = turns[int(number) - 1]
        reports = [await self._undo(one) for one in reversed(self.timeline.standing) if one.number >= target.number]
        self.emit(Rewound(target.number))
        self.timeline.undone.clear()
        return "\n".join([*reports, f"Back to just before: {target.prompt}"])

    def diff(self) -> str:
        from omni.workspace.diffs import unified_diff

        parts = []
        for change in net_changes(change for turn in self.timeline.standing for change in turn.changes):
            if change.is_work:
                old, new = self.snapshots.text(change.before), self.snapshots.text(change.after)
                is_text = (old is not None or not change.before) and (new is not None or not change.after)
                parts.append(unified_diff(change.path, old, new) if is_text else f"{change.path} changed (not shown)")
        return "\n".join(parts) or "This conversation has changed no file."

    async def _undo(self, turn: PastTurn) -> str:
        if turn.project != str(self.workspace.root):
            raise UsageError(f"That turn was in {turn.project}. Run `omni undo` there.")
        made, left = await self._revert(net_changes(turn.changes))
        self.emit(FilesUndone(turn.number, tuple(made)))
        lines = [_report(f"Undid {_quoted(turn)}", made, left)]
        lines += [f"  {name} is back only to your own edit during that turn" for name in touched_between(turn.changes)]
        if turn.has_gap:
            lines.append("A command in that turn has no snapshot after it, so what it changed could not be undone.")
        if turn.ran_commands and (skipped := self.workspace.listing.unwatched()):
            lines.append(f"Snapshots do not cover {', '.join(skipped[:6])}, so any change in there stays.")
        return "\n".join(lines)

    async def _revert(self, changes: Sequence[FileChange]) -> tuple[list[FileChange], dict[str, str]]:
        made, left = self.snapshots.revert(changes)
        if conflicts := [change for change in changes if left.get(change.path) == CHANGED_SINCE]:
            names = one_line(", ".join(change.path for change in conflicts), 300)
            choices = (Choice("n", "No, keep my version"), Choice("y", "Yes; the opposite command brings mine back"))
            answer = await self.ask(Question(new_id(), f"You have changed {names} since. Overwrite?", choices))
            if answer and answer.choice == "y":
                more, left = self.snapshots.revert([change for change in changes if change.path in left], force=True)
                made += more
        return made, left


def _quoted(turn: PastTurn) -> str:
    return f'"{one_line(turn.prompt, 60)}"'


def _files(turn: PastTurn) -> str:
    changed = sum(change.is_work for change in net_changes(turn.changes))
    return "undone" if turn.taken_back is not None else count(changed, "file") if changed else ""


def _report(heading: str, made: Sequence[FileChange], left: dict[str, str]) -> str:
    files = [change for change in made if any(one and one.kind != "folder" for one in (change.before, change.after))]
    lines = [f"{heading}: {count(len(files), 'file')}."]
    lines += [f"  {'restored' if change.after else 'removed'} {change.path}" for change in files[:LISTED_FILES]]
    lines += [f"  and {len(files) - LISTED_FILES:,} more"] * (len(files) > LISTED_FILES)
    lines += [f"  kept {name} as it is: {why}" for name, why in list(left.items())[:LISTED_FILES]]
    lines += [f"  and kept {len(left) - LISTED_FILES:,} more"] * (len(left) > LISTED_FILES)
    return "\n".join(lines)
