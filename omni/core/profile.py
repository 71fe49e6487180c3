"""What is known of a model."""

from typing import Literal

from msgspec import Struct

from omni.core.policy import Strategy


class Profile(Struct, frozen=True, kw_only=True):
    """The probe's findings, and any step down that real turns have called for since."""

    calls: Literal["native", "text", "none", "unknown"]  # unknown: it used up the probe on reasoning
    uses_results: bool
    obeys: bool
    verbose: bool
    tokens: int = 0  # that the probe took
    stepped_down_to: Strategy | None = None
    stepped_down_because: str = ""
