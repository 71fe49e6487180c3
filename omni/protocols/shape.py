"""Reads typed values from a protocol's front matter, and notes every one that has the wrong shape."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from omni.core.text import encodable, one_line
from omni.definitions.fields import nearest
from omni.definitions.frontmatter import Document, Keys
from omni.protocols.model import Fault

Item = TypeVar("Item")
MAX_NAME = 64
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


class Findings:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.faults: list[Fault] = []
        self.is_whole = True  # nothing that the rules rest on is missing


class Value:
    """One place in the front matter. A reading that fails notes why, and gives something empty."""

    def __init__(self, raw: Any, keys: Keys, findings: Findings, *, is_given: bool = True) -> None:
        self.raw, self._keys, self._findings, self.is_given = raw, keys, findings, is_given

    @property
    def line(self) -> int:
        return self._findings.document.line(*self._keys)

    @property
    def label(self) -> str:
        key = next((key for key in reversed(self._keys) if not key.isdigit()), "")
        return "An entry of " * bool(self._keys and self._keys[-1].isdigit()) + (
            f"`{one_line(key, 70)}`" if key else "The front matter"
        )

    def fault(self, problem: str, rule: str = "shape", *, breaks: bool = True) -> None:
        self._findings.faults.append(Fault(self.line, rule, encodable(problem)))
        self._findings.is_whole &= not breaks

    def __getitem__(self, key: str) -> "Value":
        is_given = isinstance(self.raw, dict) and key in self.raw
        return Value(self.raw[key] if is_given else None, (*self._keys, key), self._findings, is_given=is_given)

    def has(self, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        """These keys and no other, but for any that starts with `x-`."""
        if not self._is(dict, f"a set of keys, with {', '.join(required)}"):
            return
        known = [*required, *optional]
        meant = {key: nearest(key[:MAX_NAME], known) for key in self.raw if key not in known}
        for key, guess in meant.items():
            if not key.startswith("x-"):
                fix = f"Did you mean `{guess}`?" if guess else "Remove it, or start it with `x-`."
                self[key].fault(f"{self[key].label} is not a key here. {fix}", breaks=bool(guess))
            elif guess.startswith("x-"):
                self[key].fault(f"Omni ignores {self[key].label}. Did you mean `{guess}`?", "warning", breaks=False)
        for key in required:
            if key not in self.raw and key not in meant.values():
                is_prose = key in ("description", "intent", "title", "when", "rule", "signal", "spec")
                self.fault(f"{self.label} has no `{key}`. Add it.", breaks=not is_prose)

    def text(self, most: int) -> str:
        if not self._is(str, "text. Write some, in quotes if it is a number", breaks=False):
            return ""
        if not self.raw.strip():
            self.fault(f"{self.label} is empty. Write something.", breaks=False)
        elif len(self.raw) > most:
            self.fault(f"{self.label} has {len(self.raw):,} characters. Shorten it to {most:,}.", breaks=False)
        return encodable(self.raw.strip())

    def name(self) -> str:
        if not self._is(str, "a name, such as `test-report`"):
            return ""
        if len(self.raw) > MAX_NAME or not _NAME.fullmatch(self.raw):
            rule = f"Use up to {MAX_NAME} small letters and digits, with single hyphens between words."
            self.fault(f"`{one_line(self.raw, 70)}` is not a name. {rule}", breaks=False)
        return encodable(self.raw)

    def each(self, read: Callable[["Value"], Item], least: int = 1, rule: str = "shape") -> tuple[Item, ...]:
        if not self._is(list, "a list, such as [one, two]"):
            return ()
        if len(self.raw) < least:
            fix = "Add to it" if least > 1 or rule != "shape" else "Add an entry, or leave it out if it is optional"
            self.fault(f"{self.label} needs {least} or more entries. {fix}.", rule)
        return tuple(read(Value(raw, (*self._keys, str(n)), self._findings)) for n, raw in enumerate(self.raw))

    def names(self, least: int = 1, rule: str = "shape") -> tuple[str, ...]:
        return self.each(Value.name, least, rule)

    def entries(self) -> dict[str, "Value"]:
        return {key: self[key] for key in self.raw} if self._is(dict, "a set of keys", breaks=False) else {}

    def one_of(self, *choices: object) -> Any:
        if self.is_given and not any(self.raw == one and type(self.raw) is type(one) for one in choices):
            spelt = " or ".join(f'"{one}"' if isinstance(one, str) else str(one).lower() for one in choices)
            self.fault(f"{self.label} must be {spelt}. Write that.", breaks=False)
            return None
        return self.raw

    def flag(self) -> bool:
        return bool(self.one_of(True, False))

    def number(self, most: int, default: int) -> int:
        if type(self.raw) is int and 1 <= self.raw <= most:
            return self.raw
        if self.is_given:
            self.fault(f"{self.label} must be a whole number from 1 to {most}.", breaks=False)
        return default

    def _is(self, kind: type, wanted: str, *, breaks: bool = True) -> bool:
        if self.is_given and not isinstance(self.raw, kind):
            self.fault(f"{self.label} must be {wanted}.", breaks=breaks)
        return isinstance(self.raw, kind)
