"""The two ways to shape a turn: a driver talks to the model, and hooks watch and steer."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from omni.core.errors import OmniError
from omni.core.events import Status, ToolResult
from omni.core.messages import AssistantMessage, ToolCall
from omni.core.provider import ModelInfo, Request
from omni.core.signals import Rung, Signal

if TYPE_CHECKING:
    from omni.engine.turn import Turn


class Stop(Struct, frozen=True):
    status: Status
    reason: str = ""


class Step(Struct, frozen=True):
    """A reply, as the calls and words that it comes to. A driver that leads says so, and may end the turn."""

    message: AssistantMessage
    cut_off: bool = False
    led: bool = False
    stop: Stop | None = None


class Driver(Protocol):
    """A strategy: renders the history into a request, and turns the reply into calls."""

    name: str

    def next_request(self, turn: "Turn") -> Request | None:
        """What `step` would send now, if that is made from the history."""

    async def step(self, turn: "Turn") -> Step: ...


class Hook:
    """Override the points that matter. Hooks run in order, and the first `Stop` ends the turn."""

    async def before_turn(self, turn: "Turn") -> Stop | None:
        return None

    async def before_request(self, turn: "Turn") -> Stop | None:
        return None

    async def before_aside(self, turn: "Turn") -> Stop | None:
        """Before a request that is not a step, of which one step may make many."""
        return None

    async def before_model(self, turn: "Turn", model: ModelInfo) -> Stop | None:
        """The same, once it is known which model that request is for."""
        return None

    def while_streaming(self, turn: "Turn", text: str) -> bool:
        """Sees the reply's text or reasoning so far, every few hundred characters. True cuts it off."""
        return False

    async def on_error(self, turn: "Turn", error: OmniError) -> bool:
        """The step's request failed. True means that the cause is mended, and the step starts again."""
        return False

    async def on_stop(self, turn: "Turn", stop: Stop) -> bool:
        """The driver would end the turn. True means that there is another way on, which a note has given."""
        return False

    def on_signal(self, turn: "Turn", signal: Signal) -> Rung | None:
        return None

    async def before_call(self, turn: "Turn", call: ToolCall, only_reads: bool) -> None:
        """Runs once the call is permitted. Raising `ToolError` makes that the call's result."""

    async def after_call(self, turn: "Turn", call: ToolCall, result: ToolResult) -> ToolResult:
        return result

    async def after_step(self, turn: "Turn", step: Step, results: Sequence[ToolResult]) -> Stop | None:
        return None

    async def before_finish(self, turn: "Turn") -> Stop | None:
        """The model has nothing more to do. A `turn.note` here sends it back to work."""
        return None

    async def after_turn(self, turn: "Turn", stop: Stop) -> None:
        """Runs however the turn ended."""
