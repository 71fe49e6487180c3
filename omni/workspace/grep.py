"""A stand-in for ripgrep, run as `python -m omni.workspace.grep PATTERN FILE...`, with the same output."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from omni.workspace import Workspace
from omni.workspace.gitignore import POSIX_CLASSES
from omni.workspace.project import MAX_FILE_BYTES

MAX_LINES = 1000


def main(pattern: str, *names: str) -> int:
    pattern = re.sub(r"\[:(\w+):\]", lambda found: POSIX_CLASSES.get(found[1], found[0]), pattern)
    try:
        search = re.compile(pattern).search
    except (re.error, OverflowError, RecursionError) as error:
        print(error)
        return 2
    workspace = Workspace(Path.cwd())
    matches = (
        f"{name}\0{number}:{line[:1000]}\n"
        for name in names
        for number, line in enumerate(_lines(workspace, name), 1)
        if search(line)
    )
    sys.stdout.buffer.write("".join(islice(matches, MAX_LINES)).encode(errors="replace"))
    return 0


def _lines(workspace: Workspace, name: str) -> Iterator[str]:
    if text := workspace.text(name):
        yield from text.removesuffix("\n").split("\n")
        return
    with suppress(OSError):
        if Path(name).stat().st_size > MAX_FILE_BYTES:  # too large to hold, and read_file sends the model here
            with open(name, encoding="utf-8-sig", errors="replace", newline="\n") as file:
                while (line := file.readline(MAX_FILE_BYTES)) and "\0" not in line:
                    yield line.rstrip("\r\n")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
