"""Holding a call to an agent's or a skill's rules."""

from pathlib import Path
from typing import TYPE_CHECKING, get_args

import msgspec

from omni.core.rules import Limits, Ruling, ToolRules
from omni.safety.shell.verdict import Verdict

if TYPE_CHECKING:
    from omni.safety.gate import Action

Judgement = tuple[Ruling, str]  # with what it is about


def judged(limits: Limits, action: "Action", shell: Verdict | None, project: Path) -> Judgement:
    if not limits.has(action.tool):
        return "deny", action.tool
    if shell:
        return _strictest([*_of_commands(limits, action, shell), *_of_redirects(limits, shell, project)])
    if not (rules := limits.rules_for(action.tool)):
        return "allow", ""
    subject = _subject(action, project)
    found: list[Judgement] = [(rules.ruling(subject), f"{action.tool} on {subject}")]
    if action.path and "pattern" in action.arguments:  # a rule that forbids may well be meant for the folder
        name = _name(action.path, project) + "/" * action.path.is_dir()
        found.append((ToolRules(rules.rules).ruling(name), f"{action.tool} in {name}"))
    return _strictest(found)


def _subject(action: "Action", project: Path) -> str:
    if named := action.arguments.get("pattern") or action.arguments.get("url"):
        return str(named)
    return _name(action.path, project) if action.path else msgspec.json.encode(action.arguments).decode()


def _name(path: Path, project: Path) -> str:
    return path.relative_to(project).as_posix() if path.is_relative_to(project) else path.as_posix()


def _of_commands(limits: Limits, action: "Action", shell: Verdict) -> list[Judgement]:
    found: list[Judgement] = []
    for rules in filter(None, map(limits.rules_for, {"bash", action.tool})):
        found += [(rules.ruling(command), f"`{command}`") for command in shell.commands]
        # A wrapper or a longer path can hide a program from a rule that forbids it, and must earn it nothing.
        strict = ToolRules(rules.rules)
        found += [(strict.ruling(text), f"`{text}`") for text in shell.programs if text not in shell.commands]
        if not shell.is_spelled_out:
            found += _unknown(rules)
    return found


def _of_redirects(limits: Limits, shell: Verdict, project: Path) -> list[Judgement]:
    found: list[Judgement] = []
    for writes, path in shell.redirects:
        tool, name = "write_file" if writes else "read_file", _name(Path(path), project)
        about = f"{'writing to' if writes else 'reading'} {name}"
        if writes and not limits.has(tool):
            found.append(("deny", about))
        elif rules := limits.rules_for(tool):
            found += [(rules.ruling(name), about)] if shell.is_spelled_out else _unknown(rules)
    return found


def _unknown(rules: ToolRules) -> list[Judgement]:
    """What cannot be read might fit any rule."""
    rulings = [rules.otherwise, *(rule.ruling for rule in rules.rules)]
    return [(ruling, "a command with variables, substitutions or control flow") for ruling in rulings]


def _strictest(found: list[Judgement]) -> Judgement:
    mildest: Judgement = ("allow", "")
    return max(found, key=lambda one: get_args(Ruling).index(one[0]), default=mildest)
