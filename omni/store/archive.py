"""The format of a backup: a .tar.gz of plain files, with a manifest first. Nothing in one is taken on trust."""

import gzip
import os
import shutil
import sqlite3
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from omni.core.errors import StorageError
from omni.core.system import name_fault
from omni.core.text import one_line, revealed
from omni.store.belongings import belongs, connect, is_database

MANIFEST, VERSION = "omni-backup.json", 1
MAX_FILES, MAX_FILE_BYTES, MAX_TOTAL_BYTES = 500_000, 8 * 10**9, 50 * 10**9
CHUNK = 2**20
_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, OverflowError, RecursionError)


class Manifest(msgspec.Struct):
    version: int
    created: int = 0  # milliseconds since the epoch


class Tally:
    """Writing keeps to the limits too, so that every backup can be restored."""

    def __init__(self) -> None:
        self.files = self.size = 0

    def add(self, name: str, size: int) -> None:
        self.files, self.size = self.files + 1, self.size + size
        if self.files > MAX_FILES or not 0 <= size <= MAX_FILE_BYTES or self.size > MAX_TOTAL_BYTES:
            raise StorageError(
                f"{_shown(name)} is over a backup's limits of {MAX_FILE_BYTES // 10**9} GB a file, "
                f"{MAX_TOTAL_BYTES // 10**9} GB in all and {MAX_FILES:,} files. `omni prune` makes a home smaller."
            )


class _Unzipped(gzip.GzipFile):
    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= CHUNK:  # tarfile would take a header of any stated size into memory
            raise tarfile.ReadError("a header is too long")
        return super().read(size)


def _shown(name: str) -> str:
    return one_line(revealed(name), 100)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Manifest, tarfile.TarFile]]:
    try:
        with _Unzipped(path, "rb") as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            first = archive.next()
            if not (first and first.name == MANIFEST and first.isreg() and (file := archive.extractfile(first))):
                raise tarfile.ReadError(f"it does not begin with {MANIFEST}")
            yield msgspec.json.decode(file.read(CHUNK // 2), type=Manifest), archive
    except (*_DAMAGE, msgspec.DecodeError) as error:
        raise StorageError(
            f"{path} is damaged, or is not an Omni backup: {error}. Use a file that `omni backup` made."
        ) from error


def is_backup(path: Path) -> bool:
    try:
        with _opened(path):
            return True
    except (StorageError, OSError):
        return False


def unpack(path: Path, staging: Path) -> list[str]:
    """Into an empty folder. Returns the files' names, and only if the whole archive is sound."""
    names, tally = [], Tally()
    with _opened(path) as (manifest, archive):
        if manifest.version > VERSION:
            raise StorageError(f"{path} was made by a newer Omni. Upgrade to restore it.")
        while member := archive.next():
            if not member.isreg() or member.issparse():
                raise tarfile.ReadError(f"{_shown(member.name)} is a link, or otherwise not a plain file")
            if not belongs(member.name) or name_fault(member.name, "") or Path(member.name).as_posix() != member.name:
                raise tarfile.ReadError(f"{_shown(member.name)} is not a path that Omni stores")
            tally.add(member.name, member.size)
            if member.size > shutil.disk_usage(staging).free:
                raise StorageError(f"There is no room to unpack {path} in {staging.parent}. Free some space.")
            _stage(archive, member, staging / member.name)
            names.append(member.name)
        for _ in range(2):  # gzip compares its checksum only at the very end
            rest = archive.fileobj.read(CHUNK)
            if rest.strip(b"\0"):
                raise tarfile.ReadError("something unreadable follows its files")
        if rest:
            raise tarfile.ReadError("it goes on after its end")
    return names


def _stage(archive: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        source = archive.extractfile(member)
        assert source
        with source, target.open("xb") as file:
            shutil.copyfileobj(source, file)
    except (FileExistsError, NotADirectoryError):
        raise tarfile.ReadError(f"{_shown(member.name)} clashes with another of its files") from None
    target.chmod(0o600 | member.mode & 0o100)  # a skill's script stays runnable
    if not is_database(member.name):
        os.utime(target, (member.mtime, member.mtime))  # pruning goes by this; old snapshots would be swept away
        return
    try:
        with connect(target) as database:
            is_sound = database.execute("PRAGMA quick_check").fetchone() == ("ok",)
    except sqlite3.Error:
        is_sound = False
    if not is_sound:
        raise tarfile.ReadError(f"{_shown(member.name)} is not a sound database")
