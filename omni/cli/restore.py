"""`omni restore`. It reads no config, since that may be what was lost."""

import argparse
import asyncio
import sys
from pathlib import Path

from omni.cli import SUBCOMMANDS
from omni.cli.asking import confirm
from omni.config.environment import load_environment
from omni.config.paths import find_paths
from omni.core.text import count, revealed
from omni.store.belongings import is_trace, place_of
from omni.store.index import Index
from omni.store.restore import Fate, Restoration

_DONE: dict[Fate, str] = {
    "added": "added",
    "extended": "completed",
    "replaced": "overwritten",
    "same": "already the same",
    "newer": "newer here",
}
_LEFT: dict[Fate, str] = {
    "kept": "it differs from the backup's. --overwrite replaces it, and keeps a copy",
    "open": "it is open in another Omni. Close that, and restore again",
    "blocked": "a link, folder or file is in the way. Move that, and restore again",
}


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni restore", description=SUBCOMMANDS["restore"])
    parser.add_argument("file", metavar="FILE", type=Path, help="made by `omni backup`")
    parser.add_argument("--overwrite", action="store_true", help="on a conflict take the backup's, and keep a copy")
    namespace = parser.parse_args(arguments)
    paths, declined = find_paths(Path.cwd(), load_environment()), []

    def may_overwrite(path: Path) -> bool:
        if namespace.overwrite or confirm(f"{path} differs from the backup's. Replace it, and keep a copy?"):
            return True
        if sys.stdin and sys.stdin.isatty():
            declined.append(path)
        return False

    restoration = Restoration(paths, may_overwrite)
    restoration.run(namespace.file)
    names = restoration.names
    done = [f"{count(len(names[fate]), 'file')} {words}" for fate, words in _DONE.items() if names[fate]]
    print(f"{', '.join(done) or 'Nothing was restored'}.")
    if names["replaced"]:
        print(revealed(f"What was overwritten is kept in {restoration.aside}."))
    left = [(place_of(paths, name), why) for fate, why in _LEFT.items() for name in names[fate]]
    for path, why in left:
        print(revealed(f"Left {path} alone: {why}."), file=sys.stderr)
    if stale := [Path(name).stem for name in names["replaced"] if is_trace(name)]:
        asyncio.run(Index(paths.database, paths.traces).forget(stale))  # it notices only a change of size
    if find_paths(Path.cwd(), load_environment()) != paths:
        print("The restored .env moves some of Omni's files. Restore again, to fill the places that it names.")
    return int(len(left) > len(declined))  # a person's no settles a conflict
