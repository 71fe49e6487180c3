"""What each turn changed, and which turns have been undone. Like the history, it is folded from events."""

from msgspec import Struct

from omni.core import events as ev
from omni.core.changes import FileChange, net_changes, same
from omni.core.text import count

_CHANGING_TOOLS = ("bash", "write_file", "edit", "multi_edit", "mcp__")  # how their names start


class PastTurn(Struct):
    number: int  # from 1, among the prompts that the conversation now holds
    prompt: str
    project: str
    changes: list[FileChange] = []
    ran_commands: bool = False
    has_gap: bool = False  # something that it did has no snapshot
    taken_back: tuple[FileChange, ...] | None = None  # what its undo did

    @property
    def outcome(self) -> str:
        changed = sum(change.is_work for change in net_changes(self.changes))
        return "undone" if self.taken_back is not None else count(changed, "file") if changed else ""


class Timeline:
    def __init__(self) -> None:
        self.turns: list[PastTurn] = []
        self.undone: list[PastTurn] = []  # the latest undo last, until new work makes a redo senseless
        self._project = ""
        self._is_in_turn = False
        self._running: set[str] = set()  # tools by name, since the harness's calls end with no id; and subagents
        self._set_aside: tuple[FileChange, ...] = ()
        self.was_cut_short = False  # Omni died with the last turn's work set aside, so a redo is needed

    @property
    def standing(self) -> list[PastTurn]:
        """The turns that have something to undo, or may have."""
        return [one for one in self.turns if one.taken_back is None and (one.has_gap or net_changes(one.changes))]

    def passed_over(self, turn: PastTurn | None) -> list[PastTurn]:
        """The turns since this one whose commands changed nothing that snapshots cover."""
        later = self.turns[turn.number if turn else 0 :]
        return [one for one in later if one.ran_commands and one.taken_back is None]

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.SessionStart():
                self._project = event.project
                self.close()
            case ev.TurnStart() | ev.FilesUndone() if self._set_aside or self.was_cut_short:
                self.close()
                self.was_cut_short = False
                self.apply(event)
            case ev.TurnEnd():
                self._set_aside, self._is_in_turn = (), False
            case ev.TurnStart():
                self._is_in_turn = True
                self._running.clear()
                self.turns.append(PastTurn(len(self.turns) + 1, event.prompt, self._project))
            case ev.ToolStart() if self.turns and "command" in event.arguments and not event.by_user:
                self.turns[-1].ran_commands = True
            case ev.Permission(allowed=True) if event.name.startswith(_CHANGING_TOOLS):
                self._running.add(event.name)
            case ev.ChildStart():
                self._running.add(event.child)
            case ev.ToolResult(name=ended) | ev.HarnessCall(name=ended) | ev.ChildEnd(child=ended):
                self._running.discard(ended)
            case ev.FilesChanged() if self.turns:
                self.turns[-1].changes += event.changes
                self.turns[-1].has_gap |= event.unwatched
                self._set_aside = event.changes * event.set_aside
                self.undone.clear()
            case ev.FilesUndone() if 0 < event.turn <= len(self.turns):
                self._undo(self.turns[event.turn - 1], event)
            case ev.Rewound():
                del self.turns[event.turn - 1 :]
                self.undone = [one for one in self.undone if one.number < event.turn]

    def close(self) -> None:
        """The process that ran the last turn has ended. What it never saw finish may have changed files unseen."""
        if self._is_in_turn and self._running and self.turns:
            self.turns[-1].has_gap = True
        self._is_in_turn = False
        if self.turns and (taken_back := self._set_aside):
            turn = self.turns[-1]
            del turn.changes[-len(taken_back) :]
            self._undo(turn, ev.FilesUndone(turn.number, taken_back))
            self._set_aside, self.was_cut_short = (), True

    def _undo(self, turn: PastTurn, event: ev.FilesUndone) -> None:
        self.undone = [one for one in self.undone if one is not turn]
        if event.is_redo:
            # Where the redo overwrote the user's version, that is what the next undo must bring back.
            left = {change.path: change.after for change in turn.taken_back or ()}
            forced = {one.path: one for one in event.changes if not same(one.before, left.get(one.path))}
            turn.changes = [*(one for one in turn.changes if one.path not in forced), *forced.values()]
        turn.taken_back = None if event.is_redo else event.changes
        if not event.is_redo:
            self.undone.append(turn)
