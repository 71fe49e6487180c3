"""What an agent or a skill may do with each tool. Rules only ever narrow what the mode allows."""

import re
from typing import Literal

from msgspec import Struct

Ruling = Literal["allow", "ask", "deny"]  # from the mildest


class Rule(Struct, frozen=True):
    pattern: re.Pattern[str]  # searched for in a call's subject: its command, resolved path, URL or pattern
    ruling: Ruling


class ToolRules(Struct, frozen=True):
    """The first rule that fits decides."""

    rules: tuple[Rule, ...] = ()
    otherwise: Ruling = "allow"

    def ruling(self, subject: str) -> Ruling:
        return next((rule.ruling for rule in self.rules if rule.pattern.search(subject)), self.otherwise)


class Limits(Struct, frozen=True):
    """A tool is named as Omni names it. A name may end in `*`, as in `mcp__github__*`."""

    tools: tuple[str, ...] | None = None  # `None` is every tool
    without: tuple[str, ...] = ()
    rules: dict[str, ToolRules] = {}

    def has(self, tool: str) -> bool:
        return (self.tools is None or _named(tool, self.tools)) and not _named(tool, self.without)

    def rules_for(self, tool: str) -> ToolRules | None:
        return self.rules.get(tool) or next((one for name, one in self.rules.items() if _named(tool, [name])), None)


def _named(tool: str, names: "tuple[str, ...] | list[str]") -> bool:
    return any(tool == name or (name.endswith("*") and tool.startswith(name[:-1])) for name in names)
