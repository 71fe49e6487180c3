"""Noticing what changed in a project, and keeping what was there before. The project's `.git` is never touched."""

import errno
import os
import stat
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from omni.core.changes import Entry, FileChange, same
from omni.core.errors import StorageError
from omni.core.files import write_atomically
from omni.core.system import changed_at
from omni.core.text import encodable
from omni.workspace.blobs import Blobs
from omni.workspace.listing import CACHES, CLOCK_SLACK_NS, REPOSITORIES, Folder
from omni.workspace.project import Workspace, drop_bytecode
from omni.workspace.textfile import TextFile

MAX_FILES = 250_000
MAX_FILE_BYTES = 20_000_000
MAX_SCAN_BYTES = 1_000_000_000  # read in one scan
CHANGED_SINCE = "it has changed since"
_FOLDER, _UNWATCHED = Entry("folder"), Entry("folder", kept=False)

_Stamp = tuple[int, int, int]  # the change time, which no program can set, the size and the inode
_UNSETTLED: _Stamp = (0, 0, 0)
_Seen = dict[str, tuple[_Stamp, Entry]]  # by name, within one folder


class TooManyFiles(Exception):
    pass


class Fault(str):
    """Why a path was left, when the cause is one that may pass, such as a full disk."""


class Snapshots:
    """The contents go to one store for each project, by their hash. `may_keep` says which files may be copied."""

    def __init__(self, workspace: Workspace, home: Path, may_keep: Callable[[str], bool]) -> None:
        self._workspace, self._may_keep = workspace, may_keep
        self._prefix = workspace.root.as_posix().rstrip("/") + "/"
        self.blobs = Blobs(home / f"{sha256(os.fsencode(workspace.root)).hexdigest()[:16]}.db")
        self._folders: dict[str, _Seen] | None = None
        self._room = MAX_SCAN_BYTES
        self._unsaved = self._has_grown = False

    def scan(self) -> list[FileChange]:
        """What has changed since the last scan. A file is read only if its stamp has."""
        old = self._load() if self._folders is None else self._folders
        new: dict[str, _Seen] = {}
        changes: list[FileChange] = []
        self._room, files = MAX_SCAN_BYTES, 0
        folders = []
        for folder in self._workspace.listing.watched():
            folders.append(folder)
            if (files := files + len(folder.files) + len(folder.ignored_files)) > MAX_FILES:
                raise TooManyFiles(f"the project has over {MAX_FILES:,} files")
        watched = {folder.path for folder in folders}
        with self.blobs.transaction():
            for folder in folders:
                name = folder.path.removeprefix(self._prefix)
                before = old.get(name, {})
                new[name] = after = self._look(folder, before, watched)
                if after != before:
                    self._unsaved = self._has_grown = True
                    if not _was_unwatched(name, old):  # else its files are not new, only newly seen
                        changes += _differences(name, before, after)
            for name in old.keys() - new.keys():
                path = self._workspace.root / name
                if not os.path.isdir(path) or os.path.realpath(path) != str(path):  # else it is only no longer watched
                    changes += _differences(name, old[name], {})
            self.blobs.touch(change.before.digest for change in changes if change.before)
        self._folders = new
        return sorted(changes, key=lambda change: change.path)

    def marked(self, changes: list[FileChange]) -> list[FileChange]:
        """With `ignored` filled in."""
        ignored = self._workspace.listing.ignored(one.path for one in changes) if changes else set()
        return [FileChange(one.path, one.before, one.after, one.path in ignored) for one in changes]

    def entry(self, name: str) -> Entry | None:
        """One path as it is now, with its contents kept."""
        try:
            status = os.lstat(self._prefix + name)
        except (FileNotFoundError, NotADirectoryError):
            return None
        self._room, self._has_grown = MAX_SCAN_BYTES, True
        with self.blobs.transaction():
            return self._capture(self._prefix + name, status)

    def text(self, entry: Entry | None) -> str | None:
        """A kept file as plain text. `None` for anything else."""
        data = self.blobs.get(entry.digest) if entry and entry.kind == "file" and entry.kept else None
        with suppress(ValueError):
            return None if data is None else TextFile.decode(data).plain
        return None

    def conflicts(self, changes: Sequence[FileChange]) -> list[str]:
        """The paths that have changed since, and that `revert` could overwrite."""
        found = []
        for change in changes:
            current = self.entry(change.path)
            is_touched = not (same(current, change.before) or same(current, change.after))
            if is_touched and not self._obstacle(change, current, overwrite=True):
                found.append(change.path)
        return found

    def revert(
        self, changes: Sequence[FileChange], *, overwrite: Collection[str] = ()
    ) -> tuple[list[FileChange], dict[str, str]]:
        """Puts back each `before`. Returns the changes that this made, and each path that it left, with why."""
        made, left = [], {}
        # What is in a folder goes before the folder does, and comes back after it.
        ordered = sorted(changes, key=lambda change: change.path)
        # If something that was never copied is gone, a new file may be that very thing under another name.
        lost = [c.path for c in changes if c.before and not c.before.kept and not c.after]
        for change in [c for c in reversed(ordered) if not c.before] + [c for c in ordered if c.before]:
            try:
                current = self.entry(change.path)
                if same(current, change.before):
                    continue
                if why := self._obstacle(change, current, overwrite=change.path in overwrite):
                    left[change.path] = why
                elif lost and not change.before and change.path not in overwrite:
                    left[change.path] = f"it may be all that is left of {lost[0]}"
                else:
                    self._put(change.path, current, change.before)
                    made.append(FileChange(change.path, current, change.before, change.ignored))
            except StorageError as error:
                left[change.path] = Fault(error)
            except OSError as error:
                is_occupied = error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR)
                left[change.path] = _occupied(self._prefix + change.path) if is_occupied else Fault(error.strerror)
        return made, left

    def save(self) -> None:
        """Lets the next process start from here, and drops what is past the store's limits."""
        if self._folders is not None and self._unsaved:
            self.blobs.save_state(_encoded(self._folders))
            self._unsaved = False
        if self._has_grown:
            self.blobs.prune(self._in_use)
            self._has_grown = False

    def _in_use(self) -> set[str]:
        folders = self._load() if self._folders is None else self._folders
        return {entry.digest for seen in folders.values() for _, entry in seen.values()}

    def _load(self) -> dict[str, _Seen]:
        with suppress(msgspec.DecodeError):
            return msgspec.msgpack.decode(self.blobs.state(), type=dict[str, _Seen])
        return {}

    def _look(self, folder: Folder, before: _Seen, watched: set[str]) -> _Seen:
        seen: _Seen = {
            name: (_UNSETTLED, _FOLDER if f"{folder.path}{name}/" in watched else _UNWATCHED)
            for name in (*folder.folders, *folder.ignored_folders)
            if name not in CACHES and name not in REPOSITORIES
        }
        settled = time.time_ns() - CLOCK_SLACK_NS
        for name in (*folder.files, *folder.ignored_files):
            try:
                status = os.lstat(folder.path + name)
            except OSError:
                continue
            stamp = changed_at(status), status.st_size, status.st_ino
            if (known := before.get(name)) and known[0] == stamp:
                seen[name] = known
            else:
                seen[name] = stamp if stamp[0] < settled else _UNSETTLED, self._capture(folder.path + name, status)
        return seen

    def _capture(self, path: str, status: os.stat_result) -> Entry:
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISDIR(status.st_mode):
            return _FOLDER
        with suppress(OSError):
            if stat.S_ISLNK(status.st_mode):
                return Entry("link", self.blobs.put(os.fsencode(os.readlink(path))))
            fits = status.st_size <= min(MAX_FILE_BYTES, self._room)
            if stat.S_ISREG(status.st_mode) and fits and self._may_keep(path.removeprefix(self._prefix)):
                self._room -= status.st_size
                with open(path, "rb") as file:
                    return Entry("file", self.blobs.put(file.read()), mode)
        return Entry("file", f"{status.st_mtime_ns}:{status.st_size}", mode, kept=False)

    def _obstacle(self, change: FileChange, current: Entry | None, *, overwrite: bool) -> str:
        path = self._workspace.root / change.path
        if Path(os.path.realpath(path.parent)) != path.parent or not path.is_relative_to(self._workspace.root):
            return "its folder is now a link"
        if not overwrite and not same(current, change.after):
            return CHANGED_SINCE
        if change.before and self._contents(change.before) is None:
            return "no copy of it was kept"
        if current and current.kind != "folder" and not current.kept:
            return "it could not be copied first"
        return ""

    def _contents(self, entry: Entry) -> bytes | None:
        if not entry.kept:
            return None
        return b"" if entry.kind == "folder" else self.blobs.get(entry.digest)

    def _put(self, name: str, current: Entry | None, wanted: Entry | None) -> None:
        path = self._workspace.root / name
        if (data := self._contents(wanted) if wanted else b"") is None:
            raise StorageError("its copy has just been dropped")
        if current and current.kind == "folder":
            _remove_folder(path)
        elif current and not (wanted and wanted.kind == current.kind == "file"):
            path.unlink()
        if not wanted:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if wanted.kind == "folder":
            path.mkdir()
        elif wanted.kind == "link":
            os.symlink(os.fsdecode(data), path)
        else:
            write_atomically(path, data, new_mode=wanted.mode)
            path.chmod(wanted.mode)
            drop_bytecode(path)


def _encoded(folders: dict[str, _Seen]) -> bytes:
    try:
        return msgspec.msgpack.encode(folders)
    except UnicodeEncodeError:  # the next process just reads such files again
        return msgspec.msgpack.encode(
            {
                folder: {name: value for name, value in seen.items() if encodable(name) == name}
                for folder, seen in folders.items()
                if encodable(folder) == folder
            }
        )


def _occupied(path: str) -> str:
    return "it holds other files" if os.path.isdir(path) else "a file is in its folder's place"


def _remove_folder(path: Path) -> None:
    """Only an empty one, or one that holds nothing but Python's cache."""
    for stale in path.glob("__pycache__/*.pyc"):
        stale.unlink()
    with suppress(OSError):
        (path / "__pycache__").rmdir()
    path.rmdir()


def _was_unwatched(folder: str, seen: dict[str, _Seen]) -> bool:
    name = ""
    while folder and folder not in seen:
        parent, slash, name = folder[:-1].rpartition("/")
        folder = parent + slash
    return seen.get(folder, {}).get(name) == (_UNSETTLED, _UNWATCHED)


def _differences(folder: str, before: _Seen, after: _Seen) -> Iterator[FileChange]:
    for name in before.keys() | after.keys():
        old, new = (seen[name][1] if name in seen else None for seen in (before, after))
        if not same(old, new):
            yield FileChange(folder + name, old, new)
