"""Driving a model through its own tool calling."""

from collections.abc import Awaitable, Callable, Sequence

from omni.calls import read_reply
from omni.core.errors import ToolsUnsupported
from omni.core.messages import Message
from omni.core.provider import Request
from omni.core.tool import Effect, ToolSpec
from omni.engine import Step, Turn


class NativeDriver:
    """Offers `tools`; the others can still be called by name. `without_tools` swaps in a driver that needs none."""

    def __init__(
        self, name: str, system: str, tools: Sequence[ToolSpec], without_tools: Callable[[Turn], Awaitable[bool]]
    ) -> None:
        self.name, self._system, self._tools, self._without_tools = name, system, tools, without_tools

    def request(self, messages: Sequence[Message]) -> Request:
        return Request(self._system, messages, self._tools)

    def _offered(self, turn: Turn) -> Sequence[ToolSpec]:
        """The way out of plan mode takes room only in plan mode."""
        executor = turn.engine.executor
        ways_out = [tool.spec for tool in executor.tools.values() if tool.effect is Effect.SWITCH_MODE]
        return [spec for spec in self._tools if spec not in ways_out] + ways_out * (executor.gate.mode == "plan")

    async def step(self, turn: Turn) -> Step:
        try:
            reply = await turn.ask_model(Request(self._system, turn.history.messages, self._offered(turn)))
        except ToolsUnsupported:
            if not await self._without_tools(turn):
                raise
            return await turn.engine.driver.step(turn)
        return Step(read_reply(reply, turn.engine.executor.specs), reply.cut_off)
