"""Driving a model with no native tool calls, in the ReAct form."""

from collections.abc import Sequence

import msgspec

from omni.config.bundled import prompt
from omni.core.messages import AssistantMessage, Message, ToolMessage, UserMessage
from omni.core.provider import Request, Sampling
from omni.core.tool import ToolSpec
from omni.engine import Step, Turn


class TextDriver:
    name = "text"

    def __init__(self, system: str, tools: Sequence[ToolSpec], sampling: Sampling) -> None:
        self._system, self._tools = system, tools
        # Left to run on, a model makes up the observation as well.
        self._sampling = msgspec.structs.replace(sampling, stop=("\nObservation:",))

    def next_request(self, turn: Turn) -> Request:
        return self.request(turn.history.messages, turn.offered(self._tools))

    def request(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Request:
        system = prompt("system/text", system=self._system, tools="\n".join(map(_describe, tools or self._tools)))
        plain: list[Message] = []
        for message in messages:
            if isinstance(message, AssistantMessage):
                plain.append(AssistantMessage(_as_text(message)))
                continue
            text = f"Observation: {message.output}" if isinstance(message, ToolMessage) else message.text
            if plain and isinstance(last := plain[-1], UserMessage):
                plain[-1] = UserMessage(f"{last.text}\n\n{text}", last.images + message.images)
            else:
                plain.append(UserMessage(text, message.images))
        return Request(system, plain, sampling=self._sampling)

    async def step(self, turn: Turn) -> Step:
        return await turn.read(await turn.ask_model(self.next_request(turn)))


def _describe(tool: ToolSpec) -> str:
    required = tool.parameters.get("required", ())
    names = (name if name in required else f"{name}?" for name in tool.parameters.get("properties", ()))
    return f"{tool.name}({', '.join(names)}): {tool.description}"


def _as_text(message: AssistantMessage) -> str:
    if not message.calls:
        return f"Final Answer: {message.text}"
    actions = [f"Action: {c.name}\nAction Input: {msgspec.json.encode(c.arguments).decode()}" for c in message.calls]
    return "\n".join([f"Thought: {message.text}", *actions] if message.text else actions)
