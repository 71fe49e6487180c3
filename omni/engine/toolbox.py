"""The tools that can be called, and those of them that a model is shown."""

from collections import ChainMap
from collections.abc import Sequence
from typing import Protocol

import msgspec

from omni.calls import read_reply
from omni.core.messages import AssistantMessage
from omni.core.provider import Reply
from omni.core.tool import Effect, ToolSpec
from omni.tools import AnyTool

MAX_OUTSIDE_SCHEMA_BYTES = 24_000


class ToolSource(Protocol):
    """Tools that come and go while Omni runs, such as those of MCP servers."""

    tools: dict[str, AnyTool]

    def offered(self, budget: int) -> list[ToolSpec]: ...

    async def wait_for(self, reply: str) -> None: ...


class Toolbox:
    def __init__(self, built_in: dict[str, AnyTool], source: ToolSource | None) -> None:
        self.tools = ChainMap(built_in, source.tools) if source else built_in
        self.window: int | None = None  # in tokens, where the server has shown it to be less than the model's
        self._source = source
        self._ways_out = [tool.spec for tool in built_in.values() if tool.effect is Effect.SWITCH_MODE]

    def offered(self, own: Sequence[ToolSpec], window: int, *, is_planning: bool) -> list[ToolSpec]:
        """A driver's own choice, the way out of plan mode while that is on, and what fits of the outside tools."""
        window = min(window, self.window or window)
        outside = self._source.offered(min(window // 2, MAX_OUTSIDE_SCHEMA_BYTES)) if self._source else []
        return [spec for spec in own if spec not in self._ways_out] + self._ways_out * is_planning + outside

    async def read(self, reply: Reply) -> AssistantMessage:
        """Any tool can be called by name, offered or not, even if its server is still starting."""
        if self._source:
            await self._source.wait_for(" ".join([reply.text, *(call.name for call in reply.calls)]))
        message = read_reply(reply, {name: tool.spec for name, tool in self.tools.items()})
        return msgspec.structs.replace(message, replay=reply.replay)
