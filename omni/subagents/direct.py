"""A turn that the user gives straight to an agent. The main model is not asked, and sees it afterwards."""

from omni.core.messages import AssistantMessage, ToolCall, ToolMessage, new_id
from omni.engine import Step, Stop, Turn
from omni.steering.check import Check
from omni.subagents.delegation import Delegation


class DirectDriver:
    name = "direct"

    def __init__(self, agent: str, delegation: Delegation, check: Check) -> None:
        self._agent, self._delegation, self._check = agent, delegation, check

    def next_request(self, turn: Turn) -> None:
        """It sends none."""

    async def step(self, turn: Turn) -> Step:
        last = turn.history.messages[-1]
        if not turn.steps or not any(isinstance(one, ToolMessage) for one in turn.history.messages[-1:]):
            task = turn.request if not turn.steps else turn.history.said[-1]  # what the user added meanwhile
            self._delegation.last_end = None
            return Step(AssistantMessage("", calls=(ToolCall(new_id(), self._agent, {"task": task}),)), led=True)
        if not (end := self._delegation.last_end):
            return Step(
                AssistantMessage(""), stop=Stop("blocked", last.output if isinstance(last, ToolMessage) else "")
            )
        stop = await self._check.verdict(turn) if end.status == "done" else Stop(end.status, end.reason)
        return Step(AssistantMessage(end.answer), led=True, stop=stop)
