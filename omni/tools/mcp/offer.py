"""Which tools are in the prompt. Each change costs a local model its prompt cache, so changes are few, at the end."""

import json
from collections.abc import Iterable, Mapping, Sequence

from omni.core.tool import ToolSpec
from omni.tools.base import AnyTool

MAX_UNASKED = 40  # tools of one server; more would bury the built-in ones, even in a large window
_ENVELOPE_BYTES = 36  # what a wire wraps around each spec


class Offer:
    def __init__(self, tools: Mapping[str, AnyTool]) -> None:
        self._tools = tools
        self._shown: list[str] = []
        self._pinned: list[str] = []
        self._suggested: list[Sequence[str]] = []
        self._loaded: list[str] = []

    def pin(self, name: str) -> None:
        """Always shown: without these, the rest cannot be reached."""
        self._pinned.append(name)
        self._shown.append(name)

    def suggest(self, names: Sequence[str]) -> None:
        """Shown together if there is room for them all. Half a server would hide that there is more to find."""
        self._suggested.append(names)

    def load(self, names: Sequence[str]) -> None:
        """Shown even if older ones must go. Best first."""
        self._loaded += names

    def specs(self, budget: int) -> list[ToolSpec]:
        shown = self._existing(self._shown)
        loaded: list[str] = []
        for name in self._existing(self._loaded):
            if self._size([*self._pinned, *loaded, name]) <= budget:
                loaded.append(name)
        shown = self._existing([*shown, *loaded])
        for group in self._suggested:
            if self._size(grown := self._existing([*shown, *group])) <= budget:
                shown = grown
        if self._size(shown) > budget:
            # Down to half, so that the next few loads only add.
            for name in [name for name in shown if name not in self._pinned and name not in loaded]:
                if self._size(shown) > budget // 2:
                    shown.remove(name)
        self._shown, self._suggested, self._loaded = shown, [], []
        return [self._tools[name].spec for name in shown]

    def _existing(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if name in self._tools]

    def _size(self, names: Iterable[str]) -> int:
        specs = (self._tools[name].spec for name in names)
        return sum(
            len(json.dumps({"name": spec.name, "description": spec.description, "parameters": spec.parameters}))
            + _ENVELOPE_BYTES
            for spec in specs
        )
