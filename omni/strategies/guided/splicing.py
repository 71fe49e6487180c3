"""Putting a reply into text that has no grammar, line by line."""

from difflib import SequenceMatcher

from omni.strategies.guided.replies import Unusable
from omni.workspace.code.outline import Definition, Outline, reindent

ALIKE = 0.5  # from here up, one text is taken for an edited form of another
_NOT_REPEATED = "The reply must repeat the text that was shown, with the change made in it"


def splice(file: Outline, block: Definition | None, code: str, may_remove: bool) -> str:
    """Lines that the reply leaves out stay, unless the request is to remove something."""
    new = code.strip("\n").split("\n")
    if not block:
        return "\n".join([*file.lines, *[""] * bool(file.lines), *new, ""])
    old = file.lines[block.lead : block.end]
    new = reindent("\n".join(new), _margin(old, new[0]) if block.kind == "text" else block.indent).split("\n")
    steps = SequenceMatcher(None, [x.strip() for x in old], [x.strip() for x in new], autojunk=False).get_opcodes()
    is_unrelated = len(old) > 1 and all(step[0] != "equal" for step in steps)
    if is_unrelated and not may_remove and max(_likeness(line, new[0]) for line in old) < ALIKE:
        raise Unusable(_NOT_REPEATED)
    merged: list[str] = []
    for tag, old_start, old_end, new_start, new_end in steps:
        was, now = old[old_start:old_end], new[new_start:new_end]
        if tag == "equal" or (tag == "delete" and (not may_remove or len(was) > len(new))):
            merged += was
        elif tag == "replace" and len(was) > len(now):
            merged += _replace_likest(was, now, may_remove and len(was) <= len(new))
        else:
            merged += now
    return "\n".join([*file.lines[: block.lead], *merged, *file.lines[block.end :]]) + "\n" * file.text.endswith("\n")


def _replace_likest(was: list[str], now: list[str], may_remove: bool) -> list[str]:
    """Few lines came back for many: they stand for the run that they are most like."""
    if may_remove:
        return now
    wanted = "\n".join(now)
    likeness = [_likeness("\n".join(was[i : i + len(now)]), wanted) for i in range(len(was))]
    if max(likeness) < ALIKE:
        raise Unusable(_NOT_REPEATED)
    at = likeness.index(max(likeness))
    passed_over = [line for line in was[at : at + len(now)] if all(_likeness(line, one) < ALIKE for one in now)]
    return [*was[:at], *now, *passed_over, *was[at + len(now) :]]


def _margin(old: list[str], first: str) -> str:
    """A reply that holds only some inner lines has lost their indentation, which in YAML is their meaning."""
    likest = max(old, key=lambda line: _likeness(line, first))
    is_inner = first[:1].strip() and _likeness(likest, first) >= ALIKE
    return likest[: len(likest) - len(likest.lstrip())] if is_inner else ""


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.strip(), other.strip()).ratio()
