"""The rules for the project itself: its secrets are hidden, and what other programs run from it is protected."""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from omni.safety.places import PROTECTED_FILES, PROTECTED_FOLDERS, Places
from omni.safety.sandbox.rules import Rules

GIT_SETTINGS = ("config", "config.worktree", "hooks")


class Layout(Struct, frozen=True):
    """What was found in the project, and in the repository around it."""

    secrets: tuple[Path, ...]
    repositories: tuple[Path, ...]  # each `.git`, whether a folder or a file


def surrounding_repository(places: Places) -> Path:
    """The top of the repository that holds the project, or else the project. One of dotfiles does not count."""
    for folder in (places.project, *places.project.parents):
        if places.home.is_relative_to(folder):
            break
        if (folder / ".git").exists():
            return folder
    return places.project


def git_folders(dot_git: Path) -> list[Path]:
    """Where a `.git` keeps its data. A file may point anywhere, so only what git itself lays out is believed."""
    if dot_git.is_dir():
        return [dot_git]
    with suppress(OSError, UnicodeError):
        if named := re.match(r"gitdir: (.+)", dot_git.read_text()):
            folder = Path(os.path.realpath(dot_git.parent / named[1]))
            if folder.parent.name == "worktrees" and (folder / "gitdir").read_text().strip() == str(dot_git):
                return [folder.parent.parent, folder]
            if f"{folder}/".startswith(tuple(f"{above}/.git/modules/" for above in dot_git.parent.parents)):
                return [folder]
    return []


def project_rules(project: Path, top: Path, layout: Layout, *, writes: bool, uses_git: bool) -> Rules:
    """Only a command that runs git by name may write to a repository, whose history no snapshot holds."""
    rules: Rules = {top: "read", project: "write" if writes else "read"}
    protected = [project / name for name in (*PROTECTED_FOLDERS, *PROTECTED_FILES)] + list(layout.repositories)
    rules |= {path: "read" for path in protected if os.path.exists(path) and not os.path.islink(path)}
    for folder in (folder for dot_git in layout.repositories for folder in git_folders(dot_git)):
        rules[folder] = "write" if writes and uses_git else "read"
        rules |= {folder / name: "read" for name in GIT_SETTINGS if (folder / name).exists()}
    return rules | dict.fromkeys(layout.secrets, "hide")
