"""The executor's permission step: the gate decides, and a person is asked where it says so."""

from typing import Any

from omni.config.bundled import prompt
from omni.core.errors import ToolError
from omni.core.events import Choice, Question
from omni.core.messages import new_id
from omni.core.text import encodable
from omni.engine.turn import Turn
from omni.safety.gate import Action, Decision, Gate
from omni.tools import AnyTool, ToolContext


class Refused(Exception):
    """`reason` is for the user, and the text for the model. `blocks` is set when an approval was what lacked."""

    def __init__(self, reason: str, for_model: str, blocks: str = "") -> None:
        super().__init__(for_model)
        self.reason, self.blocks = reason, blocks


def judge(gate: Gate, tool: AnyTool, arguments: Any, context: ToolContext) -> tuple[Action, Decision]:
    try:
        path = context.workspace.resolve(arguments.path) if hasattr(arguments, "path") else None
        action = Action(tool.spec.name, tool.effect, path, getattr(arguments, "command", ""))
        return action, gate.decide(action)
    except Exception as error:  # whatever cannot be judged does not run
        return Action(tool.spec.name, tool.effect), Decision("deny", f"it could not be checked ({error})")


async def permit(turn: Turn, gate: Gate, tool: AnyTool, arguments: Any, context: ToolContext, approved: bool) -> str:
    """Returns the diff that the call will make, if it makes one, or raises `Refused`."""
    action, decision = judge(gate, tool, arguments, context)
    if approved:
        decision = Decision("allow")
    if decision.verdict == "deny":
        raise Refused(decision.reason, prompt("results/denied", reason=decision.reason))
    try:
        diff = tool.preview(arguments, context) if tool.preview else ""
    except (ToolError, OSError):
        # Nobody is asked to approve a call that will fail, unless the failure could quote a guarded file.
        if decision.verdict == "ask" and not decision.guarded:
            raise
        diff = ""
    if decision.verdict == "ask":
        subject = context.workspace.name(action.path) if action.path else ""
        await _ask(turn, gate, action, decision, f"{action.tool} {subject}".strip(), diff)
    return diff


async def _ask(turn: Turn, gate: Gate, action: Action, decision: Decision, what: str, diff: str) -> None:
    wider = () if decision.guarded else (Choice("a", f"Yes, and all {action.tool} calls in this conversation"),)
    choices = (Choice("y", "Yes"), *wider, Choice("n", "No"))
    title, reason = encodable(f"Allow {what}?"), encodable(decision.reason)
    answer = await turn.ask_user(Question(new_id(), title, choices, reason, action.command, encodable(diff)))
    if answer is None:
        fix = "Run Omni in a terminal" if decision.guarded else f"Use --allow {action.tool} or --mode auto"
        blocks = f"{action.tool} needed approval, because {reason}, and nobody could be asked. {fix}."
        raise Refused(f"{reason}, and nobody could be asked", prompt("results/nobody-to-ask", reason=reason), blocks)
    if answer.choice == "n":
        blocks = f"You refused a call of {action.tool}."
        advice = answer.text or prompt("results/refused-no-reason")
        raise Refused(answer.text or "you said no", prompt("results/refused", reason=advice), blocks)
    turn.refusal = ""  # the person found a way that they do approve of
    if answer.choice == "a":
        gate.allow(action.tool)
