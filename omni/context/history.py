"""The conversation, folded from events. A live one and a resumed one are built in the same way."""

from omni.config.bundled import prompt
from omni.core.events import Event, FilesUndone, ModelReply, ModelUsage, Note, Rewound, ToolResult, TurnStart, TurnSteer
from omni.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, Usage, UserMessage
from omni.core.text import one_line


class History:
    """Always valid to send once `unanswered` is empty, even if it was built from a trace with records missing."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.prompts: list[str] = []
        self.usage = Usage()
        self.requests = 0
        self.cost = 0.0  # of the requests whose price is known
        self._starts: list[tuple[int, list[Message]]] = []  # of each turn, with the message that its prompt may join
        self._open_calls: dict[str, ToolCall] = {}
        self._results: dict[str, str] = {}

    @property
    def unanswered(self) -> list[ToolCall]:
        return [call for call in self._open_calls.values() if call.id not in self._results]

    @property
    def awaits_model(self) -> bool:
        return bool(self.messages) and not isinstance(self.messages[-1], AssistantMessage)

    def apply(self, event: Event) -> None:
        match event:
            case TurnStart():
                self._close_step()
                self._starts.append((len(self.messages), self.messages[-1:]))
                self.prompts.append(event.prompt)
                self._hear(event.prompt)
            case TurnSteer() | Note():
                self._hear(event.text)
            case ModelReply():
                self._close_step()
                # Some servers refuse a message with nothing in it.
                text = event.text or ("" if event.calls else prompt("results/no-reply"))
                self.messages.append(AssistantMessage(text, event.reasoning, event.calls))
                self._open_calls = {call.id: call for call in event.calls}
            case ToolResult() if event.id in self._open_calls:
                self._results[event.id] = event.output
                if len(self._results) == len(self._open_calls):
                    self._close_step()
            case FilesUndone() if event.changes:
                names = one_line(", ".join(change.path for change in event.changes), 500)
                self._hear(prompt("system/redone" if event.is_redo else "system/undone", names=names))
            case Rewound() if event.turn <= len(self._starts):
                length, last = self._starts[event.turn - 1]
                self.messages[max(length - 1, 0) :] = last
                del self.prompts[event.turn - 1 :], self._starts[event.turn - 1 :]
            case ModelUsage():
                self.usage += event.usage
                self.requests += 1
                self.cost += event.cost or 0

    def _hear(self, text: str) -> None:
        self._close_step()
        last = self.messages[-1] if self.messages else None
        if isinstance(last, UserMessage):  # many chat templates insist that the two sides take turns
            self.messages[-1] = UserMessage(f"{last.text}\n\n{text}")
        else:
            self.messages.append(UserMessage(text))

    def _close_step(self) -> None:
        """Results go in the order of their calls, however they finished: templates pair the two by position."""
        for call in self._open_calls.values():
            output = self._results[call.id] if call.id in self._results else prompt("results/interrupted")
            self.messages.append(ToolMessage(call.id, call.name, output))
        self._open_calls, self._results = {}, {}
