"""`omni prune`."""

import argparse
import asyncio
import sys
import time
from typing import get_args

from omni.cli import SUBCOMMANDS
from omni.cli.asking import confirm
from omni.cli.flags import positive
from omni.config.options import Options
from omni.core.text import columns, count
from omni.session.charts import byte_size
from omni.session.indexing import open_index
from omni.session.setup import load_setup
from omni.store.prune import Kind, Old, delete_old, find_old


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni prune", description=SUBCOMMANDS["prune"])
    parser.add_argument("--older-than", metavar="DAYS", type=positive(float), required=True, help="since last changed")
    parser.add_argument("--yes", action="store_true", help="delete without asking")
    namespace = parser.parse_args(arguments)
    setup, before = load_setup(Options()), time.time() - namespace.older_than * 86400
    if not (old := find_old(setup.paths, before)):
        print("Nothing is that old, apart from what is in use.")
        return 0
    print(f"To delete, from every folder's history:\n{_listing(old)}", flush=True)
    if not (namespace.yes or confirm("Delete these for good?")):
        print("Nothing was deleted. --yes deletes without asking.")
        return int(not (sys.stdin and sys.stdin.isatty()))  # a script must not take this for success
    try:
        deleted = delete_old(setup.paths, old, before)
    finally:
        asyncio.run(open_index(setup).forget([one.path.stem for one in old if one.kind == "conversation"]))
    spared = len(old) - len(deleted)
    print(f"Deleted {_size(deleted)}." + f" Kept {spared:,} that came into use meanwhile." * bool(spared))
    return 0


def _size(items: list[Old]) -> str:
    return byte_size(sum(one.size for one in items))


def _listing(old: list[Old]) -> str:
    kinds = {kind: [one for one in old if one.kind == kind] for kind in get_args(Kind)}
    rows: list[tuple[str, ...]] = [(f"  {count(len(own), kind)}", _size(own)) for kind, own in kinds.items() if own]
    return columns([*rows, ("  In all", _size(old))])
