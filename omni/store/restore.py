"""Merging a backup into a home, losing nothing that is there."""

import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Literal

from omni.config.paths import Paths
from omni.core.errors import StorageError
from omni.core.system import claimed, locked, replace_file
from omni.store.archive import CHUNK, unpack
from omni.store.belongings import connect, copy_database, is_database, is_snapshot, is_trace, only_grows, place_of
from omni.store.database import FAULTS
from omni.store.trace import is_open

Fate = Literal["added", "extended", "replaced", "same", "newer", "kept", "open", "blocked"]


class Restoration:
    def __init__(self, paths: Paths, may_overwrite: Callable[[Path], bool]) -> None:
        self._paths, self._may_overwrite = paths, may_overwrite
        self._top = cache(partial(place_of, paths))  # following its links for every file would be slow
        self.names: dict[Fate, list[str]] = defaultdict(list)

    @cached_property
    def aside(self) -> Path:
        """Where overwritten files go."""
        (folder := self._paths.home / "replaced").mkdir(exist_ok=True, mode=0o700)
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=folder))

    def run(self, archive: Path) -> None:
        if not archive.is_file():
            raise StorageError(f"There is no file {archive}. Give the path of one that `omni backup` made.")
        self._paths.make_private()
        try:
            # Not the system's temporary folder, where a sandboxed command could change what has been checked.
            with tempfile.TemporaryDirectory(prefix=".restoring-", dir=self._paths.home) as folder:
                staging = Path(folder)
                names = unpack(archive, staging)
                seals = {_seal_of(name) for name in names if is_trace(name)}  # each goes the way of its trace
                for name in names:
                    if name not in seals:
                        self._restore(name, staging)
        except (OSError, *FAULTS) as error:
            raise StorageError(
                f"Cannot finish restoring {archive}: {error}. Check the disk's space and the permissions, "
                "then run it again: nothing was lost."
            ) from error

    def _place(self, name: str) -> Path:
        top, _, rest = name.partition("/")
        return self._top(top) / rest

    def _restore(self, name: str, staging: Path) -> None:
        fate = self._merge(name, staging / name)
        self.names[fate].append(name)
        if not is_trace(name):
            return
        seal = _seal_of(name)
        archived, present = staging / seal, self._place(seal)
        if fate in ("added", "extended", "replaced"):
            if present.is_file():
                self._set_aside(seal, present)
            if archived.exists():
                _move(archived, present)
                self.names["added"].append(seal)
            else:
                present.unlink(missing_ok=True)
        elif fate == "same" and archived.exists() and not is_open(self._place(name)):
            self._restore(seal, staging)

    def _merge(self, name: str, archived: Path) -> Fate:
        present = self._place(name)
        if _is_blocked(present, depth=name.count("/")):
            return "same" if present.is_file() and _compare(name, archived, present) == "same" else "blocked"
        _make_private(present.parent)
        with locked(present.parent):
            if not present.exists():
                _move(archived, present)
                return "added"
            if is_snapshot(name) and (fate := _add_blobs(archived, present)):
                return fate
            if (relation := _compare(name, archived, present)) in ("same", "newer"):
                return relation
            with _claim(name, present) as is_ours:
                if not is_ours:
                    return "open"
                if _compare(name, archived, present) == "extended":  # again, now that it cannot grow
                    _append_rest(archived, present)
                    return "extended"
        if not self._may_overwrite(present):  # with no lock held: a person may take a while
            return "kept"
        with locked(present.parent), _claim(name, present) as is_ours:
            if not is_ours:
                return "open"
            self._overwrite(name, archived, present)
        return "replaced"

    def _overwrite(self, name: str, archived: Path, present: Path) -> None:
        if is_database(name) and _dump(present) is not None:
            _make_private((self.aside / name).parent)
            copy_database(present, self.aside / name)
            copy_database(archived, present)
        else:
            self._set_aside(name, present)
            _put(archived, present)

    def _set_aside(self, name: str, present: Path) -> None:
        _make_private((self.aside / name).parent)
        _put(present, self.aside / name, durable=True)


def _claim(name: str, present: Path) -> AbstractContextManager[bool]:
    """Not a database: on macOS this lock would shut out SQLite's own."""
    return claimed(present) if only_grows(name) else nullcontext(True)


def _seal_of(trace: str) -> str:
    return trace.removesuffix(".jsonl") + ".head"


def _is_blocked(path: Path, depth: int) -> bool:
    """Whether a link, or something of the wrong kind, lies where the file or one of its folders belongs."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        return True
    return any(one.is_symlink() or (one.exists() and not one.is_dir()) for one in path.parents[:depth])


def _make_private(folder: Path) -> None:
    if not folder.is_dir():
        _make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def _compare(name: str, archived: Path, present: Path) -> Fate:
    """What would come of the present file, if nothing is overwritten."""
    if is_database(name):  # equal contents need not be equal bytes
        return "same" if _dump(archived) == _dump(present) else "kept"
    with archived.open("rb") as theirs, present.open("rb") as ours:
        while (old := theirs.read(CHUNK)) == (new := ours.read(CHUNK)):
            if not old:
                return "same"
    if only_grows(name) and new.startswith(old):
        return "newer"
    return "extended" if only_grows(name) and old.startswith(new) else "kept"


def _dump(path: Path) -> list[str] | None:
    with suppress(*FAULTS), connect(path) as database:
        return list(database.iterdump())
    return None


def _add_blobs(archived: Path, present: Path) -> Fate | None:
    """Snapshots are stored by their hash, so two stores cannot disagree. `None` if they are not of one format."""
    with suppress(*FAULTS), connect(archived) as theirs, connect(present) as ours:
        if theirs.execute("PRAGMA user_version").fetchone() == ours.execute("PRAGMA user_version").fetchone():
            with ours:
                rows = theirs.execute("SELECT digest, used, size, data FROM blobs")
                ours.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?, ?)", rows)
            return "extended" if ours.total_changes else "same"
    return None


def _append_rest(archived: Path, present: Path) -> None:
    with archived.open("rb") as source, present.open("ab") as file:
        source.seek(file.tell())
        shutil.copyfileobj(source, file)


def _move(staged: Path, target: Path) -> None:
    try:
        replace_file(staged, target)
    except OSError:  # such as to another disk
        _put(staged, target)


def _put(source: Path, target: Path, *, durable: bool = False) -> None:
    descriptor, draft = tempfile.mkstemp(prefix=".omni-", suffix=".tmp", dir=target.parent)
    try:
        with open(descriptor, "wb") as file:
            shutil.copy2(source, draft)
            if durable or target.exists():  # a new file can be restored again, and syncing thousands is slow
                os.fsync(file.fileno())
        replace_file(draft, target)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise
