"""Undo, redo, rewind and diff. They take back only the agent's changes, and say what they could not."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct

from omni.core.changes import FileChange, net_changes, touched_between, unbroken_changes
from omni.core.commands import Answer
from omni.core.errors import StorageError, UsageError
from omni.core.events import Choice, Event, FilesUndone, Question, Rewound
from omni.core.messages import new_id
from omni.core.text import columns, count, encodable, one_line
from omni.session.timeline import PastTurn, Timeline
from omni.workspace import Workspace
from omni.workspace.snapshots import Fault, Snapshots

LISTED_FILES = 20
LISTED_FOLDERS = 6


class Undoer(Struct, frozen=True):
    timeline: Timeline
    workspace: Workspace
    snapshots: Snapshots
    emit: Callable[[Event], object]
    ask: Callable[[Question], Awaitable[Answer | None]]

    async def undo(self, passed_elsewhere: Sequence[PastTurn] = ()) -> str:
        """`passed_elsewhere` are later turns of other conversations that ran commands, yet have nothing to undo."""
        turn = next(reversed(self.timeline.standing), None)
        passed = [*self.timeline.passed_over(turn), *passed_elsewhere]
        if not turn:
            raise UsageError("\n".join(["There is nothing to undo in this conversation.", *self._uncovered(passed)]))
        changes = net_changes(turn.changes)
        overwrite = await self._may_overwrite(turn, changes, "Yes; a redo brings mine back")
        report = self._undo(turn, overwrite)
        if uncovered := self._uncovered([turn, *passed]):
            report += [
                f"Passed over {_quoted(one)}: no snapshot shows that it changed anything." for one in passed[-3:]
            ]
        return "\n".join([*report, *uncovered])

    async def redo(self) -> str:
        if not self.timeline.undone:
            raise UsageError("There is nothing to redo.")
        turn = self.timeline.undone[-1]
        changes = turn.taken_back or ()
        overwrite = await self._may_overwrite(turn, changes, "Yes; an undo brings mine back")
        return "\n".join(self._revert(turn, changes, overwrite, is_redo=True))

    async def rewind(self, number: str) -> str:
        turns = self.timeline.turns
        if not number:
            rows: list[tuple[str, ...]] = [(str(t.number), one_line(t.prompt, 80), t.outcome) for t in turns]
            return (
                f"{columns(rows)}\n/rewind N goes back to just before prompt N."
                if rows
                else "Nothing has been said yet."
            )
        if not (target := next((one for one in turns if str(one.number) == number), None)):
            raise UsageError(f"There is no prompt {one_line(number, 20)}. /rewind lists them.")
        uncovered = self._uncovered(turns[target.number - 1 :])
        reports: list[str] = []
        kept: set[str] = set()  # a no holds for every turn
        for turn in reversed([one for one in self.timeline.standing if one.number >= target.number]):
            changes = [change for change in net_changes(turn.changes) if change.path not in kept]
            overwrite = await self._may_overwrite(turn, changes, "Yes, for good: a rewind has no redo", kept)
            reports += self._undo(turn, overwrite)
        self.emit(Rewound(target.number))
        return "\n".join([*reports, *uncovered, f"Back to just before: {target.prompt}"])

    def diff(self) -> str:
        """A blank line parts the files, and nothing else."""
        standing = self.timeline.standing
        changes = unbroken_changes(change for turn in standing for change in turn.changes)
        parts = sorted((self._diff(change) for change in changes if change.is_work), key=lambda one: one[:4] != "--- ")
        if ignored := [change.path for change in changes if change.ignored]:
            parts.append(f"Not shown, since git ignores them: {one_line(', '.join(ignored), 200)}")
        parts += [f"Some of {_quoted(turn)} has no snapshot, and is not shown." for turn in standing if turn.has_gap]
        return "\n\n".join(parts) or "This conversation has changed no file."

    def _diff(self, change: FileChange) -> str:
        from omni.workspace.diffs import unified_diff

        before, after = (one if one and one.kind != "folder" else None for one in (change.before, change.after))
        if before and after and before.digest == after.digest and before.kind == after.kind:
            return f"{change.path}: mode {before.mode:o} became {after.mode:o}"
        old, new = self.snapshots.text(before), self.snapshots.text(after)
        if (before and old is None) or (after and new is None) or old == new:
            return f"{change.path} {'changed' if before and after else 'is new' if after else 'is gone'} (not shown)"
        return unified_diff(change.path, old, new)

    async def _may_overwrite(
        self, turn: PastTurn, changes: Sequence[FileChange], yes: str, kept: set[str] | None = None
    ) -> set[str]:
        """Asks before any file is touched, so that interrupting the question leaves the turn as it was."""
        if turn.project != encodable(str(self.workspace.root)):
            raise UsageError(f"That turn was in {turn.project}. Run `omni undo` there.")
        if not (conflicts := self.snapshots.conflicts(changes)):
            return set()
        title = f"You have changed {_some(conflicts, LISTED_FILES)} since. Overwrite?"
        answer = await self.ask(Question(new_id(), title, (Choice("n", "No, keep my version"), Choice("y", yes))))
        if answer and answer.choice == "y":
            return set(conflicts)
        if kept is not None:
            kept.update(conflicts)
        return set()

    def _undo(self, turn: PastTurn, overwrite: set[str]) -> list[str]:
        lines = self._revert(turn, net_changes(turn.changes), overwrite, is_redo=False)
        touched = set(touched_between(turn.changes))
        lines += [
            f"  {change.path} is back only to your own edit during that turn"
            for change in turn.taken_back or ()
            if change.path in touched
        ]
        if turn.has_gap:
            lines.append("Some of that turn has no snapshot, so whatever it changed there could not be undone.")
        return lines

    def _revert(
        self, turn: PastTurn, changes: Sequence[FileChange], overwrite: set[str], *, is_redo: bool
    ) -> list[str]:
        made, left = self.snapshots.revert(changes, overwrite=overwrite)
        verb, opposite = ("redo", "undo") if is_redo else ("undo", "redo")
        has_failed = any(isinstance(why, Fault) for why in left.values())
        if made or not has_failed:
            self.emit(FilesUndone(turn.number, tuple(made), is_redo))
        if made or not (left or turn.has_gap):
            heading = f"{'Redid' if is_redo else 'Undid'} {_quoted(turn)}: {count(len(_no_folders(made)), 'file')}."
        else:
            heading = f"Could not {verb} {_quoted(turn)}."
        lines = [heading, *_report(made, left)]
        if has_failed:
            advice = f"{opposite} and then {verb}" if made else "try"
            raise StorageError("\n".join([*lines, f"Once that is put right, {advice} again."]))
        return lines

    def _uncovered(self, turns: Sequence[PastTurn]) -> list[str]:
        folders = self.workspace.listing.unwatched() if any(turn.ran_commands for turn in turns) else []
        if not folders:
            return []
        return [f"Snapshots do not cover {_some(folders, LISTED_FOLDERS)}, so any change in there stays."]


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def _quoted(turn: PastTurn) -> str:
    return f'"{one_line(turn.prompt, 60)}"'


def _no_folders(changes: Sequence[FileChange]) -> list[FileChange]:
    return [change for change in changes if any(one and one.kind != "folder" for one in (change.before, change.after))]


def _report(made: Sequence[FileChange], left: dict[str, str]) -> list[str]:
    files = _no_folders(made)
    lines = [f"  {'restored' if change.after else 'removed'} {change.path}" for change in files[:LISTED_FILES]]
    lines += [f"  and {len(files) - LISTED_FILES:,} more"] * (len(files) > LISTED_FILES)
    lines += [f"  kept {name} as it is: {why}" for name, why in list(left.items())[:LISTED_FILES]]
    lines += [f"  and kept {len(left) - LISTED_FILES:,} more"] * (len(left) > LISTED_FILES)
    return lines
