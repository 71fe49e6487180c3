"""Putting back protected files that a mechanism could not keep a command from making or changing.

This runs outside the sandbox, on whatever the command left. So it never goes through a link, and deletes nothing.
"""

import math
import os
import re
import shutil
import stat
import tempfile
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from omni.core.files import write_atomically
from omni.safety.places import PROTECTED_FILES, PROTECTED_FOLDERS, Places
from omni.safety.sandbox.gitconfig import harmless_part, is_harmless_change
from omni.safety.sandbox.project import GIT_SETTINGS, Layout, git_folders, real_paths

MAX_FILES_IN_A_FOLDER = 300
MAX_FILE_BYTES = 20_000_000
CLOCK_SLACK_SECONDS = 2.0  # the coarsest that a file system keeps times
_POINTER = re.compile(rb"gitdir: [^\n]*\.git/(?:modules|worktrees)/(?!.*\.\.)[\w./@+-]+\n")


class _Copy(Struct, frozen=True):
    mode: int
    data: bytes | None = b""  # the contents or a link's target; `None` if they could not be had

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


class Restoration(Struct, frozen=True):
    restored: list[str] = []
    failed: list[str] = []
    kept_in: Path | None = None  # what the command had left in their place


class Watch:
    """Made just before a command. If the mechanism `shields` what exists, a change there is the user's."""

    def __init__(self, places: Places, top: Path, layout: Layout, *, shields: bool) -> None:
        self._project, self._top, self._quarantine = places.project, top, places.state[0] / "quarantine"
        self._began = time.time()
        self._repositories = {self._project / ".git", *layout.repositories}
        self._git_folders = {folder for dot_git in self._repositories for folder in git_folders(dot_git)}
        roots = {self._project / name for name in (*PROTECTED_FOLDERS, *PROTECTED_FILES) if name != ".git"}
        roots |= _git_roots(self._repositories) | {one / name for one in self._git_folders for name in GIT_SETTINGS}
        existing = real_paths(roots, self._project, [top, *self._git_folders])
        # A shield moves with the folder that it is in, so it counts only while that folder stays.
        self._shielded = {root: _identity(root.parent) for root in existing if shields}
        secrets = [path for path in layout.secrets if not shields and path.is_relative_to(self._project)]
        self._roots = {*roots, *existing, *secrets}
        self._unwatched = set(places.state)  # Omni's own files, and whatever there is no copy of
        self._before = self._look(self._roots - self._shielded.keys(), MAX_FILES_IN_A_FOLDER)
        self._unwatched |= {path for path, copy in self._before.items() if copy.data is None}

    def restore(self, repositories: Iterable[Path]) -> Restoration:
        found = set(repositories) - self._repositories
        shielded = {root for root, folder in self._shielded.items() if _identity(root.parent) == folder}
        after = self._look((self._roots | _git_roots({*found, self._project / ".git"})) - shielded, math.inf)
        restored, failed = [], []
        for path in sorted((self._before.keys() | after.keys()) - self._unwatched):
            if self._before.get(path) == after.get(path):
                continue
            name = os.path.relpath(path, self._project)
            try:
                if not self._was_there(path, found) and self._put_back(path, name):
                    restored.append(name)
            except OSError:
                failed.append(name)
        return Restoration(restored, failed, self.__dict__.get("_aside"))

    def _look(self, roots: Iterable[Path], room: float) -> dict[Path, _Copy]:
        """A folder is watched whole or not at all, so that a file that was passed over is never taken for a new one."""
        copies: dict[Path, _Copy] = {}
        for root in roots:
            pending, left = deque([self._reach(root)]), room
            while pending:
                path = pending.popleft()
                if path in self._unwatched or not (copy := _copy(path)):
                    continue
                if copy.is_folder and path.name == ".git":  # a repository is looked at part by part
                    continue
                names = _names(path) if copy.is_folder else []
                if len(names) > left:
                    self._unwatched.add(path)
                    continue
                copies[path], left = copy, left - len(names)
                pending += (path / name for name in names)
        return copies

    def _reach(self, root: Path) -> Path:
        """The root, or else the link or the file that stands where a folder above it should."""
        if root.parent != self._project and root.is_relative_to(self._top):
            path = self._top
            for part in root.parts[len(path.parts) : -1]:
                path /= part
                if os.path.islink(path) or not os.path.isdir(path):
                    return path
        return root

    def _was_there(self, path: Path, found: set[Path]) -> bool:
        """Whether it is an old file in a repository that was only moved, or is no longer ignored."""
        is_in_one = not found.isdisjoint((path, *path.parents)) and os.path.lexists(path)
        return is_in_one and os.lstat(path).st_ctime < self._began - CLOCK_SLACK_SECONDS

    def _put_back(self, path: Path, name: str) -> bool:
        """Parents come first, and may take their contents with them, so it looks again."""
        if os.path.realpath(path.parent) != str(path.parent):
            raise OSError(f"{name} is behind a link")
        old, new = self._before.get(path), _copy(path)
        if old == new or self._is_harmless(path, old, new):
            return False
        if new and not (old and old.is_folder and new.is_folder):
            aside = self._aside / name.replace("../", "")
            aside.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, aside)
        if old:
            _write(path, old)
        elif new and new.data and stat.S_ISREG(new.mode) and self._is_git_config(path):  # a new repository needs one
            write_atomically(path, harmless_part(new.data))
        return True

    def _is_harmless(self, path: Path, old: _Copy | None, new: _Copy | None) -> bool:
        if not new:  # it may go with its repository
            owners = [one for one in path.parents if one in self._git_folders] + [path.parent] * (path.name == ".git")
            return not all(map(os.path.lexists, owners))
        if new.is_folder or new.data is None or not stat.S_ISREG(new.mode):
            return new.is_folder and not old  # what it holds is judged file by file
        if path.name == ".git":  # a submodule or a worktree, which points into a watched repository
            return not old and bool(_POINTER.fullmatch(new.data))
        if not self._is_git_config(path) or (old and old.mode != new.mode):
            return False
        return is_harmless_change((old and old.data) or b"", new.data)

    def _is_git_config(self, path: Path) -> bool:
        return path.name == "config" and (path.parent.name == ".git" or path.parent in self._git_folders)

    @cached_property
    def _aside(self) -> Path:
        self._quarantine.mkdir(parents=True, exist_ok=True, mode=0o700)
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=self._quarantine))


def _git_roots(repositories: Iterable[Path]) -> set[Path]:
    roots: set[Path] = set()
    for dot_git in repositories:
        is_folder = os.path.isdir(dot_git) and not os.path.islink(dot_git)
        roots |= {dot_git / name for name in GIT_SETTINGS} if is_folder else {dot_git}
    return roots


def _names(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(name for name in os.listdir(folder) if folder.name != "hooks" or not name.endswith(".sample"))
    return []


def _identity(folder: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.lstat(folder)
        return status.st_dev, status.st_ino
    return None


def _copy(path: Path) -> _Copy | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    with suppress(OSError):
        if stat.S_ISDIR(status.st_mode):
            return _Copy(status.st_mode)
        if stat.S_ISLNK(status.st_mode):
            return _Copy(status.st_mode, os.fsencode(os.readlink(path)))
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES:
            return _Copy(status.st_mode, path.read_bytes())
    return _Copy(status.st_mode, None)


def _write(path: Path, copy: _Copy) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(copy.mode):
        os.symlink(copy.data or b"", path)
        return
    if copy.is_folder:
        path.mkdir(exist_ok=True)
    else:
        write_atomically(path, copy.data or b"", new_mode=0o600)
    path.chmod(stat.S_IMODE(copy.mode))
