"""Writing a backup. It takes no lock, so other Omnis carry on."""

import io
import os
import shutil
import sqlite3
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from omni.config.paths import Paths
from omni.core.errors import StorageError
from omni.core.system import replace_file
from omni.store.archive import MANIFEST, VERSION, Manifest, Tally, is_backup
from omni.store.belongings import FILES, FOLDERS, KEYS, belongs, copy_database, is_database, place_of
from omni.store.database import FAULTS, is_damage


class Saved(msgspec.Struct):
    names: list[str] = []
    skipped: dict[str, str] = {}  # the reason, by name


def write_backup(paths: Paths, target: Path, *, with_keys: bool) -> Saved:
    target = target.resolve()
    if target.exists() and not (target.is_file() and is_backup(target)):
        raise StorageError(f"{target} exists and is not an Omni backup, so it was left alone. Choose another name.")
    if any(target.is_relative_to(place_of(paths, name)) for name in (*FILES, *FOLDERS)):
        raise StorageError(f"{target} would be part of what it saves. Choose a place outside {paths.home}.")
    saved, tally = Saved(), Tally()
    try:
        with tempfile.TemporaryDirectory(prefix=".omni-", dir=target.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                with tarfile.open("", "w:gz", file, compresslevel=6) as archive:
                    _add_manifest(archive)
                    for top in (*FILES, *FOLDERS):
                        if with_keys or top not in KEYS:
                            for name, path in _walk(top, place_of(paths, top), saved):
                                _add(archive, name, path, Path(scratch), saved, tally)
                file.flush()
                os.fsync(file.fileno())
            replace_file(draft, target)
    except OSError as error:
        culprit = f" ({error.filename})" if error.filename and ".omni-" not in str(error.filename) else ""
        raise StorageError(
            f"Cannot write the backup {target}: {error.strerror or error}{culprit}. "
            "Check that the folder exists, its permissions and the disk's space."
        ) from error
    return saved


def _add_manifest(archive: tarfile.TarFile) -> None:
    data = msgspec.json.encode(Manifest(VERSION, time.time_ns() // 10**6))
    member = tarfile.TarInfo(MANIFEST)
    member.size, member.mtime = len(data), int(time.time())
    archive.addfile(member, io.BytesIO(data))


def _walk(name: str, path: Path, saved: Saved) -> Iterator[tuple[str, Path]]:
    """A seal precedes its trace, so it never promises more than was saved; a subagent's trace follows its parent's."""
    if path.is_symlink():
        saved.skipped[name] = "it is a link"
    elif path.is_dir():
        for child in sorted(path.iterdir(), key=lambda child: (child.is_dir(), child.name)):
            yield from _walk(f"{name}/{child.name}", child, saved)
    elif path.is_file() and belongs(name):
        yield name, path


def _copy_even_if_unwritable(database: Path, copy: Path) -> None:
    """To read one with a write-ahead log, SQLite makes a file beside it. If it cannot, nobody is writing either."""
    try:
        copy_database(database, copy)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF not in (
            sqlite3.SQLITE_CANTOPEN,
            sqlite3.SQLITE_IOERR,
            sqlite3.SQLITE_READONLY,
        ):
            raise
        with tempfile.TemporaryDirectory(dir=copy.parent) as folder:
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{database}-wal", Path(folder, "raw-wal"))
            copy_database(shutil.copyfile(database, Path(folder, "raw")), copy)


def _add(archive: tarfile.TarFile, name: str, path: Path, scratch: Path, saved: Saved, tally: Tally) -> None:
    copy = scratch / "database"
    try:
        if is_database(name):
            copy.unlink(missing_ok=True)
            _copy_even_if_unwritable(path, copy)
        file = (copy if is_database(name) else path).open("rb")
    except FileNotFoundError:
        return  # pruned meanwhile
    except FAULTS as error:
        if not is_damage(error):
            raise OSError(0, str(error), str(path)) from error
        saved.skipped[name] = "it is damaged"
        return
    with file:  # files are only replaced whole or appended to, so what is open, up to this size, is consistent
        status, member = os.fstat(file.fileno()), tarfile.TarInfo(name)
        member.size, member.mtime, member.mode = status.st_size, int(status.st_mtime), 0o600 | status.st_mode & 0o100
        tally.add(name, member.size)
        archive.addfile(member, file)
    saved.names.append(name)
