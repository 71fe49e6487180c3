"""What the editor shows as tool calls: the model's, a subagent's, and a protocol's steps."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from acp import schema

from omni.core import events as ev
from omni.core.messages import Json, ToolCall
from omni.core.text import count, one_line, revealed
from omni.surfaces.acp.content import Content, changes, picture, prose, verbatim
from omni.surfaces.acp.outbox import Update
from omni.surfaces.wording import call_subject

LIVE_CHARACTERS = 8000  # the end of a running command's output
_KINDS: dict[str, tuple[schema.ToolKind, str]] = {
    "read_file": ("read", "Read"),
    "read_output": ("read", "Read a command's output"),
    "write_file": ("edit", "Write"),
    "edit": ("edit", "Edit"),
    "multi_edit": ("edit", "Edit"),
    "glob": ("search", "Find"),
    "grep": ("search", "Search for"),
    "bash": ("execute", ""),
    "start_command": ("execute", "Start"),
    "stop_command": ("execute", "Stop a command"),
    "web_fetch": ("fetch", "Fetch"),
    "ask_user": ("other", "Ask:"),
    "request_build_mode": ("switch_mode", "Switch to build mode"),
}


@dataclass
class _Shown:
    id: str  # the editor's, which is never used twice, though a protocol's step may run again
    title: str
    has_started: bool = False
    diff: list[Content] = field(default_factory=list)
    output: str = ""
    refusal: str = ""
    children: dict[str, str] = field(default_factory=dict)  # a line on each


class Calls:
    def __init__(self, project: Path, send: Callable[[Update], None]) -> None:
        self._project, self._send = project, send
        self._proposed: dict[str, tuple[ToolCall, str]] = {}  # with its agent; one that never starts has only this
        self._open: dict[str, _Shown] = {}
        self._uses: Counter[str] = Counter()
        self._children: dict[str, ev.ChildStart] = {}
        self._asked: dict[str, str] = {}  # the call that shows each question

    def take(self, event: ev.Event, agent: str = "") -> None:
        match event:
            case ev.ModelReply():
                self._proposed |= {call.id: (call, agent) for call in event.calls}
            case ev.ToolStart():
                self._start(event, agent)
            case ev.ToolOutput() if call := self._open.get(event.id):
                call.output = (call.output + event.text)[-LIVE_CHARACTERS:]
                self._send(schema.ToolCallProgress(tool_call_id=call.id, content=[verbatim(call.output)]))
            case ev.ToolDenied():
                self._show(event.id, event.name).refusal = f"Not run: {event.reason}"
            case ev.ToolResult():
                self._finish(event)
            case ev.ChildEvent() if child := self._children.get(event.child):
                self.take(event.event, child.agent)
            case ev.ChildStart():
                self._children[event.child] = event
                self._tell_of(event, one_line(event.task, 200))
            case ev.ChildEnd() if child := self._children.pop(event.child, None):
                self._tell_of(child, event.reason or f"{event.status} in {count(event.steps, 'step')}")
            case ev.ProtocolStep(state="active"):
                self._announce(ev.step_call(event.step), event.title, "think", "in_progress")
            case ev.ProtocolStep(state="complete" | "failed") if ev.step_call(event.step) in self._open:
                products = [f"**{name}**\n\n{text}" for name, text in event.products.items()]
                said = [prose(text) for text in (event.reason, *products) if text]
                self._close(ev.step_call(event.step), said, ok=event.state == "complete")
            case ev.Answered() if event.id in self._asked:
                self._answered(event)

    def abandon(self) -> None:
        """Ends those that will get no result, which the editor would show as running for ever."""
        for key in list(self._open):
            self._close(key, None, ok=False)

    def put_question(self, question: ev.Question) -> schema.ToolCallUpdate:
        """The protocol asks only about calls, so a question that concerns none of the model's is shown as one."""
        title = one_line(revealed(f"{question.title} {question.command}"), 200)
        if question.call in self._open or question.call in self._proposed:
            key, call = question.call, self._show(question.call)
        else:
            key, call = question.id, self._announce(question.id, title, "other", "pending")
        self._asked[question.id] = key
        why = f" It asks because {question.reason}." * bool(question.reason)
        diff, locations = changes(revealed(question.diff), self._project)
        command = [verbatim(revealed(question.command))] * bool(question.command)
        return schema.ToolCallUpdate(
            tool_call_id=call.id,
            title=title,
            status="pending",
            content=[prose(revealed(question.title + why)), *command, *diff],
            locations=locations or None,
        )

    def _answered(self, event: ev.Answered) -> None:
        key = self._asked.pop(event.id)
        if key == event.id and key in self._open:
            self._close(key, None, ok=event.choice not in ("", "n"))
        elif (call := self._open.get(key)) and call.has_started:
            self._send(schema.ToolCallProgress(tool_call_id=call.id, title=call.title, status="in_progress"))

    def _start(self, event: ev.ToolStart, agent: str) -> None:
        self._proposed[event.id] = (ToolCall(event.id, event.name, event.arguments), agent)
        call = self._show(event.id)
        call.has_started = True
        call.diff, locations = changes(event.diff, self._project)
        self._send(
            schema.ToolCallProgress(
                tool_call_id=call.id,
                title=call.title,
                status="in_progress",
                content=call.diff,
                locations=locations or None,
            )
        )

    def _finish(self, result: ev.ToolResult) -> None:
        call = self._show(result.id, result.name)
        if call.refusal or call.children:
            said = [prose(call.refusal or result.output)]
        else:
            said = call.diff if result.ok and call.diff else [verbatim(result.output)]
        self._close(result.id, [*said, *map(picture, result.images)], ok=result.ok)

    def _tell_of(self, child: ev.ChildStart, news: str) -> None:
        if call := self._open.get(child.call):
            call.children[child.child] = f"- {child.agent}: {news}"
            lines = prose("\n".join(call.children.values()))
            self._send(schema.ToolCallProgress(tool_call_id=call.id, status="in_progress", content=[lines]))

    def _show(self, key: str, name: str = "") -> _Shown:
        """Tells the editor of a tool's call, unless it knows."""
        call, agent = self._proposed.pop(key, (ToolCall(key, name, {}), ""))
        if key in self._open:
            return self._open[key]
        kind, verb = _KINDS.get(call.name, ("other", call.name))
        title = f"{agent}: " * bool(agent) + f"{verb} {call_subject(call.arguments)}".strip()
        return self._announce(key, title or call.name, kind, "pending", call.arguments)

    def _announce(
        self, key: str, title: str, kind: schema.ToolKind, status: schema.ToolCallStatus, arguments: Json | None = None
    ) -> _Shown:
        self._uses[key] += 1
        call = self._open[key] = _Shown(f"{key}.{self._uses[key]}", title)
        locations = self._locations(arguments or {}) if kind in ("read", "edit") else None
        self._send(
            schema.ToolCallStart(
                tool_call_id=call.id, title=title, kind=kind, status=status, locations=locations, raw_input=arguments
            )
        )
        return call

    def _close(self, key: str, content: list[Content] | None, *, ok: bool) -> None:
        call = self._open.pop(key)
        status: schema.ToolCallStatus = "completed" if ok else "failed"
        self._send(schema.ToolCallProgress(tool_call_id=call.id, title=call.title, status=status, content=content))

    def _locations(self, arguments: Json) -> list[schema.ToolCallLocation] | None:
        name, offset = arguments.get("path"), arguments.get("offset")
        if not isinstance(name, str) or "\0" in name:
            return None
        path = os.path.normpath(self._project / os.path.expanduser(name))
        line = offset if isinstance(offset, int) and 0 < offset < 2**32 else None
        return [schema.ToolCallLocation(path=path, line=line)]
