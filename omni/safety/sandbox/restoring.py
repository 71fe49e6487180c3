"""Putting back protected files that a mechanism could not keep a command from making or changing."""

import os
import re
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from omni.core.files import write_atomically
from omni.safety.places import PROTECTED_FILES, PROTECTED_FOLDERS
from omni.safety.sandbox.project import GIT_SETTINGS

MAX_FILES_IN_A_FOLDER = 300
# The lines that `git init`, `git clone` and everyday work write. None of them makes git run a program.
_HARMLESS_GIT_LINE = re.compile(
    rb'(?i)\s*(?:\[(?:core|user|extensions|init|pull|push|(?:remote|branch|submodule) "[^"\\\]]*")\]'
    rb"|(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|name"
    rb"|email|url|fetch|remote|merge|rebase|active|tagopt|objectformat|defaultbranch|default) = (?!.*ext::)[^\\]*)?\s*"
)
Copy = tuple[int, bytes]  # the mode, and the contents or a link's target


class Watch:
    """Made just before a command. If the mechanism `shields` what exists, a change there is the user's."""

    def __init__(self, project: Path, repositories: Iterable[Path], secrets: Iterable[Path], *, shields: bool) -> None:
        self._project = project
        self._roots = _roots(project, repositories)
        self._shielded = {root for root in self._roots if shields and os.path.exists(root) and not os.path.islink(root)}
        self._secrets = [] if shields else [path for path in secrets if path.is_relative_to(project)]
        self._before = self._copies(self._roots)

    def restore(self, repositories: Iterable[Path], quarantine: Path) -> list[str]:
        """Returns the names that it put back. What the command had left there is moved to `quarantine`."""
        after = self._copies({*self._roots, *_roots(self._project, repositories)})
        restored = []
        for path in sorted(self._before.keys() | after.keys()):
            old, new = self._before.get(path), after.get(path)
            is_gone_with_its_repository = not new and ".git" in path.parts and not path.parent.exists()
            if old != new and not _is_harmless(path, old, new) and not is_gone_with_its_repository:
                restored.append(os.path.relpath(path, self._project))
                if new:
                    aside = quarantine / time.strftime("%Y%m%d-%H%M%S") / restored[-1].replace("../", "")
                    aside.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                    shutil.move(path, aside)
                _put_back(path, old or _harmless_part(path, new))
        return restored

    def _copies(self, roots: Iterable[Path]) -> dict[Path, Copy]:
        paths = (path for root in (*roots, *self._secrets) if root not in self._shielded for path in _files(root))
        return {path: copy for path in paths if (copy := _copy(path))}


def _roots(project: Path, repositories: Iterable[Path]) -> set[Path]:
    roots = {project / name for name in (*PROTECTED_FOLDERS, *PROTECTED_FILES) if name != ".git"}
    for dot_git in {project / ".git", *repositories}:
        is_folder = dot_git.is_dir() and not dot_git.is_symlink()
        roots |= {dot_git / name for name in (*GIT_SETTINGS, "commondir")} if is_folder else {dot_git}
    return roots


def _files(root: Path) -> Iterator[Path]:
    if os.path.islink(root) or not os.path.isdir(root):
        yield root
    elif root.name != ".git":  # a new repository is looked at part by part
        found = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
        yield from sorted(islice((path for path in found if path.suffix != ".sample"), MAX_FILES_IN_A_FOLDER))


def _copy(path: Path) -> Copy | None:
    with suppress(OSError):
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return status.st_mode, os.fsencode(os.readlink(path))
        if stat.S_ISREG(status.st_mode):
            return status.st_mode, path.read_bytes()
    return None


def _is_git_config(path: Path) -> bool:
    return path.name == "config" and path.parent.name == ".git"


def _is_harmless(path: Path, old: Copy | None, new: Copy | None) -> bool:
    if path.name == ".git" and new and not old:  # a submodule or a worktree, which points into a watched repository
        return bool(re.fullmatch(rb"gitdir: [^\n]*\.git/(?:modules|worktrees)/[\w/-]+\n", new[1]))
    if not (new and _is_git_config(path) and stat.S_ISREG(new[0])):
        return False
    added = new[1].removeprefix(old[1] if old and old[1].endswith(b"\n") else b"")
    return all(map(_HARMLESS_GIT_LINE.fullmatch, added.split(b"\n")))


def _harmless_part(path: Path, new: Copy | None) -> Copy | None:
    """A new repository still needs a config."""
    if not (new and _is_git_config(path)):
        return None
    return stat.S_IFREG | 0o644, b"\n".join(filter(_HARMLESS_GIT_LINE.fullmatch, new[1].split(b"\n")))


def _put_back(path: Path, copy: Copy | None) -> None:
    if not copy:
        return
    if stat.S_ISLNK(copy[0]):
        os.symlink(copy[1], path)
    else:
        write_atomically(path, copy[1], new_mode=stat.S_IMODE(copy[0]))
