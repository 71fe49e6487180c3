"""The executor's permission step: the gate decides, and a person is asked where it says so."""

import shlex
from typing import Any

import msgspec
from msgspec import Struct

from omni.config.bundled import prompt
from omni.core.errors import ToolError
from omni.core.events import Choice, Permission, Question
from omni.core.messages import ToolCall, new_id
from omni.core.text import encodable
from omni.core.tool import Effect
from omni.engine.turn import Turn
from omni.safety.gate import Action, Decision, Gate
from omni.tools import AnyTool, ToolContext

YES, NO = Choice("y", "Yes"), Choice("n", "No")


class Refused(Exception):
    """`reason` is for the user, and the text for the model. `blocks` is set when an approval was what lacked."""

    def __init__(self, reason: str, for_model: str, blocks: str = "") -> None:
        super().__init__(for_model)
        self.reason, self.blocks = reason, blocks


class Petition(Struct, frozen=True):
    """A valid call that has yet to be permitted."""

    call: ToolCall
    tool: AnyTool
    arguments: Any
    context: ToolContext
    is_approved: bool = False

    def judge(self, gate: Gate) -> tuple[Action, Decision]:
        name, command = getattr(self.arguments, "path", None), getattr(self.arguments, "command", "")
        try:
            path = None if name is None else self.context.workspace.resolve(name)
            action = Action(
                self.call.name, self.tool.effect, name or "", path, command, self.is_approved, self.call.arguments
            )
            return action, gate.decide(action)
        except Exception as error:  # whatever cannot be judged does not run
            return Action(self.call.name, self.tool.effect), Decision("deny", f"it could not be checked ({error})")


async def permit(turn: Turn, gate: Gate, petition: Petition) -> tuple[Decision, str]:
    """Returns the decision and the diff that the call will make, if it makes one, or raises `Refused`."""
    call = petition.call
    action, decision = petition.judge(gate)
    try:
        if decision.verdict == "deny":
            raise Refused(decision.reason, prompt("results/denied", reason=decision.reason))
        diff = _preview(petition, decision)
        reason = (
            await _ask(turn, gate, petition, action, decision, diff) if decision.verdict == "ask" else decision.reason
        )
        if decision.verdict == "ask" and (petition.judge(gate)[0] != action or _preview(petition, decision) != diff):
            raise ToolError(f"{action.name} changed while the user was being asked. Read it again.")
    except Refused as refusal:
        turn.emit(Permission(call.id, call.name, False, encodable(refusal.reason)))
        raise
    turn.emit(Permission(call.id, call.name, True, encodable(reason)))
    return decision, diff


def _preview(petition: Petition, decision: Decision) -> str:
    try:
        return petition.tool.preview(petition.arguments, petition.context) if petition.tool.preview else ""
    except (ToolError, OSError):
        # Nobody is asked to approve a call that will fail, unless the failure could quote a guarded file.
        if decision.verdict == "ask" and not decision.guarded:
            raise
        return ""


async def _ask(turn: Turn, gate: Gate, petition: Petition, action: Action, decision: Decision, diff: str) -> str:
    rules = [] if decision.guarded or decision.once else gate.approvals.proposed(action.tool, decision.shell)
    what = "file changes" if action.effect is Effect.WRITE else " and ".join(f"`{rule}`" for rule in rules)
    if rules and action.effect is Effect.WRITE:  # to a person, the tools that change files are one thing
        rules = [name for name, tool in turn.engine.executor.tools.items() if tool.effect is Effect.WRITE]
    wider = (Choice("a", f"Yes to {what} in this conversation"), Choice("p", "Always, in this project"))
    reason = encodable(decision.reason)
    question = Question(
        id=new_id(),
        title=encodable(_title(petition, action, decision)),
        choices=(YES, *(wider if rules else ()), NO),
        reason=reason,
        command=action.command or _subject(petition),
        diff=encodable(diff),
        call=petition.call.id,
    )
    blocks = action.effect is not Effect.SWITCH_MODE  # a plan is finished whether or not it is taken up
    if not (answer := await turn.ask_user(question)):
        flags = " ".join(f"--allow {shlex.quote(rule)}" for rule in rules or [action.tool])
        fix = (
            "Run Omni in a terminal"
            if decision.guarded or decision.once
            else f"Use {flags}" + " or --mode auto" * (gate.mode != "auto")
        )
        why = f"{action.tool} needed approval, because {reason}, and nobody could be asked. {fix}."
        raise Refused(
            f"{reason}, and nobody could be asked", prompt("results/nobody-to-ask", reason=reason), why * blocks
        )
    if answer.choice == "n":
        for_model = prompt("results/refused", reason=answer.text or prompt("results/refused-no-reason"))
        raise Refused(answer.text or "you said no", for_model, f"You refused a call of {action.tool}." * blocks)
    turn.refusal = ""  # the person found a way that they do approve of
    if answer.choice == "y":
        return "you approved it"
    gate.approvals.grant(rules, "conversation" if answer.choice == "a" else "project")
    return f"you approved {what}"


def _subject(petition: Petition) -> str:
    """What a call that has neither a command nor a file would send."""
    arguments = petition.call.arguments
    if petition.tool.effect is Effect.EXTERNAL:
        return msgspec.json.format(msgspec.json.encode(arguments)).decode()
    return str(arguments.get("url") or arguments.get("text", ""))


def _title(petition: Petition, action: Action, decision: Decision) -> str:
    if action.effect is Effect.SWITCH_MODE:
        return f"Switch to build mode? The model says: {petition.arguments.reason}"
    if action.effect is Effect.EXECUTE:
        whose = " It is Omni's own, not the model's." * petition.call.by_harness
        return ("Run this outside the sandbox?" if decision.guarded else "Run this command?") + whose
    return f"Allow {action.tool}{f' {petition.context.workspace.name(action.path)}' if action.path else ''}?"
