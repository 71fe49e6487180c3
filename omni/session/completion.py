"""Completing slash commands, their arguments and @paths, for any surface."""

import heapq
import re
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from omni.core.errors import ToolError
from omni.core.text import encodable
from omni.session.slash import SlashCommand
from omni.workspace import Workspace

MAX_OFFERED = 50
MAX_PATHS = 200_000
FRESH_SECONDS = 5  # for which a listing of the project is reused
_MENTION = re.compile(r'(?<!\S)@(?:"(?P<quoted>[^"\n]{0,300})|(?P<bare>[^\s"]{0,300}))\Z')


class Completion(Struct, frozen=True):
    """`text` replaces all from `start` to the cursor."""

    start: int
    text: str
    label: str
    help: str = ""


class Completer:
    def __init__(self, project: Path, commands: Callable[[], Iterable[SlashCommand]]) -> None:
        self._workspace, self._commands = Workspace(project), commands
        self._paths: list[tuple[str, str]] = []  # each in lower case, and as it is
        self._listed_at = -FRESH_SECONDS - 1.0

    def commands(self, typed: str) -> list[Completion]:
        """`typed` is all that lies before the cursor. Best first."""
        if not (found := re.fullmatch(r"/([\w:-]*)(?: +(\S*))?", typed)):
            return []
        name, commands = found[1].lower(), list(self._commands())
        if found[2] is not None:
            words = (word for one in commands if one.name == name for word in one.first_words)
            return [Completion(found.start(2), f"{word} ", word) for word in words if word.startswith(found[2].lower())]
        fitting = [one for one in commands if name in one.name]
        fitting.sort(key=lambda one: (one.name != name, not one.name.startswith(name)))  # /mode is not /model
        return [Completion(0, f"/{one.name} ", f"/{one.name} {one.arguments}".strip(), one.summary) for one in fitting]

    def paths(self, typed: str) -> list[Completion]:
        """For a `typed` that `ends_in_mention`. It may walk the whole project, so call it from a thread."""
        if not (found := _MENTION.search(typed, max(len(typed) - 310, 0))):
            return []
        wanted = found["quoted"] or found["bare"] or ""
        names = self._beside(wanted) if wanted.startswith(("/", "~", "../")) else self._alike(wanted.removeprefix("./"))
        return [Completion(found.start(), _as_mention(name), name) for name in names]

    def _alike(self, wanted: str) -> list[str]:
        """Those that hold its letters in order."""
        if time.monotonic() - self._listed_at > FRESH_SECONDS:
            self._paths = [(name.lower(), name) for name in islice(self._walk(), MAX_PATHS) if encodable(name) == name]
            self._listed_at = time.monotonic()
        wanted = wanted.lower()
        fits = re.compile("".join(f"[^{re.escape(letter)}]*+{re.escape(letter)}" for letter in wanted)).match
        fitting = (pair for pair in self._paths if fits(pair[0]) and pair[0] != wanted * wanted.endswith("/"))
        return [name for _, name in heapq.nsmallest(MAX_OFFERED, fitting, key=lambda pair: _rank(wanted, pair[0]))]

    def _walk(self) -> Iterator[str]:
        root = self._workspace.root
        for folder in self._workspace.listing.walk(root):
            prefix = folder.path[len(root.as_posix().rstrip("/")) + 1 :]
            yield from (f"{prefix}{name}/" for name in folder.folders)
            yield from (prefix + name for name in folder.files)

    def _beside(self, wanted: str) -> list[str]:
        """Outside the project, a folder at a time, as a shell does."""
        folder, slash, begun = wanted.rpartition("/")
        try:
            inside = self._workspace.resolve(folder + slash).iterdir() if slash else []
            fitting = (one for one in inside if one.name.lower().startswith(begun.lower()))
            shown = sorted(one for one in fitting if begun or not one.name.startswith("."))[:MAX_OFFERED]
            return [encodable(f"{folder}/{one.name}{'/' * one.is_dir()}") for one in shown]
        except (OSError, ToolError):
            return []


def _rank(wanted: str, path: str) -> tuple[bool, bool, bool, bool, bool, int, int]:
    name = path.rstrip("/").rpartition("/")[2]
    letters = iter(name)
    return (
        path != wanted,
        not (name.startswith(wanted) or path.startswith(wanted)),
        wanted not in name,
        wanted not in path,
        not all(letter in letters for letter in wanted),
        path.count("/", 0, -1) + name.startswith("."),
        len(path) * bool(wanted),
    )


def _as_mention(name: str) -> str:
    """A folder is left open, so that completion can go on inside it."""
    if name.endswith("/") and not re.search(r"\s", name):
        return f"@{name}"
    return f'@"{name}" ' if re.search(r"\s", name) else f"@{name} "
