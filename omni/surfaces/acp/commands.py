"""Slash commands, in an editor."""

from acp import schema

from omni.core.commands import Submit
from omni.core.lines import is_command
from omni.session.session import Session

# The first three would change the conversation's id, and the editor would load the wrong one next time.
_LEFT_TO_THE_EDITOR = {
    "clear": "Start a new conversation in the editor instead.",
    "continue": "Open the conversation from the editor's history instead.",
    "fork": "Run /fork in a terminal, then open the copy from the editor's history.",
    "exit": "Close the conversation in the editor instead.",
    "quit": "Close the conversation in the editor instead.",
    "theme": "The colours here are the editor's.",
}


def withdraw_unfit(session: Session) -> None:
    """So that they cannot run, and /help leaves them out."""
    for name in _LEFT_TO_THE_EDITOR:
        del session.command_table[name]


def why_unfit(submit: Submit) -> str:
    """Empty unless it is one of the commands that were withdrawn."""
    name = submit.text.split()[0][1:].lower() if is_command(submit.text) else ""
    return f"/{name} does not work in an editor. {_LEFT_TO_THE_EDITOR[name]}" if name in _LEFT_TO_THE_EDITOR else ""


def available(session: Session) -> schema.AvailableCommandsUpdate:
    listed = [
        schema.AvailableCommand(name=one.name, description=one.summary, input=_input(one.arguments))
        for one in session.commands
    ]
    return schema.AvailableCommandsUpdate(available_commands=listed)


def _input(usage: str) -> schema.AvailableCommandInput | None:
    return schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=usage)) if usage else None
