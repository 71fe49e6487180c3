"""What crosses the WebSocket: the commands and events of `core`, and two frames of the server's own."""

import msgspec
from msgspec import Struct

from omni.core import events as ev
from omni.core.commands import Command
from omni.core.messages import Json
from omni.surfaces import wording

VERSION = 1
MAX_MESSAGE_BYTES = 10_000_000


class CommandHelp(Struct, frozen=True):
    name: str
    arguments: str
    summary: str


class Hello(Struct, frozen=True, tag_field="type", tag="server.hello"):
    """The first frame. The events that follow are those after `after`; if that is 0, forget any earlier ones."""

    session: str
    stream: str  # within which `seq` counts
    after: int
    commands: list[CommandHelp]
    wire: int = VERSION


class Failure(Struct, frozen=True, tag_field="type", tag="server.error"):
    """A message was not understood, or the conversation cannot be opened. The socket is closed if it is `fatal`."""

    message: str
    fatal: bool = False


class Stamp(Struct, frozen=True, omit_defaults=True):
    """What the server adds to each event. `line` is how the terminal words it, where it has a wording."""

    seq: int
    line: wording.Line | None = None


_ENCODER, _COMMANDS = msgspec.json.Encoder(), msgspec.json.Decoder(Command)


def encoded(frame: object) -> str:
    return _ENCODER.encode(frame).decode()


def stamped(seq: int, event: ev.Event) -> str:
    return f"{encoded(Stamp(seq, _line(event)))[:-1]},{encoded(event)[1:]}"


def command_in(message: str | bytes) -> Command | Failure:
    try:
        command: Command = _COMMANDS.decode(message)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        return Failure(f"That is not a command: {str(error)[:200]}. /api/schema describes the commands.")
    return command


def _line(event: ev.Event) -> wording.Line | None:
    match event:
        case ev.TextDelta() | ev.ReasoningDelta():
            return None
        case ev.ToolStart():
            return wording.Line(wording.call_subject(event.arguments, 500))
        case ev.ChildEvent():
            return _line(event.event)
        case ev.TurnEnd():
            summary = f"{wording.turn_outcome(event)} · {wording.turn_cost(event)}"
            return wording.Line(summary, "good" if event.status == "done" else "bad")
        case ev.Plan():
            return wording.Line(wording.plan_heading(event))
        case ev.ProtocolProgress() | ev.ProtocolEnd():
            return wording.Line(wording.protocol_heading(event))
    return wording.event_line(event)


def schema() -> Json:
    """A JSON Schema that any frame fits, in either direction."""
    kinds = (Command, Hello | Failure, ev.Event, Stamp)
    (command, own, event, stamp), parts = msgspec.json.schema_components(kinds, ref_template="#/$defs/{name}")
    frames = {"ClientFrame": command, "ServerFrame": {"anyOf": [own, {"allOf": [event, stamp]}]}}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Omni's wire, version {VERSION}",
        "anyOf": [{"$ref": f"#/$defs/{name}"} for name in frames],
        "$defs": frames | parts,
    }
