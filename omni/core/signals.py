"""What a detector can report, and what the ladder can do about it."""

from typing import Literal

from msgspec import Struct

Rung = Literal["observe", "nudge", "redirect", "step_down", "escalate", "ask", "stop"]  # from the mildest
SignalKind = Literal[
    "repeat",
    "runaway",
    "empty",
    "cut_off",
    "invented_tool",
    "invented_work",
    "errors",
    "stopped_early",
    "stuck",
    "open_steps",
    "delegation",
]


class Signal(Struct, frozen=True):
    kind: SignalKind
    detail: str  # what was seen, as a sentence for the user
