"""The lists that a person picks from. Picking an option is sending its slash command."""

import asyncio
import shlex
import time
from typing import TYPE_CHECKING

from msgspec import Struct

from omni.core.text import count, one_line
from omni.session import queries

if TYPE_CHECKING:
    from omni.session.session import Session

MAX_CONVERSATIONS = 200


class Option(Struct, frozen=True):
    label: str
    detail: str
    command: str
    other_command: str = ""


async def models(session: "Session") -> list[Option]:
    """The one in use, then those of each server that is set up."""
    current = session.engine.provider.info
    chooser = session.chooser
    listings = await asyncio.gather(*map(chooser.offers, chooser.set_up(current)))
    found = {current.label: "in use"}
    for label, detail in (offer for listing in listings for offer in listing):
        found.setdefault(label, detail)
    return [Option(label, detail, f"/model {shlex.quote(label)}") for label, detail in found.items()]


async def conversations(session: "Session", words: str) -> list[Option]:
    """This project's, newest first, in which all the words were said. The open one comes last."""
    found = await queries.conversations(session.setup, words, MAX_CONVERSATIONS)
    return [
        Option(
            one.title,
            f"{'this one' if one.id == session.id else ago(one.updated / 1000)} · {count(one.turns, 'turn')}",
            f"/continue {shlex.quote(one.id)}",
            f"/fork {shlex.quote(one.id)}",
        )
        for one in sorted(found, key=lambda one: one.id == session.id)
    ]


def rewind_points(session: "Session") -> list[Option]:
    turns = reversed(session.record.timeline.turns)
    return [Option(f"{t.number}. {one_line(t.prompt, 200)}", t.outcome, f"/rewind {t.number}") for t in turns]


def ago(moment: float) -> str:
    passed = time.time() - moment
    for seconds, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        if passed >= seconds:
            return f"{count(int(passed // seconds), unit)} ago"
    return "just now"
