"""Reads typed values from front matter, and accounts for the keys that nothing read."""

import re
from collections.abc import Collection
from typing import Any

from omni.core.text import encodable
from omni.definitions.frontmatter import Document, Invalid

_GUARDS = ("tools", "toolsOnly", "disallowedTools", "permissions", "permissionDefault", "permissionMode")
_RESTRICTING = (
    r"(dis)?allow.*|den(y|ied).*|permis.*|readonly|sandbox.*|(block|forbid|exclu|disabl|restrict|enabl).*tools?"
    r"|tools?(den|allow|block|restrict|permis|polic|access).*|bash|edit|write|read|webfetch|writefile|readfile|multiedit"
)
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def folded(key: str) -> str:
    """`maxIterations`, `max_iterations` and `max-iterations` are one key."""
    return key.lower().replace("_", "").replace("-", "").strip()


def nearest(word: str, known: Collection[str]) -> str:
    """What this may be a misspelling of."""
    from difflib import get_close_matches

    names = {folded(name): name for name in known}
    return next((names[match] for match in get_close_matches(folded(word), names, 1, 0.75)), "")


class Fields:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.remarks: list[str] = []
        self._unread = dict(document.values)

    def invalid(self, problem: str, *keys: str) -> Invalid:
        return Invalid(self.document.line(*keys), problem)

    def take(self, *names: str) -> tuple[str, Any]:
        """The key as it is written, or "" if it is absent, and its value."""
        wanted = set(map(folded, names))
        keys = [key for key in self._unread if folded(key) in wanted]
        if len(keys) > 1:
            raise self.invalid(f"`{keys[0]}` and `{keys[1]}` are the same setting. Keep one.", keys[1])
        return (keys[0], self._unread.pop(keys[0])) if keys else ("", None)

    def text(self, *names: str) -> str:
        key, value = self.take(*names)
        if isinstance(value, dict | list):
            raise self.invalid(f"`{key}` must be text. Put it in quotes.", key)
        return "" if value is None else encodable(str(value).strip())

    def words(self, *names: str) -> tuple[str, ...]:
        key, value = self.take(*names)
        items = value.split(",") if isinstance(value, str) else [] if value is None else value
        if not isinstance(items, list) or not all(isinstance(item, str | int) for item in items):
            raise self.invalid(f"`{key}` must be a list. Write it as `{key}: [one, two]`.", key)
        return tuple(word for item in items if (word := str(item).strip()))

    def flag(self, *names: str) -> bool:
        key, value = self.take(*names)
        if key and str(value).lower() not in _FLAGS:
            raise self.invalid(f"`{key}` must be true or false.", key)
        return bool(key) and _FLAGS[str(value).lower()]

    def number(self, *names: str) -> int | None:
        key, value = self.take(*names)
        if key and not re.fullmatch("[1-9][0-9]{0,8}", str(value)):
            raise self.invalid(f"`{key}` must be a whole number above 0.", key)
        return int(value) if key else None

    def choice(self, name: str, choices: tuple[str, ...]) -> Any:
        """The first choice is the default."""
        key, value = self.take(name)
        if key and value not in choices:
            raise self.invalid(f"`{key}` must be one of {', '.join(choices)}.", key)
        return value if key else choices[0]

    def finish(self) -> tuple[str, ...]:
        """The remarks. A key that may have been meant to restrict something is refused."""
        for key in self._unread:
            meant = nearest(key, (*_GUARDS, "permission_overrides", "disable-model-invocation"))
            if meant or re.fullmatch(_RESTRICTING, folded(key)) or re.match(r"(?i)(tools|permissions?)[^\w-]", key):
                fix = f"Did you mean `{meant}`?" if meant else "Say it under `tools` or `permissions`, or remove it."
                raise self.invalid(f"`{key}` looks like a restriction, but is not a known key. {fix}", key)
        unused = [f"No effect in Omni: {', '.join(self._unread)}."] if self._unread else []
        return tuple(dict.fromkeys([*self.remarks, *unused]))
