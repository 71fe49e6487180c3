"""Reads a custom command's file, and fills in its arguments."""

import re
from collections.abc import Mapping

from omni.definitions.fields import Fields
from omni.definitions.finding import Source
from omni.definitions.kinds import CustomCommand
from omni.definitions.skills import description_of, ignore_grants

# `$10` and `$1.50` are prices.
_PIECE = r"!`(?P<shell>[^`\n]+)`|\$ARGUMENTS(?:\[(?P<index>[0-9]{1,3})\])?|\$(?P<number>[0-9])(?![.,]?[0-9])"
_WORD = r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)"""


def read_command(source: Source, fields: Fields, name: str) -> CustomCommand:
    ignore_grants(fields)
    fields.take("disable-model-invocation")  # only the user runs a command
    _, hint = fields.take("argument-hint")
    return CustomCommand(
        name=name,
        description=description_of(fields),
        body=fields.document.body,
        path=source.path,
        origin=source.origin,
        hint=f"[{', '.join(map(str, hint))}]" if isinstance(hint, list) else str(hint or ""),
        agent=fields.text("agent"),
        last_takes_rest=source.dialect != "claude",
        remarks=fields.finish(),
    )


def shell_pieces(command: CustomCommand) -> list[str]:
    """The commands in its !`...` pieces. They come from the file alone, never from the arguments."""
    return [piece["shell"] for piece in re.finditer(_PIECE, command.body) if piece["shell"]]


def expand(command: CustomCommand, arguments: str, outputs: Mapping[str, str] | None = None) -> str:
    """In one pass, so that arguments and `outputs`, which stand in for shell pieces, stay text."""
    arguments = arguments.strip()
    words = ["".join(groups) for groups in re.findall(_WORD, arguments)]
    places = [piece for piece in re.finditer(_PIECE, command.body) if not piece["shell"]]
    numbers = {int(place["number"]) for place in places if place["number"]}
    first = 0 if 0 in numbers else 1  # Claude Code now counts from $0; opencode and older files, from $1

    def filled(piece: re.Match[str]) -> str:
        if piece["shell"]:
            return (outputs or {}).get(piece["shell"], piece[0])
        if piece["number"]:
            at = int(piece["number"]) - first
            takes_rest = command.last_takes_rest and int(piece["number"]) == max(numbers)
            return " ".join(words[at : None if takes_rest else at + 1])
        return "".join(words[int(piece["index"]) :][:1]) if piece["index"] else arguments

    text = re.sub(_PIECE, filled, command.body)
    return f"{text}\n\n{arguments}" if arguments and not places else text
