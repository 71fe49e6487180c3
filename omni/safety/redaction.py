"""Keeping known secrets from the model, the screen and the disk."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from hashlib import blake2s
from typing import Any, TypeVar

import msgspec

from omni.core.errors import ToolError
from omni.safety.secrets import is_secret_variable

Value = TypeVar("Value")
SHORTEST = 8
_FEW = 200  # up to this many secrets, a search for each is quicker than one pass in Python
_MARK = r"\[REDACTED-[0-9a-f]{6}\]"
# Each shape comes with a piece of plain text that any match holds, which is far quicker to look for.
_SHAPES = {
    "PRIVATE KEY": r"-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,40}-----"
    r"(?:(?:\s|\\n)+[\w+/=:,-]{4,})+(?:[A-Z ]{0,50}KEY[A-Z ]{0,40}-----)?",
    "sk-": r"(?<![\w-])sk-(?=[\w-]*\d)[\w-]{24,}",
    "_live_": r"\b[rs]k_live_\w{16,}",
    "gh": r"\bgh[pousr]_\w{30,}",
    "github_pat_": r"\bgithub_pat_\w{30,}",
    "glpat-": r"\bglpat-[\w-]{20,}",
    "xox": r"\bxox[abprs]-[\w-]{20,}",
    "AKIA": r"\bAKIA[A-Z0-9]{16}\b",
    "AIza": r"\bAIza[\w-]{35}",
    "hf_": r"\bhf_[A-Za-z0-9]{32,}",
    "npm_": r"\bnpm_[A-Za-z0-9]{36}",
    "pypi-AgE": r"\bpypi-AgE[\w-]{50,}",
}
_SETTING = (
    r"""(?m)(?:^|(?<=[{,]))[ \t]*(?:export +|- +)?["']?([\w.-]+)["']?[ \t]*[=:][ \t]*"""
    r"""(?:"([^"\n]*)"|'([^'\n]*)'|(?!\[?\{)(\S+))"""
)
# A password in a .netrc, and one line of a key, which may be shown without the key's first line.
_UNNAMED = r"(?m)(?:^|\s)password[ \t]+([^\s=:]\S*)|^([A-Za-z0-9+/]{40,}=*)$"


class _Needles:
    """Strings of at least `SHORTEST` characters, found in a time that does not grow with their number."""

    def __init__(self, needles: Iterable[str] = ()) -> None:
        self.all = frozenset(needles)

    def found_in(self, text: str) -> set[str]:
        if len(self.all) <= _FEW:
            return {needle for needle in self.all if needle in text}
        return {needle for _, needle in self._places(text)}

    def replaced(self, text: str, replacement: Callable[[str], str]) -> str:
        """Where one begins with another, the longer is taken."""
        if len(self.all) <= _FEW:
            for needle in sorted(self.all, key=len, reverse=True):
                text = text.replace(needle, replacement(needle))
            return text
        pieces, done = [], 0
        for start, needle in self._places(text):
            if start + len(needle) > done:
                pieces += [text[done:start], replacement(needle)]
                done = start + len(needle)
        return "".join(pieces) + text[done:]

    def _places(self, text: str) -> Iterator[tuple[int, str]]:
        lengths = self._lengths
        for start in range(len(text) - SHORTEST + 1):
            for length in lengths.get(text[start : start + SHORTEST], ()):
                if (found := text[start : start + length]) in self.all:
                    yield start, found

    @cached_property
    def _lengths(self) -> dict[str, list[int]]:
        """Of the needles that begin in each way, longest first."""
        lengths = defaultdict(set)
        for needle in self.all:
            lengths[needle[:SHORTEST]].add(len(needle))
        return {head: sorted(found, reverse=True) for head, found in lengths.items()}


class Redactor:
    def __init__(self) -> None:
        self._values = _Needles()
        self._salt = os.urandom(16)  # so that a mark cannot be used to test guesses at a password

    def learn(self, settings: Mapping[str, str]) -> None:
        """Takes the values that are secrets by their name, and the password in any address."""
        found = {password for value in settings.values() for password in re.findall(r"://[^/\s:@]*:([^/\s@]+)@", value)}
        found |= {value for name, value in settings.items() if is_secret_variable(name) and _is_no_path(value)}
        # A plain word such as "postgres" is in the project's code as well, and guards nothing.
        found = {value for value in found if len(value) >= SHORTEST and (len(value) > 15 or not value.isalpha())}
        if not found <= self._values.all:
            self._values = _Needles(self._values.all | found)

    def learn_file(self, text: str) -> None:
        """From a secret file, where a long run of letters and digits is a secret by any name."""
        text = text.replace("\r", "\n")  # dotenv libraries also end a line there
        settings = [("SECRET", "".join(found)) for found in re.findall(_UNNAMED, text)] + [("TEXT", text)]
        for name, *spellings in re.findall(_SETTING, text):
            value = "".join(spellings)
            is_random = re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{20,}", value)
            settings.append(("SECRET" if is_random else re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name), value))
        self.learn({f"{number}_{name}": value for number, (name, value) in enumerate(settings)})

    def text(self, text: str) -> str:
        found = self._found_in(text)
        return _Needles(found).replaced(text, self._mark) if found else text

    def struct(self, value: Value) -> Value:
        """The same event or message, with every string in it redacted."""
        plain = msgspec.to_builtins(value, builtin_types=(bytes,))
        redacted = self._walk(plain)
        return value if redacted == plain else msgspec.convert(redacted, type(value))

    def restore(self, text: str, original: str) -> str:
        """Marks become their secrets again, but only in the file that holds those already."""
        if "[REDACTED-" not in text:
            return text
        meanings: dict[str, set[str]] = {mark: {mark} for mark in re.findall(_MARK, original)}
        for secret in self._found_in(original):
            meanings.setdefault(self._mark(secret), set()).add(secret)

        def meaning(mark: re.Match[str]) -> str:
            found = meanings.get(mark[0], set())
            if len(found) != 1:  # among thousands of secrets, two may share a mark
                raise ToolError(f"{mark[0]} stands for a secret, and cannot be written. Ask the user to put it there.")
            return min(found)

        return re.sub(_MARK, meaning, text)

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value) if len(value) >= SHORTEST else value
        if isinstance(value, dict):
            return {key: self._walk(item) for key, item in value.items()}
        return type(value)(map(self._walk, value)) if isinstance(value, list | tuple) else value

    def _found_in(self, text: str) -> set[str]:
        shaped = {found for sign, shape in _SHAPES.items() if sign in text for found in re.findall(shape, text)}
        return shaped | self._values.found_in(text)

    def _mark(self, secret: str) -> str:
        digest = blake2s(secret.replace("\r", "").encode(errors="replace"), key=self._salt, digest_size=3)
        return f"[REDACTED-{digest.hexdigest()}]"


def _is_no_path(value: str) -> bool:
    return not (value.startswith(("/", "./", "~/")) and os.path.exists(os.path.expanduser(value)))
