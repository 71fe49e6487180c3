"""Handing a stuck turn to a stronger model, where the user has named one."""

from collections.abc import Awaitable, Callable

from omni.core.errors import OmniError
from omni.core.events import Notice
from omni.core.provider import Provider
from omni.engine import Hook, Stop, Turn


class Escalation(Hook):
    """It lasts for the rest of the turn. `use` puts a model on the engine, as a stand-in or not."""

    def __init__(self, use: Callable[[Turn, Provider, bool], Awaitable[None]]) -> None:
        self._use = use
        self.usual: Provider | None = None  # while another stands in for it

    async def escalate(self, turn: Turn) -> bool:
        usual = turn.engine.provider
        try:
            if self.usual or (stronger := await turn.model("stronger")) is usual:
                return False
            self.usual = usual
            turn.emit(Notice(f"{usual.info.name} is stuck, so {stronger.info.label} takes over for this turn."))
            await self._use(turn, stronger, True)
        except OmniError as error:
            turn.emit(Notice(f"The stronger model cannot be used: {error}", "warning"))
            await self._hand_back(turn)
            return False
        return True

    async def after_turn(self, turn: Turn, stop: Stop) -> None:
        await self._hand_back(turn)

    async def _hand_back(self, turn: Turn) -> None:
        usual, self.usual = self.usual, None
        if usual:
            await self._use(turn, usual, False)
