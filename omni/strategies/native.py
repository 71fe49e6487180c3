"""Driving a model through its own tool calling."""

from collections.abc import Awaitable, Callable, Sequence

from omni.core.errors import ToolsUnsupported
from omni.core.messages import Message
from omni.core.provider import Request, Sampling
from omni.core.tool import ToolSpec
from omni.engine import Step, Turn


class NativeDriver:
    """Offers `tools`; the others can still be called by name. `without_tools` swaps in a driver that needs none."""

    def __init__(
        self,
        name: str,
        system: str,
        tools: Sequence[ToolSpec],
        sampling: Sampling,
        without_tools: Callable[[Turn], Awaitable[bool]],
    ) -> None:
        self.name, self._system, self._tools, self._without_tools = name, system, tools, without_tools
        self._sampling = sampling

    def request(self, messages: Sequence[Message]) -> Request:
        return Request(self._system, messages, self._tools)

    def next_request(self, turn: Turn) -> Request:
        return Request(self._system, turn.history.messages, turn.offered(self._tools), self._sampling)

    async def step(self, turn: Turn) -> Step:
        try:
            reply = await turn.ask_model(self.next_request(turn))
        except ToolsUnsupported:
            if not await self._without_tools(turn):
                raise
            return await turn.engine.driver.step(turn)
        return await turn.read(reply)
