"""Choosing and deleting what is old. A file's age counts from its last change."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from omni.config.paths import Paths
from omni.core.errors import StorageError
from omni.core.system import claimed
from omni.store.trace import is_open, seal_path

Kind = Literal["conversation", "subagent trace", "trial trace", "protocol output", "quarantined item", "log"]
# Quotes inside a JSON string are escaped, so only an event's own field matches, even on a torn line.
_CHILD = re.compile(rb'"child":"([\w-]+)"')


class Old(Struct, frozen=True):
    kind: Kind
    path: Path
    size: int  # with its seal, or with all that is in it

    @property
    def is_trace(self) -> bool:
        return self.kind not in ("protocol output", "quarantined item", "log")


def find_old(paths: Paths, before: float) -> list[Old]:
    """Conversations come first. Nothing that is open is included."""

    def old(kind: Kind, candidates: Iterable[Path]) -> list[Old]:
        found = []
        for path in sorted(candidates):
            with suppress(FileNotFoundError):  # another Omni was quicker
                if path.lstat().st_mtime < before and not (path.is_file() and is_open(path)):
                    found.append(Old(kind, path, _size(path)))
        return found

    conversations, children = _traces(paths.traces), _traces(paths.child_traces)
    doomed = old("conversation", conversations)
    unneeded = {one.path: one for one in old("subagent trace", children)}
    if unneeded:
        kept = {*conversations, *children} - {one.path for one in doomed} - unneeded.keys()
        for child in _descendants(paths, kept):
            unneeded.pop(child, None)
    trials = (path for path in paths.trials.rglob("*.jsonl") if path.name != "results.jsonl")
    return [
        *doomed,
        *unneeded.values(),
        *old("trial trace", filter(Path.is_file, trials)),
        *old("protocol output", paths.outputs.glob("*")),
        *old("quarantined item", (paths.home / "quarantine").glob("*")),
        *old("log", (paths.home / "logs").glob("*")),
    ]


def delete_old(paths: Paths, agreed: list[Old], before: float) -> list[Old]:
    """Returns what went. Whatever was opened, changed or forked while the user decided is spared."""
    deleted, spared, wanted = [], set[Path](), set(agreed)
    for one in find_old(paths, before):
        if one in wanted and one.path not in spared and _delete(one):
            deleted.append(one)
        elif one.kind == "conversation":
            spared |= _descendants(paths, [one.path])
    return deleted


def _traces(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.jsonl") if path.is_file()]


def _descendants(paths: Paths, traces: Iterable[Path]) -> set[Path]:
    found, waiting = set[Path](), list(traces)
    while waiting:
        with suppress(FileNotFoundError):
            linked = {
                paths.child_traces / f"{one.decode()}.jsonl" for one in _CHILD.findall(waiting.pop().read_bytes())
            }
            waiting += linked - found
            found |= linked
    return found


def _size(path: Path) -> int:
    if path.is_dir() and not path.is_symlink():
        return sum(Path(folder, name).lstat().st_size for folder, _, names in os.walk(path) for name in names)
    seal = seal_path(path)
    return path.lstat().st_size + (seal.stat().st_size if path.suffix == ".jsonl" and seal.exists() else 0)


def _delete(one: Old) -> bool:
    try:
        if one.is_trace:
            with claimed(one.path) as is_ours:
                if not is_ours:
                    return False
                seal_path(one.path).unlink(missing_ok=True)
                one.path.unlink()
        elif one.path.is_dir() and not one.path.is_symlink():
            shutil.rmtree(one.path)
        else:
            one.path.unlink()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise StorageError(
            f"Cannot delete {one.path}: {error.strerror}. Fix its permissions, and prune again."
        ) from error
    return True
