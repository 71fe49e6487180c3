"""What asks even in auto mode: secrets, the user's other files, and changes that the sandbox should not see."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from omni.safety.secrets import is_secret_path
from omni.safety.shell.destruction import deleted_trees, emptied_paths, find_deletes, vital_folder
from omni.safety.shell.expansion import UNKNOWN, as_argument
from omni.safety.shell.options import flag_set, parse_options
from omni.safety.shell.paths import Locator
from omni.safety.shell.readers import Reading, split_find
from omni.safety.shell.wrappers import ELEVATORS, Invocation

_SCRATCH = re.compile(r"(?:/private)?(?:/var)?/tmp(?:/.*)?|/dev/(?:null|stdout|stderr|tty|fd/\d+)", re.DOTALL)
_STREAMS = frozenset({"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2"})
_URL = re.compile(r"(?!file:)[a-z][a-z+]*://")
_CHANGES_EVERY_OPERAND = frozenset(
    {"rm", "rmdir", "unlink", "mv", "tee", "touch", "mkdir", "mkfifo", "truncate", "shred", "chmod", "chown", "chgrp"}
)
_CHANGES_LAST_OPERAND = frozenset({"cp", "ln", "install", "rsync"})
_TAKES_NO_PATHS = frozenset({"printf", "export", "declare", "local", "readonly", "unset", "for", "case", "alias"})
# The flags whose value is a message, a pattern or code.
_INTERPRETER_DATA = flag_set("ceEpk", "eval print")
_DATA_FLAGS = {
    "git": flag_set("m", "message grep author"),
    "gh": flag_set("tbq", "title body jq"),
    "pytest": flag_set("km"),
    "tar": flag_set("", "exclude"),
    "rsync": flag_set("", "exclude"),
    **dict.fromkeys(("python", "node", "perl", "ruby"), _INTERPRETER_DATA),
}
# Programs whose first operand is their script, with the flags whose value is data.
_SCRIPTED = {
    "sed": flag_set("e", "expression"),
    "jq": flag_set(),
    **dict.fromkeys(("awk", "gawk", "mawk"), flag_set("Fv")),
}


def guard_of(call: Invocation, reading: Reading | None, words: Sequence[str], locator: Locator) -> str:
    """`words` are the command's arguments with their globs expanded."""
    if elevators := ELEVATORS.intersection([*call.wrappers, call.program]):
        return f"{min(elevators)} runs it as another user"
    for target in deleted_trees(call):
        emptied = map(Path, emptied_paths(target, locator))
        if locator.places.project in emptied and (call.program != "find" or _is_sweep(words)):
            return "it deletes the whole project"
        if UNKNOWN in target and vital_folder(as_argument(target.replace(UNKNOWN, "")), locator):
            return "an empty variable would make it delete a vital folder"
    named = reading.paths if reading else _named_paths(call, words)
    return naming_guard([*named, *call.wrapper_values], locator) or change_guard(_changed(call.program, words), locator)


def _is_sweep(words: Sequence[str]) -> bool:
    return not any(word in ("-name", "-iname", "-path", "-regex", "-mtime", "-size") for word in words)


def naming_guard(words: Iterable[str], locator: Locator) -> str:
    for word in dict.fromkeys(words):
        if word in _STREAMS:
            continue
        if UNKNOWN in word and is_secret_path(word.replace(UNKNOWN, "x")):
            return f"{word} may hold secrets"
        for _, kind in locator.locate(word):
            if kind == "secret":
                return f"{word} may hold secrets"
            if kind == "personal":
                return f"{word} is among the user's files outside the project"
    return ""


def change_guard(words: Iterable[str], locator: Locator) -> str:
    for word in dict.fromkeys(words):
        for path, kind in [] if word in _STREAMS else locator.locate(word):
            if kind == "protected":
                return f"it changes {word}, which decides what runs on this machine"
            if kind == "system" and not _SCRATCH.fullmatch(path):
                return f"it changes {word}, which is outside the project"
    return ""


def _named_paths(call: Invocation, words: Sequence[str]) -> list[str]:
    if call.program in _TAKES_NO_PATHS:
        return []
    if call.scripts:  # They are judged as commands.
        return call.script_arguments
    if call.program in _SCRIPTED:
        options = parse_options(words, _SCRIPTED[call.program] | flag_set("f", "file"))
        has_script = options.has("-e", "--expression", "-f", "--file")
        return options.operands[not has_script :] + options.values("-f", "--file")
    data_flags = _DATA_FLAGS.get(call.program.rstrip("0123456789."), frozenset())
    if call.program == "git" and words[:1] == ["grep"]:
        return parse_options(words[1:], flag_set("eABC")).operands["-e" not in words :]
    paths: list[str] = []
    remaining = iter(words)
    for word in remaining:
        is_short = word.startswith("-") and not word.startswith("--")
        if word in data_flags or (is_short and word[1:].isalpha() and f"-{word[-1]}" in data_flags):
            next(remaining, "")
        elif not (_URL.match(word) or word.partition("=")[0] in data_flags or word[:2] in data_flags):
            paths += _paths_within(word, is_short=is_short)
    return paths


def _paths_within(word: str, *, is_short: bool) -> list[str]:
    """A path may follow `--flag=`, `-f`, `@` or `revision:`, or come before `:`, as a mounted folder does."""
    value = word[2:] if is_short else word
    found = [value, value.partition("=")[2].removeprefix("@"), value.removeprefix("@").removeprefix("file://")]
    if ":" in value and " " not in value:
        found += [value.partition(":")[0], os.path.basename(value.rpartition(":")[2]) * ("::" not in value)]
    return [path for path in found if path]


def _changed(program: str, words: Sequence[str]) -> Sequence[str]:
    if program in _CHANGES_EVERY_OPERAND:
        options = parse_options(words, flag_set("t", "target-directory") if program == "mv" else flag_set())
        return options.operands + [folder for folder in options.values("-t", "--target-directory") if folder]
    if program in _CHANGES_LAST_OPERAND:
        options = parse_options(words, flag_set("t" * (program != "rsync"), "target-directory"))
        *sources, last = options.operands or ["."]
        folders = [folder for folder in options.values("-t", "--target-directory") if folder]
        # A copy keeps its name inside a folder, and a link is a second way to change its source.
        copies = [os.path.join(last, os.path.basename(source)) for source in sources if not source.endswith("/")]
        linked = [source for source in sources if program == "ln" and not source.startswith("/")]
        return folders or [last, *copies, *linked]
    if program in ("sed", "perl"):
        options = parse_options(words, flag_set("ef", "expression file"))
        has_script = options.has("-e", "--expression", "-f", "--file")
        return options.operands[not has_script :] if options.has("-i", "--in-place") else []
    if program == "dd":
        return [word[3:] for word in words if word.startswith("of=")]
    if program == "find":
        return split_find(words)[0] if find_deletes(words) else []
    if program == "uniq":
        return parse_options(words, flag_set("fsw")).operands[1:]
    if program in ("sort", "curl", "wget", "git"):
        letter = {"wget": "O", "git": ""}.get(program, "o")
        return parse_options(words, flag_set(letter, "output")).values(f"-{letter}", "--output")
    return []
