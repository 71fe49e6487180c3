"""What a known reader reads, and whether reading is all that it does."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from omni.safety.shell import reader_flags as tables
from omni.safety.shell.options import Options, parse_options
from omni.safety.shell.paths import secret_matching


class Reading(Struct):
    paths: list[str] = []
    objection: str = ""  # why it may do more than read them
    follows_links: bool = False


def reading_of(program: str, words: Sequence[str]) -> Reading | None:
    """`None` if the program is not a reader."""
    if program in tables.PRINTERS:
        return Reading()
    if program == "find":
        return _find(words)
    if program == "git":
        return _git(words)
    if program == "sed":
        return _sed(words)
    if program not in tables.READERS:
        return None
    options, reading = _with_flags(program, tables.READERS[program], words)
    operands = options.operands
    if program in tables.SEARCHERS:
        if not options.has("-e", "--regexp", "-f", "--file", "--files"):
            operands = operands[1:]
        reading.paths += _secrets_selected(program, options.values("--include", "-g", "--glob", "--iglob"))
    elif program == "uniq" and len(operands) > 1:
        reading.objection = "uniq writes to its second file"
    elif program == "diff":
        reading.follows_links = True  # given folders, it opens the files in them even without -r
    reading.paths += operands or ["."]
    return reading


def _with_flags(name: str, reader: tables.Reader, words: Sequence[str]) -> tuple[Options, Reading]:
    options = parse_options(words, reader.valued | reader.with_path)
    reading = Reading(options.values(*reader.with_path), follows_links=options.has(*reader.following))
    for flag, _ in options.flags:
        if not any(flag in known for known in (reader.switches, reader.valued, reader.with_path, reader.following)):
            reading.objection = f"{name} is not known to only read with {flag}"
            break
    return options, reading


def _secrets_selected(program: str, globs: list[str]) -> list[str]:
    names = [glob.rpartition("/")[2].lower()[:255] for glob in globs if not glob.startswith("!")]
    secrets = [secret for name in names if (secret := secret_matching(name))]
    # A glob makes ripgrep search the hidden files that it matches.
    selects_hidden = program == "rg" and any(
        "/" not in glob.removeprefix("**/") and fnmatchcase(".env", glob.removeprefix("**/")[:255]) for glob in globs
    )
    return secrets + [".env"] * selects_hidden


def split_find(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Its starting points, and its expression."""
    start = next((index for index, word in enumerate(words) if word not in ("-H", "-L", "-P", "--")), len(words))
    rest = list(words[start:])
    end = next((index for index, word in enumerate(rest) if word.startswith("-") or word in ("(", "!")), len(rest))
    return rest[:end] or ["."], rest[end:]


def _find(words: Sequence[str]) -> Reading:
    roots, expression = split_find(words)
    reading = Reading(roots, follows_links="-L" in words)
    remaining = iter(expression)
    for word in remaining:
        if word in tables.FIND_VALUED:
            next(remaining, "")
        elif word in tables.FIND_WITH_PATH:
            reading.paths.append(next(remaining, "."))
        elif word not in tables.FIND_SWITCHES:
            reading.objection = reading.objection or f"find is not known to only read with {word}"
            reading.paths.append(word)
    return reading


def _sed(words: Sequence[str]) -> Reading | None:
    """Only as models use it to print some lines. Any other script can write files or run commands."""
    prints_lines = len(words) >= 2 and words[0] == "-n" and re.fullmatch(r"[0-9]+(,([0-9]+|\$))?p", words[1])
    files = list(words[2:])
    return Reading(files or ["."]) if prints_lines and not any(name.startswith("-") for name in files) else None


def _git(words: Sequence[str]) -> Reading | None:
    start = next((index for index, word in enumerate(words) if word not in tables.GIT_SWITCHES), len(words))
    subcommand, *rest = words[start:] or [""]
    if subcommand not in tables.GIT_READERS:
        return None
    if subcommand == "status":
        rest = [word for word in rest if word not in tables.GIT_UNTRACKED_FLAGS]
    options, reading = _with_flags(f"git {subcommand}", tables.GIT_READERS[subcommand], rest)
    if subcommand == "branch" and options.operands:
        reading.objection = "git branch makes a branch when it is given a name"
    for operand in options.operands:
        if operand.startswith((":!", ":^", ":(exclude)")):
            continue
        # A path may follow a revision or pathspec magic, and git expands wildcards itself.
        path = operand.rpartition(":")[2].rpartition(")")[2].replace("\\", "")
        path = path.lstrip("/") if operand.startswith(":/") else path
        reading.paths += dict.fromkeys([operand, path, secret_matching(path.rpartition("/")[2]) or path])
    return reading
