"""Reading a `.gitignore` as git does."""

import re
from functools import cache

from msgspec import Struct

POSIX_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_NOTHING = "(?!)"
_TOKEN = re.compile(
    r"(?P<deep>(?<![^/])\*{2,}(?:/|$))|(?P<star>\*+)|\\."
    r"|\[(?P<negated>[!^]?+)(?P<members>\]?+(?:\[:\w+:\]|\\.|[^\]\\])*+)\]|(?P<broken>\[.*|\\)|."
)
_MEMBER = re.compile(r"\[:(?P<named>\w+):\]|(?P<low>\\?.)(?:-(?P<high>\\?.))?")


class _Rule(Struct, frozen=True):
    regex: str
    anchored: bool  # fits the path below its `.gitignore`, not just the name
    folders_only: bool
    ignores: bool


class IgnoreFile:
    """One `.gitignore`. `base` is its folder, with a final slash.

    A rule is held against one entry, never against its parents: the walk has already judged those. Libraries that
    judge a whole path get re-inclusion wrong here, and hide files under rules such as `*`, `!*/`, `!*.py`.
    """

    def __init__(self, base: str, text: str) -> None:
        self.base = base
        self._rules: list[_Rule] = []
        endings = []
        for line in _bytewise(text).split("\n"):
            trimmed = line.rstrip(" ")
            line = line[: len(trimmed) + trimmed.endswith("\\")]  # an escaped space stays
            pattern = line.removeprefix("!").removesuffix("/")
            if pattern and not line.startswith("#"):
                regex = _regex(pattern.removeprefix("/"))
                self._rules.append(_Rule(regex, "/" in pattern, line.endswith("/"), not line.startswith("!")))
                endings.append(_regex(pattern.rpartition("/")[2]))
        # Most names fit the last part of no pattern, and one regex says so far sooner than trying each pattern.
        self._may_match = re.compile("|".join(endings) or _NOTHING).fullmatch
        self._compiled = cache(re.compile)  # a long file has more rules than `re` itself remembers

    def ignores(self, path: str, name: str) -> bool | None:
        """`None` when no pattern speaks of the path. A folder's path ends with a slash."""
        if self._may_match(name := _bytewise(name)):
            names_folder, below = path.endswith("/"), _bytewise(path[len(self.base) :].removesuffix("/"))
            for rule in reversed(self._rules):
                subject = below if rule.anchored else name
                if (names_folder or not rule.folders_only) and self._compiled(rule.regex).fullmatch(subject):
                    return rule.ignores
        return None


def _bytewise(text: str) -> str:
    """One character for each byte, which is what git's `?` and `[...]` match."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode("latin-1")


def _regex(pattern: str) -> str:
    stretches = [[""]]  # what lies between one `**` and the next, itself split at each `*`
    ending = ""
    for token in _TOKEN.finditer(pattern):
        if token["broken"]:  # git gives up on a pattern with an open bracket or a final backslash
            return _NOTHING
        if token["star"]:
            stretches[-1].append("")
        elif not token["deep"]:
            stretches[-1][-1] += _one_character(token)
        elif token[0].endswith("/"):
            stretches.append([""])
        else:
            ending = "(?s:.*)"
    return _with_gaps([_with_gaps(pieces, "[^/]*") for pieces in stretches], "(?:[^/]+/)*") + ending


def _with_gaps(pieces: list[str], gap: str) -> str:
    """A piece between two gaps stays at its first fit. Trying each of its others would take exponential time."""
    first, *rest = pieces
    return first + "".join(f"(?>{gap}?{piece})" for piece in rest[:-1]) + "".join(gap + last for last in rest[-1:])


def _one_character(token: re.Match[str]) -> str:
    if token["members"]:
        return f"(?!/)[{'^' if token['negated'] else ''}{_MEMBER.sub(_member, token['members'])}]"
    return "[^/]" if token[0] == "?" else re.escape(token[0][-1])


def _member(found: re.Match[str]) -> str:
    if found["named"]:
        return POSIX_CLASSES.get(found["named"], "/")
    low, high = found["low"][-1], (found["high"] or found["low"])[-1]
    return f"{re.escape(low)}-{re.escape(max(low, high))}"
