"""What a `Replay` holds: a reply's signed parts, and where its text and calls stood among them.

The text and the calls themselves come from the history, where they have been repaired and redacted.
"""

from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from omni.core.messages import AssistantMessage, Json, Replay

MAX_DEPTH = 32


class Slot(Struct, array_like=True):
    kind: Literal["kept", "text", "call"]
    fields: Json = {}  # all of a kept part; else what to add to the text's or the call's


def to_replay(model: str, slots: list[Slot]) -> Replay | None:
    """Parts that are nested very deeply are not kept, since no later request could be encoded with them."""
    if any(slot.fields for slot in slots) and all(_is_within(slot.fields, MAX_DEPTH) for slot in slots):
        return Replay(model, msgspec.json.encode(slots))
    return None


def _is_within(value: object, depth: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > 0 and all(_is_within(item, depth - 1) for item in inner)


def slots_of(message: AssistantMessage) -> list[Slot]:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(message.replay.data, type=list[Slot]) if message.replay else []
    return []


def arranged(message: AssistantMessage, text: Json, calls: list[Json]) -> list[Json]:
    """The parts in their first order. Those with no slot, such as calls that were recovered from text, go last."""
    waiting = {"text": [text] if message.text else [], "call": list(calls)}
    parts = []
    for slot in slots_of(message):
        if slot.kind == "kept":
            parts.append(slot.fields)
        elif waiting[slot.kind]:
            parts.append(waiting[slot.kind].pop(0) | slot.fields)
    return [*parts, *waiting["text"], *waiting["call"]]
