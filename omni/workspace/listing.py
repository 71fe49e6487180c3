"""Walking a project as git would, without needing a repository."""

import os
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from omni.core.system import changed_at, is_folder
from omni.workspace.textfile import TextFile

if TYPE_CHECKING:
    from omni.workspace.gitignore import IgnoreFile

# Nobody would miss these.
CACHES = frozenset({"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"})
REPOSITORIES = frozenset({".git", ".hg", ".svn"})
# Skipped even where no `.gitignore` says so: they are huge, and never the user's own work.
ALWAYS_SKIPPED = CACHES | REPOSITORIES | {".venv", "node_modules", ".tox", ".omni"}
MAX_IGNORED_FILES = 2_000  # in one ignored folder: more than that is a build or a data set
# Ignored folders of these names are made by tools, and can be made again.
_REBUILDABLE = ALWAYS_SKIPPED | {"target", "build", "dist", "out", "venv", "coverage", ".next", ".cache", ".gradle"}
MAX_FOLDERS = 100_000
# A file system's clock is coarse, so a time this recent does not prove that nothing changed since.
CLOCK_SLACK_NS = 50_000_000

Rules = tuple["IgnoreFile", ...]


class Folder(Struct, frozen=True):
    """What one folder holds. `path` is absolute, with a final slash. A link counts as a file."""

    path: str
    files: list[str]
    folders: list[str]
    ignored_files: list[str]
    ignored_folders: list[str]


class Listing:
    """Remembers each folder until it or its rules change, so that a second walk costs a `stat` or two a folder."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._prefix = _slashed(root)
        self._folders: dict[str, tuple[tuple[int, int], Rules, Folder]] = {}
        self._too_large: set[str] = set()
        self._ignore_files: dict[str, tuple[bytes, IgnoreFile]] = {}

    def files(self, top: Path) -> list[str]:
        return [folder.path.removeprefix(self._prefix) + name for folder in self.walk(top) for name in folder.files]

    def watched(self) -> Iterator[Folder]:
        """Every folder that holds the user's own files. Ignored ones count too, since git cannot bring them back."""
        pending = list(islice(self.walk(self._root), MAX_FOLDERS))
        while pending:
            yield (folder := pending.pop())
            for name in folder.ignored_folders:
                if name not in _REBUILDABLE and folder.path + name not in self._too_large:
                    pending += self._if_small(folder.path + name)

    def _if_small(self, path: str) -> list[Folder]:
        inside, size = [], 0
        for folder in self.walk(Path(path)):
            inside.append(folder)
            if (size := size + 1 + len(folder.files)) > MAX_IGNORED_FILES:
                self._too_large.add(path)
                return []
        return inside

    def unwatched(self) -> list[str]:
        """The folders that `watched` leaves out, but for caches that nobody would miss."""
        folders = list(self.watched())
        inside = {f"{one.path}{name}/" for one in folders for name in one.ignored_folders if name not in CACHES}
        return sorted(path.removeprefix(self._prefix) for path in inside - {folder.path for folder in folders})

    def ignored(self, names: Iterable[str]) -> set[str]:
        """Those that would be left out as files, or have a folder above them that would. They need not exist."""
        inside: dict[str, Rules] = {}
        top = self._inherited_rules(self._root)

        def is_ignored(name: str) -> bool:
            rules, path = top, self._prefix
            *folders, last = name.split("/")
            for step in (*(f"{folder}/" for folder in folders), last):
                if path not in inside:
                    inside[path] = self._with_rules(rules, path, ".gitignore")
                rules, path = inside[path], path + step
                if _ignored(rules, path, step.removesuffix("/")):
                    return True
            return False

        return set(filter(is_ignored, names))

    def walk(self, top: Path) -> Iterator[Folder]:
        pending = [(_slashed(top), self._inherited_rules(top))]
        while pending:
            path, rules = pending.pop()
            try:
                folder, rules = self._look(path, rules)
            except OSError:
                continue  # gone, or not ours to read
            yield folder
            pending.extend((f"{path}{name}/", rules) for name in reversed(folder.folders))

    def _inherited_rules(self, top: Path) -> Rules:
        chain = [top, *top.parents]
        limit = next((folder for folder in chain if (folder / ".git").exists()), self._root)
        rules = self._with_rules((), _slashed(limit), ".git/info/exclude") if limit in chain else ()
        for folder in reversed(top.parents):
            if folder.is_relative_to(limit):
                rules = self._with_rules(rules, _slashed(folder), ".gitignore")
        # A folder that is asked for by name is listed, though a rule above it excludes it.
        return () if _ignored(rules, _slashed(top), top.name) else rules

    def _with_rules(self, rules: Rules, folder: str, name: str) -> Rules:
        if not os.path.isfile(folder + name):  # a pipe or a device would never end
            return rules
        try:
            data = Path(folder + name).read_bytes()
            known = self._ignore_files.get(folder + name)
            if not known or known[0] != data:
                from omni.workspace.gitignore import IgnoreFile

                known = self._ignore_files[folder + name] = data, IgnoreFile(folder, TextFile.decode(data).plain)
        except (OSError, ValueError):
            return rules
        return (*rules, known[1])

    def _look(self, path: str, rules: Rules) -> tuple[Folder, Rules]:
        status = os.stat(path)
        stamp = changed_at(status), status.st_ino
        rules = self._with_rules(rules, path, ".gitignore")
        known = self._folders.get(path)
        if known and known[:2] == (stamp, rules):
            return known[2], rules
        settled = time.time_ns() - changed_at(status) > CLOCK_SLACK_NS
        folder = Folder(path, [], [], [], [])
        with os.scandir(path) as entries:
            for name, is_inner in sorted((entry.name, is_folder(entry)) for entry in entries):
                if is_inner:
                    ignored = name in ALWAYS_SKIPPED or _ignored(rules, f"{path}{name}/", name)
                    (folder.ignored_folders if ignored else folder.folders).append(name)
                elif name != ".git":
                    (folder.ignored_files if _ignored(rules, path + name, name) else folder.files).append(name)
        if settled:
            self._folders[path] = stamp, rules, folder
        return folder, rules


def _slashed(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def _ignored(rules: Rules, path: str, name: str) -> bool:
    for file in reversed(rules):
        if (verdict := file.ignores(path, name)) is not None:
            return verdict
    return False
