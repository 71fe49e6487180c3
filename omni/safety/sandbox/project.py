"""The rules for the project itself: its secrets are hidden, and what other programs run from it is protected."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from omni.safety.places import PROTECTED_FILES, PROTECTED_FOLDERS, Places
from omni.safety.sandbox.rules import Rules

GIT_SETTINGS = ("config", "config.worktree", "commondir", "hooks")


class Layout(Struct, frozen=True):
    """What was found in the project, and in the repository around it."""

    secrets: tuple[Path, ...]
    repositories: tuple[Path, ...]  # each `.git`, whether a folder or a file


def surrounding_repository(places: Places) -> Path:
    """The top of the repository that holds the project, or else the project. One of dotfiles does not count."""
    for folder in (places.project, *places.project.parents):
        if places.home.is_relative_to(folder):
            break
        if os.path.exists(folder / ".git"):
            return folder
    return places.project


def git_folders(dot_git: Path) -> list[Path]:
    """Where a `.git` keeps its data. A file may point anywhere, so only what git itself lays out is believed."""
    if os.path.islink(dot_git):
        return []
    if os.path.isdir(dot_git):
        return [dot_git]
    with suppress(OSError, ValueError):
        if dot_git.is_file() and (named := re.match(r"gitdir: (.+)", dot_git.read_text("utf-8"))):
            folder = Path(os.path.realpath(dot_git.parent / named[1]))
            if folder.parent.name == "worktrees" and (folder / "gitdir").read_text("utf-8").strip() == str(dot_git):
                return [folder.parent.parent, folder]
            if f"{folder}/".startswith(tuple(f"{above}/.git/modules/" for above in dot_git.parent.parents)):
                return [folder]
    return []


def real_paths(paths: Iterable[Path], project: Path, bounds: Sequence[Path]) -> set[Path]:
    """Where those that exist lead. A link counts only within `bounds`, so that it cannot show what is hidden."""
    found = (Path(os.path.realpath(path)) for path in paths if os.path.exists(path))
    return {path for path in found if any(map(path.is_relative_to, bounds)) and not project.is_relative_to(path)}


def project_rules(project: Path, top: Path, layout: Layout, *, writes: bool, uses_git: bool) -> Rules:
    """Only a command that runs git by name may write to a repository, whose history no snapshot holds."""
    rules: Rules = {top: "read", project: "write" if writes else "read"}
    protected = [project / name for name in (*PROTECTED_FOLDERS, *PROTECTED_FILES)] + list(layout.repositories)
    folders = [folder for dot_git in layout.repositories for folder in git_folders(dot_git)]
    protected += [folder / name for folder in folders for name in GIT_SETTINGS]
    rules |= dict.fromkeys(real_paths(protected, project, [top, *folders]), "read")
    rules |= dict.fromkeys(folders, "write" if writes and uses_git else "read")
    return rules | dict.fromkeys(layout.secrets, "hide")
