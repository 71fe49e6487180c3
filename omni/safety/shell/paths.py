"""Where a word leads, from each folder that the line may be in."""

import os
import re
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from omni.core.system import is_link, is_local, joined, real_path
from omni.safety.places import Kind, Places
from omni.safety.secrets import SECRET_FOLDERS, is_secret_name
from omni.safety.shell.expansion import UNKNOWN, Argument

READABLE = ("project", "protected")
_MAX_PATH = 1024
_MAX_FOLDERS = 16
_MAX_ENTRIES = 20_000  # how many directory entries one line may look at
_WILDCARD = re.compile(r"[*?\[]")
_SECRET_SAMPLES = (
    *(".env", ".env.local", ".env.production", ".netrc", ".pypirc", ".pgpass", ".git-credentials", ".dev.vars"),
    *("id_rsa", "id_ed25519", "credentials.json", "secrets.json", "secrets.yaml", *sorted(SECRET_FOLDERS), ".."),
)


def matches(name: str, pattern: str) -> bool:
    """As the shell matches one name, or more widely."""
    if len(pattern) > 255:
        return False
    if name.startswith(".") and not pattern.startswith("."):
        return False
    return fnmatchcase(name, re.sub(r"\[.*\[[:.=].*\]", "*", pattern).replace("[^", "[!"))


def secret_matching(pattern: str) -> str:
    """A secret's name that one component of a glob is aimed at, whether or not the file exists."""
    if len(pattern) > 255:
        return ""
    if is_secret_name(filled := pattern.replace("*", "").replace("?", "x")) or is_secret_name(
        filled := pattern.replace("*", "x")
    ):
        return filled
    if not pattern.startswith((".", "id_", "cred", "secret")):
        return ""
    return next((name for name in _SECRET_SAMPLES if matches(name, pattern)), "")


class Locator:
    def __init__(self, places: Places) -> None:
        self.places, self.project = places, places.project.as_posix()
        self.folders = [self.project]  # a `cd` may fail or be skipped, so there can be several
        self.is_unsure = False  # a limit was reached, so some path went unexamined
        self._fallbacks: list[str] = []
        self._entries_left = _MAX_ENTRIES
        self._resolved: dict[str, str] = {}
        self._kinds: dict[str, Kind] = {}

    def resolve(self, path: str) -> str:
        if path not in self._resolved:
            short = path if len(path) <= _MAX_PATH else os.path.normpath(path)
            self.is_unsure |= len(path) > _MAX_PATH and path.count("/") > 64
            short = short.replace(UNKNOWN, "$")[:_MAX_PATH]
            try:
                self._resolved[path] = real_path(short, self.project)
            except (OSError, ValueError, RecursionError):
                self._resolved[path], self.is_unsure = short, True
        return self._resolved[path]

    def locate(self, word: str) -> list[tuple[str, Kind]]:
        paths = dict.fromkeys(self.resolve(joined(folder, word)) for folder in self.folders)
        return [(path, self._kind(path)) for path in paths]

    def is_readable(self, word: str) -> bool:
        return word == "/dev/null" or all(kind in READABLE for _, kind in self.locate(word))

    def _kind(self, path: str) -> Kind:
        if path not in self._kinds:
            self._kinds[path] = self.places.kind(Path(path))
        return self._kinds[path]

    def enter(self, target: str, *, is_certain: bool, must_succeed: bool) -> None:
        """Follow a `cd`. With `must_succeed`, what follows runs only if it did, until `fall_back`."""
        targets = [joined(folder, target) for folder in self.folders]
        # `cd` drops `..` from the path as written, and only if that fails follows the links first.
        entered = [self.resolve(path) for one in targets for path in (os.path.normpath(one), one)]
        if not is_certain or not (must_succeed or all(map(self._is_folder, entered))):
            entered = self.folders + entered
        elif must_succeed:
            self._fallbacks = self._limited(self._fallbacks + self.folders)
        self.folders = self._limited(entered)

    def _is_folder(self, path: str) -> bool:
        return is_local(path, self.project) and os.path.isdir(path)

    def fall_back(self) -> None:
        self.add_folders(self._fallbacks)
        self._fallbacks = []

    def add_folders(self, folders: list[str]) -> None:
        self.folders = self._limited(folders + self.folders)

    def _limited(self, folders: list[str]) -> list[str]:
        unique = list(dict.fromkeys(reversed(folders)))
        self.is_unsure |= len(unique) > _MAX_FOLDERS
        return unique[:_MAX_FOLDERS][::-1]

    def expand_globs(self, arguments: list[Argument]) -> list[str]:
        return [word for one in arguments for word in (self._glob(one) if one.is_glob else [one])]

    def _glob(self, pattern: str) -> list[str]:
        """The files that match now, and the secret that it would match if there were one."""
        if len(pattern) > _MAX_PATH:
            return [pattern]
        found, imagined = [""], []
        components = pattern.split("/")
        for index, component in enumerate(components):
            slash = "/" if index < len(components) - 1 else ""
            if _WILDCARD.search(component):
                found = [base + name + slash for base in found for name in self._names(base, component)]
                imagined.append(secret_matching(component) or component)
            else:
                found = [base + component + slash for base in found]
                imagined.append(component)
        supposed = "/".join(imagined)
        return sorted(found) + [supposed] * (supposed != pattern or not found)

    def _names(self, base: str, pattern: str) -> set[str]:
        folders = [joined(folder, base) for folder in self.folders]
        return {entry.name for folder in folders for entry in self._entries(folder) if matches(entry.name, pattern)}

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        if not is_local(joined(self.project, folder), self.project):
            return []
        try:
            with os.scandir(folder) as listing:
                entries = list(islice(listing, self._entries_left))
        except (OSError, ValueError):
            return []
        self._entries_left -= len(entries)
        return entries

    @property
    def has_seen_every_entry(self) -> bool:
        return self._entries_left > 0

    def has_only_readable_links(self, word: str) -> bool:
        """For a reader that follows the links it finds below `word`."""
        pending = [path for path, _ in self.locate(word)]
        seen = set(pending)
        while pending and self.has_seen_every_entry:
            for entry in self._entries(pending.pop()):
                if is_link(entry) and not self.is_readable(entry.path):
                    return False
                path = self.resolve(entry.path) if is_link(entry) else entry.path
                if path not in seen and (is_link(entry) or entry.is_dir()):
                    seen.add(path)
                    pending.append(path)
        return True
