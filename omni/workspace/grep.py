"""A stand-in for ripgrep, run as `python -m omni.workspace.grep PATTERN FILE...`, with the same output."""

import re
import sys
from itertools import islice
from pathlib import Path

from omni.workspace import Workspace

MAX_LINES = 1000


def main(pattern: str, *names: str) -> int:
    try:
        search = re.compile(pattern).search
    except re.error as error:
        print(error)
        return 2
    workspace = Workspace(Path.cwd())
    matches = (
        f"{name}\0{number}:{line[:1000]}\n"
        for name in names
        if (text := workspace.text(name))
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)
        if search(line)
    )
    sys.stdout.buffer.write("".join(islice(matches, MAX_LINES)).encode(errors="replace"))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
