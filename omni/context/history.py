"""The conversation, folded from events. A live one and a resumed one are built in the same way."""

from msgspec import Struct

from omni.config.bundled import prompt
from omni.context.fitting import masked
from omni.core import events as ev
from omni.core.changes import FileChange, net_changes
from omni.core.messages import AssistantMessage, Image, Message, ToolCall, ToolMessage, Usage, UserMessage
from omni.core.plans import as_checklist
from omni.core.text import one_line


class _Before(Struct, frozen=True):
    """The conversation just before a turn, to rewind to. A list of messages only grows, but its last may change."""

    messages: list[Message]
    length: int
    last: list[Message]
    said: int
    plan: str
    is_planning: bool
    tasks: ev.Plan | None


class History:
    """Always valid to send once `unanswered` is empty, even if it was built from a trace with records missing."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.prompts: list[str] = []
        # What a summary must keep word for word:
        self.said: list[str] = []  # the prompts, and what the user added during turns
        self.plan = ""
        self.tasks: ev.Plan | None = None
        self.tasks_turn = 0  # in which they last changed
        self.pinned_skills: tuple[str, ...] = ()
        self.protocol_run: list[ev.Event] = []  # the latest, while it can be resumed
        self._protocol_turn = 0
        self._work: list[FileChange] = []
        self.is_planning = False  # as far as the model has been told
        self.usage = Usage()
        self.requests = self.unpriced = self.estimated = 0
        self.cost = 0.0  # of the requests whose price is known
        self._starts: list[_Before] = []
        self._undos: list[tuple[int, int, str]] = []  # the turn undone, the turns there were, and what was said
        self._open_calls: dict[str, ToolCall] = {}
        self._results: dict[str, ev.ToolResult] = {}

    @property
    def unanswered(self) -> list[ToolCall]:
        return [call for call in self._open_calls.values() if call.id not in self._results]

    @property
    def awaits_model(self) -> bool:
        return bool(self.messages) and not isinstance(self.messages[-1], AssistantMessage)

    @property
    def changed(self) -> list[str]:
        """The files that still differ, after whatever was undone."""
        return [change.path for change in net_changes(self._work)]

    @property
    def said_in_last_turn(self) -> list[str]:
        return self.said[self._starts[-1].said :] if self._starts else []

    @property
    def unfinished_protocol(self) -> str:
        return next((event.name for event in self.protocol_run if isinstance(event, ev.ProtocolStart)), "")

    @property
    def undo_notes(self) -> list[str]:
        return [news for _, _, news in self._undos]

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.FilesUndone | ev.Rewound) and event.turn <= self._protocol_turn:
            self.protocol_run = []  # its finished steps may have been taken back
        match event:
            case ev.ProtocolStart():
                self.protocol_run = [*self.protocol_run * event.resumes, event]
                self._protocol_turn = len(self.prompts)
            case ev.ProtocolEnd() if event.files:
                self.protocol_run = []
            case ev.ProtocolStep() | ev.ProtocolLoop() if self.protocol_run:
                self.protocol_run.append(event)
            case ev.TurnStart():
                self._start(event)
            case ev.TurnSteer():
                self.said.append(event.text)
                self._hear(event.text)
            case ev.Note():
                if event.text in (prompt("system/plan-mode"), prompt("system/acting-mode")):
                    self.is_planning = event.text == prompt("system/plan-mode")
                self._hear(event.text, event.images)
            case ev.ModelReply():
                self._reply(event)
            case ev.ToolResult() if event.id in self._open_calls:
                self._results[event.id] = event
                if len(self._results) == len(self._open_calls):
                    self._close_step()
            case ev.FilesChanged():
                self._work += (change for change in event.changes if change.is_work)
            case ev.FilesUndone() if event.changes:
                self._work += (change for change in event.changes if change.is_work)
                names = one_line(", ".join(change.path for change in event.changes), 500)
                news = prompt("system/redone" if event.is_redo else "system/undone", names=names)
                self._undos.append((event.turn, len(self.prompts), news))
                self._hear(news)
            case ev.Plan():
                self.tasks, self.tasks_turn = event if event.steps else None, len(self.prompts)
                self.plan = as_checklist(event.steps) if event.state != "over" else ""
            case ev.SkillsPinned():
                self.pinned_skills = event.names
            case ev.Masked():
                self.messages = [*map(masked, self.messages[: event.before]), *self.messages[event.before :]]
            case ev.Compacted():
                self._compact(event)
            case ev.Rewound() if 1 <= event.turn <= len(self._starts):
                self._rewind(event.turn - 1)
            case ev.ModelUsage():
                self.usage += event.usage
                self.requests += 1
                self.estimated += event.estimated
                self.unpriced += event.cost is None
                self.cost += event.cost or 0

    def _start(self, event: ev.TurnStart) -> None:
        self._close_step()
        messages = self.messages
        self._starts.append(
            _Before(messages, len(messages), messages[-1:], len(self.said), self.plan, self.is_planning, self.tasks)
        )
        self.prompts.append(event.prompt)
        self.said.append(event.prompt)
        self._hear(event.prompt, event.images)

    def _rewind(self, position: int) -> None:
        self._close_step()
        before = self._starts[position]
        self.messages = before.messages[: max(before.length - 1, 0)] + before.last
        self.plan, self.is_planning, self.tasks = before.plan, before.is_planning, before.tasks
        del self.prompts[position:], self._starts[position:], self.said[before.said :]
        # An earlier turn that was undone later stays undone, so the model must still hear of that.
        for turn, heard_after, news in self._undos:
            if turn <= position < heard_after:
                self._hear(news)
        self._undos = [(turn, min(after, position), news) for turn, after, news in self._undos if turn <= position]

    def _reply(self, event: ev.ModelReply) -> None:
        self._close_step()
        # Some servers refuse a message with nothing in it.
        text = event.text or ("" if event.calls else prompt("results/no-reply"))
        self.messages.append(AssistantMessage(text, event.reasoning, event.calls, event.replay))
        self._open_calls = {call.id: call for call in event.calls}
        is_settled = self.tasks and self.tasks.state != "over" and not event.calls
        is_plan = self.is_planning and all(call.name == "request_build_mode" for call in event.calls)
        if event.text and is_plan and not is_settled:
            self.plan = event.text

    def _compact(self, event: ev.Compacted) -> None:
        kept = self.messages[event.before :]
        while kept and not isinstance(kept[0], AssistantMessage):  # only if the trace has lost a record
            kept.pop(0)
        self.messages = [UserMessage(event.text), *kept]

    def _hear(self, text: str, images: tuple[Image, ...] = ()) -> None:
        self._close_step()
        last = self.messages[-1] if self.messages else None
        if isinstance(last, UserMessage):  # many chat templates insist that the two sides take turns
            self.messages[-1] = UserMessage(f"{last.text}\n\n{text}", last.images + images)
        else:
            self.messages.append(UserMessage(text, images))

    def _close_step(self) -> None:
        """Results go in the order of their calls, however they finished: templates pair the two by position."""
        for call in self._open_calls.values():
            result = self._results.get(call.id)
            output, images = (result.output, result.images) if result else (prompt("results/interrupted"), ())
            self.messages.append(ToolMessage(call.id, call.name, output, images))
        self._open_calls, self._results = {}, {}
