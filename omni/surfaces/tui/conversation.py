"""Turns a session's events into the entries of a transcript."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from omni.core import events as ev
from omni.core.messages import Json
from omni.core.text import one_line
from omni.surfaces.tui.calls import Call
from omni.surfaces.tui.children import ChildView
from omni.surfaces.tui.entries import Ending, Entry, Output, Prompt, Reasoning, Remark, Reply, Streamed
from omni.surfaces.tui.plans import PlanEntry, ProtocolEntry
from omni.surfaces.wording import Line, call_subject, event_line

AnyEntry = TypeVar("AnyEntry", bound=Entry)
SUBJECT_CHARACTERS = 2000  # an expanded call shows all of these


class Match(NamedTuple):
    entry: int
    earlier: int  # the lines of that entry that matched before this one
    excerpt: str
    kind: str


class Conversation:
    """Entries hold their positions: one that turns out void is left empty, and only a rewind drops any."""

    def __init__(self, *, show_thinking: bool) -> None:
        self.entries: list[Entry] = []
        self._show_thinking, self._expanded = show_thinking, False
        self._streams: dict[type[Streamed], Streamed] = {}
        self.children: dict[str, ChildView] = {}
        self._turns: list[int] = []  # the entry at which each begins
        self._closing: list[Entry] = []  # for after the answer, which may be long
        self._calls: dict[str, Call] = {}
        self._arguments: dict[str, Json] = {}  # a call that never starts is known only from the reply

    def add(self, entry: AnyEntry) -> AnyEntry:
        self._fold(entry)
        self.entries.append(entry)
        return entry

    def toggle_details(self) -> None:
        self._expanded = not self._expanded
        for entry in self.entries:
            self._fold(entry)

    def search(self, sought: str) -> Iterator[Match]:
        """The lines that hold it, in any case, from the latest entry back."""
        pattern = re.compile("[*`]{0,4}".join(map(re.escape, sought[:200])), re.IGNORECASE)  # as Markdown shows it
        for position in reversed(range(len(self.entries) * bool(sought))):
            entry = self.entries[position]
            lines = entry.text.split("\n") if pattern.search(entry.text) else []
            for earlier, found in enumerate(filter(None, map(pattern.search, lines))):
                start = max(found.start() - 30, 0)
                yield Match(position, earlier, "…" * bool(start) + found.string[start : start + 300], entry.kind)

    def pieces(self) -> Iterator[tuple[str, str]]:
        """What is worth copying, each after its kind, from the latest back."""
        return ((kind, text) for entry in reversed(self.entries) for kind, text in entry.pieces() if text.strip())

    def emptied(self) -> "Conversation":
        return Conversation(show_thinking=self._show_thinking)

    def replay(self, earlier: list[ev.Event]) -> None:
        for event in earlier:
            self.take(event)
            if isinstance(event, ev.FilesUndone):  # what the command said at the time is not stored
                names = one_line(", ".join(change.path for change in event.changes), 120) or "no file"
                self.add(Remark(Line(f"{'Redid' if event.is_redo else 'Undid'} prompt {event.turn}: {names}")))

    def prompt_of(self, turn: int) -> str:
        return self.entries[self._turns[turn - 1]].text if turn <= len(self._turns) else ""

    def take(self, event: ev.Event) -> None:
        match event:
            case ev.TurnStart(prompt=text) | ev.TurnSteer(text=text):
                self._end_streams()
                # A protocol's turn begins with the slash command that is on the screen already.
                shown = [last.text.split() for last in self.entries[-1:] if isinstance(last, Prompt)]
                if not (text.startswith("/") and text.split() in shown):
                    self.add(Prompt(text))
                if isinstance(event, ev.TurnStart):
                    self._turns.append(len(self.entries) - 1)
            case ev.Rewound() if event.turn <= len(self._turns):
                del self.entries[self._turns[event.turn - 1] :], self._turns[event.turn - 1 :]
            case ev.ReasoningDelta():
                self._stream(Reasoning).append(event.text)
            case ev.TextDelta():
                self._stream(Reply).append(event.text)
            case ev.ModelReply():
                self._replace_streams(event.reasoning, event.text)
                self._arguments = {call.id: call.arguments for call in event.calls}
            case ev.ToolStart():
                self._begin_call(event.id, "!" if event.by_user else event.name, event.arguments, event.diff)
                if event.by_user:
                    self._calls[event.id].expand(True)
            case ev.ToolOutput() if event.id in self._calls:
                self._calls[event.id].update(event)
            case ev.ToolDenied() | ev.ToolResult():
                self._settle_call(event)
            case ev.ChildStart() | ev.ChildEvent() | ev.ChildEnd():
                self._take_childs(event)
            case ev.Plan() if event.steps and event.state != "running":
                latest = next((one for one in reversed(self.entries) if isinstance(one, Reply | PlanEntry)), None)
                self.add(PlanEntry(event, after=latest.text if isinstance(latest, Reply) else ""))
            case ev.ProtocolStep(state="active"):
                self._calls[ev.step_call(event.step)] = self.add(Call(event.title, ""))
            case ev.ProtocolStep(state="complete" | "failed"):
                output = event.reason or "\n\n".join(f"{name}:\n{text}" for name, text in event.products.items())
                self._settle_call(ev.ToolResult(ev.step_call(event.step), event.step, not event.reason, output))
            case ev.ProtocolEnd():
                self._closing.append(ProtocolEntry(event))
            case ev.CommandOutput():
                self.add(Output(event.text))
            case ev.TurnEnd():
                self._end_streams()
                while self._closing:
                    self.add(self._closing.pop())
                self.add(Ending(event))
            case _:
                if isinstance(event, ev.ModelRetry):
                    self._replace_streams("", "")
                if line := event_line(event):
                    self.add(Remark(line))

    def _take_childs(self, event: ev.ChildStart | ev.ChildEvent | ev.ChildEnd) -> None:
        if isinstance(event, ev.ChildStart) and event.call in self._calls:
            self.children[event.child] = ChildView(event, self.emptied())
            self._calls[event.call].children.append(self.children[event.child])
        if not (child := self.children.get(event.child)):
            return
        if isinstance(event, ev.ChildEvent):
            child.take(event.event)
        elif isinstance(event, ev.ChildEnd):
            child.end = event
        if call := self._calls.get(child.start.call):
            call.changed()

    def _fold(self, entry: Entry) -> None:
        if entry.folds:
            entry.expand(self._expanded or (self._show_thinking and isinstance(entry, Reasoning)))

    def _stream(self, kind: type[Streamed]) -> Streamed:
        if kind not in self._streams:
            if kind is Reply:
                self._stream(Reasoning)  # keeps its place, for reasoning that is found in the text afterwards
            self._streams[kind] = self.add(kind())
        return self._streams[kind]

    def _replace_streams(self, reasoning: str, text: str) -> None:
        for kind, whole in ((Reasoning, reasoning), (Reply, text)):
            if whole or kind in self._streams:
                self._stream(kind).finish(whole)
        self._streams.clear()

    def _end_streams(self) -> None:
        """What was said before an interruption stays."""
        for stream in self._streams.values():
            stream.finish(stream.text)
        self._streams.clear()

    def _begin_call(self, call_id: str, name: str, arguments: Json, diff: str = "") -> None:
        self._calls[call_id] = self.add(Call(name, call_subject(arguments, SUBJECT_CHARACTERS), diff))

    def _settle_call(self, event: ev.ToolDenied | ev.ToolResult) -> None:
        if event.id not in self._calls:
            self._begin_call(event.id, event.name, self._arguments.get(event.id, {}))
        self._calls[event.id].update(event)
        if isinstance(event, ev.ToolResult):
            del self._calls[event.id]
