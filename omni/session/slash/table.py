"""Declaring a slash command, and running a line."""

import re
import shlex
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from omni.core.errors import UsageError
from omni.core.text import columns

if TYPE_CHECKING:
    from omni.session.session import Session

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[str]])


class SlashCommand(Struct, frozen=True):
    name: str
    arguments: str  # as shown in /help, a word for each; brackets are optional, and TEXT is the rest as typed
    summary: str
    run: Callable[..., Awaitable[str]]
    during_a_turn: bool  # otherwise it waits for the turn to end

    @property
    def first_words(self) -> list[str]:
        """What its first argument can be, if the usage spells that out."""
        return re.findall(r"\b[a-z]+\b", self.arguments.partition(" ")[0])


COMMANDS: dict[str, SlashCommand] = {}


def command(usage: str, summary: str, *, during_a_turn: bool = True) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        name, _, arguments = usage.partition(" ")
        COMMANDS[name] = SlashCommand(name, arguments, summary, handler, during_a_turn)
        return handler

    return register


def runs_during_a_turn(session: "Session", line: str) -> bool:
    found = session.command_table.get(line.split()[0][1:].lower())
    return not found or found.during_a_turn


def takes_lines(session: "Session", text: str) -> bool:
    """Whether this starts with a command whose argument is free text, which may then run over several lines."""
    word = text[:200].split(None, 1)[0].lower() if text.startswith("/") else ""
    return word[1:] in session.command_table and "TEXT" in session.command_table[word[1:]].arguments


async def run(session: "Session", line: str) -> str:
    name = line.split()[0][1:].lower()
    if not (found := session.command_table.get(name)):
        from difflib import get_close_matches

        guess = "".join(f" Did you mean /{alike}?" for alike in get_close_matches(name, session.command_table, 1))
        raise UsageError(f"There is no /{name}.{guess} /help lists the commands.")
    wanted = found.arguments.split()
    try:
        words = (line.strip().split(None, len(wanted)) if "TEXT" in found.arguments else shlex.split(line))[1:]
    except ValueError as error:
        raise UsageError(f"{error} in {line.strip()}") from None
    most = len(words) if "..." in found.arguments else len(wanted)
    if not sum(not word.startswith("[") for word in wanted) <= len(words) <= most:
        raise UsageError(f"Usage: /{name} {found.arguments}".strip())
    return await found.run(session, *words)


@command("help", "List the commands")
async def _help(session: "Session") -> str:
    return columns([(f"/{one.name} {one.arguments}", one.summary) for one in session.commands])
