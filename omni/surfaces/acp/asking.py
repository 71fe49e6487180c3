"""Putting a question to the editor's user."""

from acp import schema
from acp.core import AgentSideConnection

from omni.core.commands import Answer
from omni.core.events import Question
from omni.core.text import revealed

NO = "n"
_KINDS: dict[str, schema.PermissionOptionKind] = {"a": "allow_always", "p": "allow_always", NO: "reject_once"}


async def by_options(
    editor: AgentSideConnection, session_id: str, question: Question, call: schema.ToolCallUpdate
) -> Answer:
    options = [
        schema.PermissionOption(option_id=one.key, name=revealed(one.label), kind=_KINDS.get(one.key, "allow_once"))
        for one in question.choices
    ]
    outcome = (await editor.request_permission(session_id, call, options)).outcome
    return _picked(question, outcome.option_id if isinstance(outcome, schema.AllowedOutcome) else NO)


async def by_form(editor: AgentSideConnection, session_id: str, question: Question) -> Answer:
    """Words of the user's own outweigh a choice."""
    choices = [schema.EnumOption(const=one.key, title=revealed(one.label)) for one in question.choices if one.key != NO]
    fields = {"choice": schema.ElicitationStringPropertySchema(title="Pick one", one_of=choices)} if choices else {}
    fields["text"] = schema.ElicitationStringPropertySchema(
        title="Or write an answer" if choices else "Your answer", default=question.draft or None
    )
    form = schema.ElicitationSchema(type="object", properties={**fields})
    mode = schema.ElicitationFormSessionMode(session_id=session_id, requested_schema=form)
    response = await editor.create_elicitation(revealed(question.title), mode)
    filled = (response.content or {}) if isinstance(response, schema.AcceptElicitationResponse) else {}
    if text := str(filled.get("text", "")).strip():
        return Answer(question.id, NO, text)
    return _picked(question, filled.get("choice"))


def _picked(question: Question, key: object) -> Answer:
    """The session ignores a choice that it did not offer, and would wait for ever."""
    return Answer(question.id, next((one.key for one in question.choices if one.key == key), NO))
