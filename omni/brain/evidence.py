"""Whether a plan's step happened, judged by the calls and the files, and never by what the model says."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct

from omni.core.plans import PlanStep, StepState

_RUNS = r"(?i)\W*(?:(?:finally|then|re)\W*)?(?:run|execute|verify|test|confirm|validate|install|build|compile|commit)\b"
_LOOKS = (
    r"(?i)\W*(?:read|open|inspect|locate|review|find|look|identify|examine|understand|search|check|analy[sz]e|explore"
    r"|investigate|determine|decide|navigate|consider|save|note)\b"
    r"(?!.*\b(?:and|then) (?:add|change|fix|replace|update)\b)"
)
_FILE = re.compile(r"[\w./-]{1,200}\.[A-Za-z]\w{0,6}")


class Evidence(Struct):
    """What has happened since a step began."""

    changed: Collection[str] = ()
    calls: int = 0  # that worked
    last_command: bool | None = None  # whether it worked, if one ran that does more than read
    failure: str = ""


def kind_of(step: PlanStep) -> Literal["run", "look", "change"]:
    return "run" if re.match(_RUNS, step.text) else "look" if re.match(_LOOKS, step.text) else "change"


def outcome(step: PlanStep, seen: Evidence, changed_before: Collection[str]) -> StepState | None:
    """`None` if nothing shows that it was even tried."""
    kind = kind_of(step)
    if kind == "look":
        return "done" if seen.calls else "skipped"
    if kind == "run" and seen.last_command is not None:
        return "done" if seen.last_command else "failed"
    if seen.changed:
        return "done"
    if seen.failure:
        return "failed"
    if kind == "change" and seen.last_command and not _FILE.search(step.text):
        return "done"  # such as a change to a database, where no file shows it
    # It may have been part of an earlier change, or needed only a look, but nothing shows that it was done.
    is_excused = files_of(step, changed_before) if kind == "change" else seen.calls
    return "skipped" if is_excused else None


def files_of(step: PlanStep, among: Collection[str]) -> set[str]:
    """Those of these files that the step names."""
    named = [name.removeprefix("./") for name in _FILE.findall(step.text)]
    return {path for path in among if any(f"/{path}".endswith(f"/{name}") for name in named)}


def was_done_ahead(step: PlanStep, earlier: Sequence[PlanStep], changed: Collection[str]) -> bool:
    """A file of its own has changed, which no earlier step accounts for."""
    theirs = set().union(*(files_of(one, changed) for one in earlier if kind_of(one) == "change"))
    return kind_of(step) == "change" and bool(files_of(step, changed) - theirs)
