"""Picking the mode for one turn. It can only step down to plan mode, so it never grants anything."""

import re

from omni.config.bundled import prompt
from omni.core.errors import OmniError
from omni.core.events import Mode, Notice
from omni.core.messages import UserMessage
from omni.core.provider import Request, Sampling
from omni.core.text import after_thinking, clip
from omni.engine import Hook, Stop, Turn

SHOWN_BYTES = 1500


class Classifier(Hook):
    def __init__(self) -> None:
        self._users_mode: Mode | None = None  # while it is set aside

    async def before_turn(self, turn: Turn) -> None:
        executor = turn.engine.executor
        if executor.gate.mode == "plan":
            return
        earlier = "\n".join(turn.history.prompts[-2:-1])
        asked = prompt(
            "brain/classify", earlier=clip(earlier, SHOWN_BYTES // 3), request=clip(turn.request, SHOWN_BYTES)
        )
        request = Request("", [UserMessage(asked)], sampling=Sampling(temperature=0, max_tokens=8), brief=True)
        try:
            reply = await turn.ask_aside("Choosing the mode", request, role="classifier")
        except OmniError as error:
            turn.emit(Notice(f"The mode was not classified: {error}", "warning"))
            return
        if re.match(r"(?i)\W*read\b", after_thinking(reply.text)):
            self._users_mode = executor.gate.mode
            executor.context.set_mode("plan")
            turn.emit(Notice("This reads as a question, so the turn is in plan mode."))

    async def after_turn(self, turn: Turn, stop: Stop) -> None:
        mode, self._users_mode = self._users_mode, None
        if mode and turn.engine.executor.gate.mode == "plan":  # otherwise the user has changed it since
            turn.engine.executor.context.set_mode(mode)
