"""What a backup holds: each name in the archive, and where that lies on this machine."""

import sqlite3
from contextlib import closing
from pathlib import Path

from omni.config.paths import Paths
from omni.store.database import BUSY_SECONDS

KEYS = (".env", "oauth.sqlite3")
FILES = (
    "config.json",
    "settings.json",
    "trust.json",
    "memory.json",
    "improve.jsonl",
    "history.jsonl",
    "packages.txt",
    *KEYS,
)
# Snapshots follow traces, so that they hold all that a saved turn refers to.
FOLDERS = ("traces", "agents", "skills", "commands", "protocols", "outputs", "evals", "snapshots")


def place_of(paths: Paths, name: str) -> Path:
    """A link at the top, such as a config among the user's dotfiles, is followed."""
    top, _, rest = name.partition("/")
    movable = {"config.json": paths.config, "memory.json": paths.memory, "traces": paths.traces}
    return movable.get(top, paths.home / top).resolve() / rest


def belongs(name: str) -> bool:
    top, *rest = name.split("/")
    if not rest:
        return top in FILES
    if "\0" in name or {"", ".", ".."} & {*rest}:
        return False
    if top == "traces":
        return rest[:-1] in ([], ["agents"]) and name.endswith((".jsonl", ".head"))
    if top == "snapshots":
        return len(rest) == 1 and name.endswith(".db")
    return top in FOLDERS


def is_trace(name: str) -> bool:
    return name.startswith("traces/") and name.endswith(".jsonl")


def only_grows(name: str) -> bool:
    return is_trace(name) or name in ("improve.jsonl", "history.jsonl")


def is_snapshot(name: str) -> bool:
    return name.startswith("snapshots/")


def is_database(name: str) -> bool:
    return is_snapshot(name) or name == "oauth.sqlite3"


def connect(path: Path) -> "closing[sqlite3.Connection]":
    """Never creates the file."""
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=BUSY_SECONDS))


def copy_database(source: Path, target: Path) -> None:
    """As of one moment, with its write-ahead log, and safely though others are using either."""
    target.touch(0o600)
    with connect(source) as reader, connect(target) as writer:
        reader.backup(writer)
