"""Standing approvals. A rule is a tool's name, or the words that a command begins with."""

import shlex
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

from omni.core.errors import UsageError
from omni.safety.shell.verdict import Part, Verdict
from omni.safety.trust import Trust

Scope = Literal["config", "run", "conversation", "project"]


class Approvals:
    def __init__(
        self, trust: Trust, project: Path, tools: Collection[str], configured: Iterable[str], given: Iterable[str]
    ) -> None:
        self._trust, self._project, self._tools = trust, project, tools
        self._held: dict[str, Scope] = dict.fromkeys(map(_tidy, configured), "config")
        self._held |= dict.fromkeys(map(_tidy, given), "run")

    def listed(self) -> dict[str, Scope]:
        """The project's are read each time, so that revoking one reaches every running Omni."""
        return self._held | dict.fromkeys(self._trust.approvals(self._project), "project")

    def grant(self, rules: Iterable[str], scope: Scope) -> None:
        for rule in rules:
            if scope == "project":
                self._trust.approve(self._project, rule)
            else:
                self._held[rule] = scope

    def revoke(self, rule: str) -> None:
        if self.listed().get(rule) == "project":
            self._trust.revoke(self._project, rule)
        self._held.pop(rule, None)

    def covering(self, tool: str, verdict: Verdict | None) -> str:
        """The rule or rules that approve a call, or nothing. Every part of a command needs one."""
        rules = self.listed()
        # `bash` stands for every way to run a command, and `mcp__SERVER` for all of that server's tools.
        names = (tool, "bash") if verdict else (tool, "__".join(tool.split("__")[:2]))
        if named := next((name for name in names if name in rules), ""):
            return named
        prefixes = [tuple(shlex.split(rule)) for rule in rules if rule not in self._tools]
        found = [_prefix_of(part, prefixes) for part in (verdict and verdict.parts) or ()]
        return ", ".join(dict.fromkeys(found)) if found and all(found) else ""

    def proposed(self, tool: str, verdict: Verdict | None) -> list[str]:
        """What to offer a person who wants not to be asked this again."""
        if not verdict:
            return [tool]
        from omni.safety.shell.prefixes import suggested_prefix

        if not verdict.parts or not all(part.is_plain for part in verdict.parts):
            return []
        rules = list(dict.fromkeys(shlex.join(suggested_prefix(part)) for part in verdict.parts))
        return [] if any(rule in self._tools for rule in rules) else rules  # `bash` alone would mean every command


def _prefix_of(part: Part, prefixes: list[tuple[str, ...]]) -> str:
    fitting = (prefix for prefix in prefixes if part.is_plain and prefix and part.words[: len(prefix)] == prefix)
    return shlex.join(next(fitting, ()))


def _tidy(rule: str) -> str:
    try:
        words = shlex.split(rule)
    except ValueError:
        words = []
    if not words or any(word in ("&&", "||", "|", ";", "*") for word in words):
        raise UsageError(f"{rule!r} is not a rule. Give a tool's name, or how one command begins, such as 'npm test'.")
    return shlex.join(words)
