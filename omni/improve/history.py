"""Reading the verdicts, and taking a promotion back."""

import time

from msgspec.structs import replace

from omni.core.errors import UsageError
from omni.core.policy import Policy
from omni.core.text import columns, one_line
from omni.store.journal import Entry, Journal, standing


def history(journal: Journal, model: str | None, configured: Policy) -> str:
    entries = journal.entries(model)
    tops = _tops(entries, configured)
    rows: list[tuple[str, ...]] = [
        (_when(one), one.id, one.model, one.verdict + ", standing" * (one in tops), one_line(one.change, 70))
        for one in entries
    ]
    return columns(rows) or "Nothing has been tried yet. `omni improve` starts."


def explained(entry: Entry) -> str:
    return "\n".join([f"{entry.id} {entry.verdict}: {entry.change}", *(f"  {reason}" for reason in entry.reasons)])


def explain(journal: Journal, model: str | None, fragment: str) -> str:
    parts = []
    for entry in _about(journal, model, fragment):
        trials = [f"    {old} {new}" for old, new in zip(entry.trials[::2], entry.trials[1::2], strict=False)]
        heading = ["  The last hash of each trial's trace, current and candidate:"] * bool(trials)
        parts.append(
            "\n".join([f"{_when(entry)} {entry.model}", explained(entry), f"  {entry.policy}", *heading, *trials])
        )
    return "\n\n".join(parts)


def roll_back(journal: Journal, model: str | None, configured: Policy) -> str:
    tops = _tops(journal.entries(model), configured)
    if len(tops) != 1:
        which = f"Give --model: {', '.join(sorted(one.model for one in tops))}."
        raise UsageError(which if tops else "No promoted policy is standing under this config's `policy`.")
    journal.add(replace(tops[0], verdict="rolled back", reasons=("You rolled it back.",), trials=()))
    return f"Rolled back {tops[0].id} ({tops[0].change}). {tops[0].model} has the policy from before it."


def quarantine(journal: Journal, model: str | None, fragment: str, reason: str) -> str:
    latest = {one.model: one for one in _about(journal, model, fragment)}
    for entry in latest.values():
        journal.add(replace(entry, verdict="quarantined", reasons=(reason or "You quarantined it.",), trials=()))
    return f"Quarantined {entry.id} for {', '.join(latest)}: it is not used, and will not be proposed again."


def _tops(entries: list[Entry], configured: Policy) -> list[Entry]:
    """Each model's latest promotion that has not been taken back, nor lapsed with a change of the config."""
    models = (standing([one for one in entries if one.model == name]) for name in {one.model for one in entries})
    return [*{one.model: one for own in models for one in own if one.configured == configured.id}.values()]


def _about(journal: Journal, model: str | None, fragment: str) -> list[Entry]:
    found = [one for one in journal.entries(model) if fragment and one.id.startswith(fragment)]
    if len({one.id for one in found}) != 1:
        problem = f"{fragment!r} fits several policies" if found else f"There is no policy {fragment!r}"
        raise UsageError(f"{problem}. `omni improve history` lists them.")
    return found


def _when(entry: Entry) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.time / 1000))
