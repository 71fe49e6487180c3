"""Gathers a file's restrictions. Each one can only take away from what the others leave."""

from collections.abc import Iterable

from omni.core.rules import Limits, ToolRules
from omni.definitions.fields import Fields, folded, nearest
from omni.definitions.patterns import both
from omni.definitions.toolnames import FOREIGN, LACKING, SHELL, omni_names


class Narrowing:
    def __init__(self, fields: Fields, tools: frozenset[str], is_foreign: bool) -> None:
        self.fields, self.tools, self.is_foreign = fields, tools, is_foreign
        self._only: tuple[str, ...] | None = None
        self._without: list[str] = []
        self._rules: dict[str, ToolRules] = {}

    def names(self, name: str) -> tuple[str, ...]:
        return omni_names(name, self.tools, self.is_foreign)

    def restricted_names(self, name: str, *keys: str) -> tuple[str, ...]:
        """A restriction on a misspelt tool would leave the real one free."""
        if not (names := self.names(name)) and folded(name) not in LACKING and folded(name) not in FOREIGN:
            meant = nearest(name, [*FOREIGN, *self.tools])
            fix = f"Did you mean `{meant}`?" if meant else f"Use mcp__SERVER or one of {', '.join(sorted(self.tools))}."
            raise self.fields.invalid(f"`{name}` is not a tool. {fix}", *keys)
        return names

    def keep_only(self, names: Iterable[str]) -> None:
        new, old = tuple(dict.fromkeys(names)), self._only
        if old is not None:
            new = tuple(dict.fromkeys([*filter(Limits(new).has, old), *filter(Limits(old).has, new)]))
        self._only = new

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            self._without += SHELL if name == "bash" else [name]

    def restrict(self, tool: str, rules: ToolRules, *keys: str) -> None:
        self._rules[tool] = self._joined(tool, rules, self._rules.get(tool, ToolRules()), keys)
        if {rules.otherwise, *(rule.ruling for rule in rules.rules)} == {"deny"}:
            self.remove([tool])

    def limits(self) -> Limits:
        without = tuple(dict.fromkeys(self._without))
        only = self._only and tuple(filter(Limits(without=without).has, self._only))
        rules = {}
        # Only the first name that fits a tool is consulted, so it must carry the rules of the wider ones too.
        for tool in sorted(self._rules, key=lambda name: (name.endswith("*"), -len(name))):
            own = self._rules[tool]
            for wider in (f"{tool[:length]}*" for length in range(len(tool) + 1)):
                if wider != tool and (more := self._rules.get(wider)):
                    own = self._joined(tool, own, more, ())
            if own != ToolRules():
                rules[tool] = own
        return Limits(only, without, {tool: one for tool, one in rules.items() if tool not in without})

    def _joined(self, tool: str, one: ToolRules, other: ToolRules, keys: tuple[str, ...]) -> ToolRules:
        if (joined := both(other, one)) is None:
            raise self.fields.invalid(f"`{tool}` has two different sets of rules. Keep one.", *keys)
        return joined
