"""Writing a plan, and rewriting what is left of one."""

import re
from collections.abc import Sequence

from omni.config.bundled import prompt
from omni.context.fitting import BYTES_PER_TOKEN, transcript
from omni.core.errors import OmniError
from omni.core.events import Notice, Plan
from omni.core.messages import UserMessage
from omni.core.plans import PlanStep, as_checklist
from omni.core.provider import Request, Sampling
from omni.core.text import after_thinking, clip, one_line
from omni.engine import Turn

TOKENS_PER_STEP = 70
MAX_FINDINGS_BYTES = 40_000
MAX_STEP_CHARACTERS = 400
_NUMBERED = re.compile(r"(?i)( *+)[#* ]*+(?:step )?\d{1,2}[.):]\**\s+(\S.*)")
_BOLD = re.compile(r"(?<![\w/`])\*\*([^*]{1,200})\*\*(?![\w/])")
_BULLET = re.compile(r"( *)[-*•] +(?:\[.\] +)?(\S.*)")


class Planner:
    def __init__(self, most_steps: int) -> None:
        self._most = most_steps

    async def write(self, turn: Turn, wish: str = "") -> list[str]:
        """From what the model has found. Empty if that fails."""
        return await self._ask(turn, "Writing the plan", "brain/plan", wish=wish) or []

    async def revise(self, turn: Turn, plan: Plan, news: str) -> list[str] | None:
        """The steps that are to follow the settled ones. `None` if that fails."""
        return await self._ask(turn, "Revising the plan", "brain/revise", plan=as_checklist(plan.steps), news=news)

    async def _ask(self, turn: Turn, purpose: str, key: str, **values: str) -> list[str] | None:
        try:
            room = min(int((await turn.model("planner")).info.window * BYTES_PER_TOKEN / 2), MAX_FINDINGS_BYTES)
            findings = transcript(turn.history.messages[-60:], room, detail=2000)
            asked = prompt(key, request=clip(turn.request, room // 4), findings=findings, most=self._most, **values)
            sampling = Sampling(temperature=0.2, max_tokens=TOKENS_PER_STEP * self._most)
            request = Request("", [UserMessage(asked)], sampling=sampling, brief=True)
            reply = await turn.ask_aside(purpose, request, role="planner")
        except OmniError as error:
            turn.emit(Notice(f"The planner failed: {error}", "warning"))
            return None
        steps = steps_in(said := after_thinking(reply.text))
        if reply.cut_off and len(steps) > 1:
            steps.pop()
        return steps[: self._most] if steps or re.match(r"\W*NONE\b", said) else None


def steps_in(text: str) -> list[str]:
    """The outermost numbered items or, with none, the outermost bullets. Code blocks hold no steps."""
    lines = "".join(re.split(r"(?m)^ *```.*$", text)[::2]).split("\n")
    for pattern in (_NUMBERED, _BULLET):
        if items := [found for line in lines if (found := pattern.match(line))]:
            outermost = min(len(item[1]) for item in items)
            return [
                one_line(_BOLD.sub(r"\1", item[2]), MAX_STEP_CHARACTERS) for item in items if len(item[1]) == outermost
            ]
    return []


def steps_typed(text: str) -> list[str]:
    """As a person writes them: one a line, numbered or not."""
    bare = (re.sub(r"^\s*(?:\d{1,2}[.)]|[-*•])\s+", "", line).strip() for line in text.split("\n"))
    return [line for line in bare if line]


def pending(texts: Sequence[str]) -> tuple[PlanStep, ...]:
    return tuple(map(PlanStep, texts))
