"""From what is known of a model to the strategy that suits it."""

import re

from omni.core.policy import Strategy
from omni.core.profile import Profile
from omni.core.provider import ModelInfo

SMALL, LARGE = 4 * 10**9, 20 * 10**9  # parameters
_FRONTIER = (
    r"(?i)(?:^|[/.])(?:claude-|gpt-[4-9]|o[1-9]\b|gemini-|grok-|mimo-v\d|kimi-k\d|glm-(?:4\.[5-9]|[5-9])"
    r"|deepseek-(?:chat|reasoner|v[3-9])|minimax-m\d)"
)


def size_of(model: ModelInfo) -> float | None:
    """As the server gives it, or else as the name does. A mixture's "8x7b" counts as 56."""
    named = re.search(r"(?i)(?<![a-z\d.])(?:(\d+)x)?(\d+(?:\.\d+)?)b\b", model.name)
    return model.parameters or (int(named[1] or 1) * float(named[2]) * 10**9 if named else None)


def is_small(model: ModelInfo) -> bool:
    return (size_of(model) or LARGE) < SMALL


def needs_no_probe(model: ModelInfo) -> bool:
    """A known frontier model, or a script. A small model that borrows a famous name is still probed."""
    return model.adapter == "mock" or (bool(re.search(_FRONTIER, model.name)) and (size_of(model) or LARGE) >= LARGE)


def suited(model: ModelInfo, profile: Profile) -> tuple[Strategy, str]:
    """The strategy, and why."""
    if profile.stepped_down_to:
        return profile.stepped_down_to, f"it was stepped down in a real turn ({profile.stepped_down_because})"
    if profile.calls == "unknown":
        guess: Strategy = "guided" if is_small(model) else "lean" if model.native_tools else "text"
        return guess, "it reasons for too long to be probed, so its size decided"
    if profile.calls == "none":
        return "guided", "it made no valid tool call"
    if not profile.uses_results:
        return "guided", "it calls tools, but its edit did not rest on what the file said"
    if is_small(model):
        return "guided", f"it passed, but under {SMALL // 10**9}B parameters a model gets lost in longer tasks"
    if profile.calls == "text":
        return "text", "it makes calls only as text"
    if not profile.obeys or profile.verbose:
        return "lean", "it uses tools, but follows instructions loosely"
    if (size_of(model) or LARGE) < LARGE:
        return "lean", f"it uses tools well, and under {LARGE // 10**9}B parameters a short prompt serves best"
    return "full", "it passed every part of the probe"
