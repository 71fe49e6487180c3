"""The conversation, folded from events. A live one and a resumed one are built in the same way."""

from omni.config.bundled import prompt
from omni.core.events import Event, ModelReply, ModelUsage, Note, ToolResult, TurnStart, TurnSteer
from omni.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, Usage, UserMessage


class History:
    """Always valid to send once `unanswered` is empty, even if it was built from a trace with records missing."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.prompts: list[str] = []
        self.usage = Usage()
        self.requests = 0
        self.cost = 0.0  # of the requests whose price is known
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
