"""Putting a question to the user."""

from msgspec import Struct

from omni.config.bundled import prompt
from omni.core.errors import ToolError
from omni.core.events import Choice, Question
from omni.core.messages import new_id
from omni.core.text import encodable, one_line
from omni.core.tool import Effect
from omni.tools.base import ToolContext, tool

MAX_CHOICES = 9


class AskArgs(Struct, frozen=True):
    question: str
    choices: list[str] = []


@tool(Effect.READ)
async def ask_user(args: AskArgs, ctx: ToolContext) -> str:
    if len(args.choices) > MAX_CHOICES:
        raise ToolError(f"Give {MAX_CHOICES} choices at most.")
    offered = {str(number): encodable(text) for number, text in enumerate(args.choices, 1)}
    choices = (*(Choice(key, one_line(text, 200)) for key, text in offered.items()), Choice("n", "Skip"))
    answer = await ctx.ask(Question(new_id(), encodable(args.question), choices, takes_text=True))
    if not answer:
        raise ToolError(prompt("results/nobody-to-answer"))
    said = offered.get(answer.choice) or answer.text
    return prompt("results/answer", text=said) if said else prompt("results/no-answer")
