"""What is denied in every mode: wiping the machine, a home or a disk."""

import os
import re
from collections.abc import Sequence
from pathlib import PurePath

from omni.core.system import is_reserved, joined
from omni.safety.shell.expansion import UNKNOWN, Argument
from omni.safety.shell.options import flag_set, parse_options
from omni.safety.shell.paths import Locator, matches
from omni.safety.shell.reader_flags import FIND_NAME_TESTS
from omni.safety.shell.readers import split_find
from omni.safety.shell.wrappers import Invocation, unwrap

_SYSTEM_FOLDERS = (
    *("/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib32", "/lib64", "/media", "/mnt", "/opt", "/proc"),
    *("/root", "/run", "/sbin", "/srv", "/sys", "/usr", "/usr/bin", "/usr/lib", "/usr/sbin", "/var", "/nix", "/snap"),
    *("/Applications", "/Library", "/System", "/Users", "/Volumes", "/private", "/private/etc", "/private/var"),
    *("C:/Windows", "C:/Windows/System32", "C:/Program Files", "C:/Program Files (x86)", "C:/ProgramData"),
)
_FORMATTER = re.compile(r"mkfs(?:\..+)?|mke2fs|mkdosfs|mkntfs|mkswap|newfs(?:_.+)?")
_DEVICE_WRITERS = frozenset({"shred", "wipefs", "blkdiscard", "tee", "truncate"})
_HARMLESS_DEVICE = re.compile(
    r"/dev/(?:null|zero|full|u?random|std(?:in|out|err)|tty\w*|console|(?:fd|pts|shm|tcp|udp)(?:/.*)?)", re.DOTALL
)
_INTERPRETER = re.compile(r"perl|ruby|python[\d.]*")
_ENDLESS_FORK = re.compile(r"\bfork\s+while\s+(?:fork|1)\b|\bwhile (?:True|1):\s*os\.fork\(|\bloop\s*\{\s*fork\b")
_EVERYTHING = re.compile(r"\.?(?:\[[!^]\.\]|[*?])*\*(?:\.\*)?")
_FIND_RUNNERS = ("-exec", "-execdir", "-ok", "-okdir")


def destruction_by(call: Invocation, locator: Locator) -> str:
    """Why the command is denied, if it is."""
    if _FORMATTER.fullmatch(call.program):
        return f"{call.program} formats a disk"
    if _INTERPRETER.fullmatch(call.program) and any(map(_ENDLESS_FORK.search, call.arguments)):
        return "it is a fork bomb"
    for target in _overwritten(call):
        if is_device(target, locator):
            return f"it overwrites the device {target}"
    for target in deleted_trees(call):
        if lost := vital_folder(target, locator):
            return f"it recursively deletes {lost}"
    return ""


def _overwritten(call: Invocation) -> Sequence[str]:
    if call.program == "dd":
        return [word[3:] for word in call.arguments if word.startswith("of=")]
    if call.program == "cp":
        return call.arguments[-1:]
    return call.arguments if call.program in _DEVICE_WRITERS else []


def is_device(word: str, locator: Locator) -> bool:
    if is_reserved(word):
        return True
    if _HARMLESS_DEVICE.fullmatch(os.path.normpath(word)):
        return False
    paths = [path for path, kind in locator.locate(word) if kind == "system"]
    return any(path.startswith("/dev/") and not _HARMLESS_DEVICE.fullmatch(path) for path in paths)


def deleted_trees(call: Invocation) -> list[str]:
    if call.program == "rm":
        options = parse_options(call.arguments, flag_set())
        is_recursive = any(flag in ("-r", "-R") or "--recursive".startswith(flag) for flag, _ in options.flags)
        return options.operands if is_recursive else []
    if call.program == "rsync" and any(word.startswith("--delete") for word in call.arguments):
        return [word for word in call.arguments[-1:] if os.path.normpath(word) != "."]
    if call.program == "find" and find_deletes(call.arguments):
        return found_trees(call.arguments)
    return []


def commands_run_by_find(words: Sequence[str]) -> list[list[str]]:
    commands: list[list[str]] = []
    is_open = False
    for word in words:
        if is_open and word not in (";", "+"):
            commands[-1].append(word)
        elif is_open := word in _FIND_RUNNERS:
            commands.append([])
    return commands


def find_deletes(words: Sequence[str]) -> bool:
    programs = {unwrap(command).program for command in commands_run_by_find(words)}
    return "-delete" in words or not programs.isdisjoint({"rm", "unlink", "shred"})


def found_trees(words: Sequence[str]) -> list[str]:
    """The starting points of a `find` that picks no files by name, and the root even if it does."""
    roots, expression = split_find(words)
    is_selective = {"!", "-not", "-o", "-or"}.isdisjoint(expression) and any(
        test == "-empty" or (test in FIND_NAME_TESTS and value.strip("*./"))
        for test, value in zip(expression, [*expression[1:], ""], strict=False)
    )
    is_selective &= expression[:1] != ["-delete"]
    return [root for root in roots if not (is_selective and root.strip("/"))]


def emptied_paths(target: str, locator: Locator) -> list[str]:
    """The folders, or globs of folders, that lose everything when `target` is deleted."""
    if not target or UNKNOWN in target:
        return []
    paths = []
    # Counting the project too means that no `cd` in front of a denied command can excuse it.
    for folder in dict.fromkeys([*locator.folders, locator.project]):
        parent, name = os.path.split(joined(folder, target))
        # Deleting a link leaves what it points to, unless a slash follows it.
        is_followed = name in ("", ".", "..")
        path = locator.resolve(f"{parent}/{name}") if is_followed else joined(locator.resolve(parent), name)
        paths.append(path)
        while _is_glob(target) and len(path) < 1024 and _EVERYTHING.fullmatch(os.path.basename(path)):
            path = os.path.dirname(path)
            paths.append(path)
    return paths


def _is_glob(word: str) -> bool:
    return isinstance(word, Argument) and word.is_glob


def vital_folder(target: str, locator: Locator) -> str:
    """The root, a system folder, a home or a parent of the project, if deleting `target` empties one."""
    project, home = locator.places.project, locator.places.home
    for path in emptied_paths(target, locator):
        if path.startswith(f"{locator.project}/") and not home.is_relative_to(project):
            continue
        if (
            os.path.dirname(path) in ("/home", "/Users", "C:/Users")
            and path != locator.project
            and not _is_glob(target)
        ):
            return path
        names = PurePath(path.lower()).parts
        if len(names) == 1:  # the root, or that of any drive
            return PurePath(path).as_posix()
        for vital in (*map(str, (home, *home.parents, *project.parents)), *_SYSTEM_FOLDERS):
            wanted = PurePath(vital.lower()).parts
            if names == wanted or (_is_glob(target) and len(names) == len(wanted) and all(map(matches, wanted, names))):
                return vital
    return ""
