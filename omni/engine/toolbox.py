"""The tools that can be called, and those of them that a model is shown."""

from collections import ChainMap
from collections.abc import Callable, Collection, Sequence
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
    def __init__(
        self,
        built_in: dict[str, AnyTool],
        source: ToolSource | None,
        unlisted: Collection[str] = (),
        admits: Callable[[str], bool] = lambda name: True,
    ) -> None:
        """Only a native call reaches an `unlisted` tool: in a reply's text, `test(...)` is most likely code."""
        self.tools = ChainMap(built_in, source.tools) if source else built_in
        self.window: int | None = None  # in tokens, where the server has shown it to be less than the model's
        self._source, self._unlisted, self._admits = source, unlisted, admits
        self._ways_out = [tool.spec for tool in built_in.values() if tool.effect is Effect.SWITCH_MODE]

    def narrowed(self, built_in: dict[str, AnyTool], admits: Callable[[str], bool]) -> "Toolbox":
        """For a child, which cannot change the mode."""
        kept = {name: one for name, one in built_in.items() if admits(name) and one.effect is not Effect.SWITCH_MODE}
        return Toolbox(kept, self._source, admits=admits)

    def offered(self, own: Sequence[ToolSpec], window: int, *, is_planning: bool) -> list[ToolSpec]:
        """A driver's own choice, the way out of plan mode while that is on, and what fits of the outside tools."""
        window = min(window, self.window or window)
        outside = self._source.offered(min(window // 2, MAX_OUTSIDE_SCHEMA_BYTES)) if self._source else []
        outside = [spec for spec in outside if self._admits(spec.name)]
        return [spec for spec in own if spec not in self._ways_out] + self._ways_out * is_planning + outside

    async def read(self, reply: Reply) -> AssistantMessage:
        """Any tool can be called by name, offered or not, even if its server is still starting."""
        named = [call.name for call in reply.calls]
        if self._source:
            await self._source.wait_for(" ".join([reply.text, *named]))
        known = (name for name in self.tools if self._admits(name) and (name not in self._unlisted or name in named))
        message = read_reply(reply, {name: self.tools[name].spec for name in known})
        return msgspec.structs.replace(message, replay=reply.replay)
