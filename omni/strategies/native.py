"""Driving a model through its own tool calling."""

from omni.calls import read_reply
from omni.core.provider import Request
from omni.engine import Step, Turn


class NativeDriver:
    def __init__(self, name: str, system: str) -> None:
        self.name, self._system = name, system

    async def step(self, turn: Turn) -> Step:
        specs = turn.engine.executor.specs
        reply = await turn.ask_model(Request(self._system, turn.history.messages, list(specs.values())))
        return Step(read_reply(reply, specs), reply.cut_off)
