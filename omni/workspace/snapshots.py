"""Noticing what changed in a project, and keeping what was there before. The project's `.git` is never touched."""

import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from omni.core.changes import Entry, FileChange, same
from omni.core.files import write_atomically
from omni.workspace.blobs import Blobs
from omni.workspace.listing import ALWAYS_SKIPPED, CLOCK_SLACK_NS, Folder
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


class Snapshots:
    """The contents go to one store for each project, by their hash. `may_keep` says which files may be copied."""

    def __init__(self, workspace: Workspace, home: Path, may_keep: Callable[[str], bool]) -> None:
        self._workspace, self._may_keep = workspace, may_keep
        self._prefix = workspace.root.as_posix().rstrip("/") + "/"
        self.blobs = Blobs(home / f"{sha256(os.fsencode(workspace.root)).hexdigest()[:16]}.db")
        self._folders: dict[str, _Seen] | None = None
        self._room = MAX_SCAN_BYTES
        self._unsaved = False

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
                    self._unsaved = True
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
        ignores = self._workspace.listing.ignores
        return [FileChange(one.path, one.before, one.after, ignores(one.path)) for one in changes]

    def entry(self, name: str) -> Entry | None:
        """One path as it is now, with its contents kept."""
        try:
            status = os.lstat(self._prefix + name)
        except (FileNotFoundError, NotADirectoryError):
            return None
        self._room = MAX_SCAN_BYTES
        with self.blobs.transaction():
            return self._capture(self._prefix + name, status)

    def text(self, entry: Entry | None) -> str | None:
        """A kept file as plain text. `None` for anything else."""
        data = self.blobs.get(entry.digest) if entry and entry.kind == "file" and entry.kept else None
        with suppress(ValueError):
            return None if data is None else TextFile.decode(data).plain
        return None

    def revert(self, changes: Sequence[FileChange], *, force: bool = False) -> tuple[list[FileChange], dict[str, str]]:
        """Puts back each `before`. Returns the changes that this made, and each path that it left, with why."""
        made, left = [], {}
        # What is in a folder goes before the folder does, and comes back after it.
        ordered = sorted(changes, key=lambda change: change.path)
        # If something that was never copied is gone, a new file may be that very thing under another name.
        lost = [c.path for c in changes if c.before and not c.before.kept and not c.after]
        for change in [c for c in reversed(ordered) if not c.before] + [c for c in ordered if c.before]:
            if lost and not change.before and not force:
                left[change.path] = f"it may be all that is left of {lost[0]}"
                continue
            try:
                current = self.entry(change.path)
                if same(current, change.before):
                    continue
                if why := self._obstacle(change, current, force):
                    left[change.path] = why
                    continue
                self._put(change.path, current, change.before)
                made.append(FileChange(change.path, current, change.before, change.ignored))
            except OSError as error:
                left[change.path] = (
                    "it holds other files" if os.path.isdir(self._prefix + change.path) else str(error.strerror)
                )
        return made, left

    def save(self) -> None:
        """Lets the next process start from here, and drops what is past the store's limits."""
        if self._folders is not None and self._unsaved:
            by_bytes = {
                os.fsencode(k): {os.fsencode(n): v for n, v in seen.items()} for k, seen in self._folders.items()
            }
            in_use = (entry.digest for seen in self._folders.values() for _, entry in seen.values())
            self.blobs.save_state(msgspec.msgpack.encode(by_bytes), in_use)
            self._unsaved = False

    def _load(self) -> dict[str, _Seen]:
        with suppress(msgspec.DecodeError):
            state = msgspec.msgpack.decode(self.blobs.state(), type=dict[bytes, dict[bytes, tuple[_Stamp, Entry]]])
            return {
                os.fsdecode(folder): {name.decode(errors="surrogateescape"): value for name, value in seen.items()}
                for folder, seen in state.items()
            }
        return {}

    def _look(self, folder: Folder, before: _Seen, watched: set[str]) -> _Seen:
        seen: _Seen = {
            name: (_UNSETTLED, _FOLDER if f"{folder.path}{name}/" in watched else _UNWATCHED)
            for name in (*folder.folders, *folder.ignored_folders)
            if name not in ALWAYS_SKIPPED
        }
        settled = time.time_ns() - CLOCK_SLACK_NS
        for name in (*folder.files, *folder.ignored_files):
            try:
                status = os.lstat(folder.path + name)
            except OSError:
                continue
            stamp = status.st_ctime_ns, status.st_size, status.st_ino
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

    def _obstacle(self, change: FileChange, current: Entry | None, force: bool) -> str:
        path = self._workspace.root / change.path
        if Path(os.path.realpath(path.parent)) != path.parent or not path.is_relative_to(self._workspace.root):
            return "its folder is now a link"
        if not force and not same(current, change.after):
            return CHANGED_SINCE
        if change.before and not (
            change.before.kept and (not change.before.digest or change.before.digest in self.blobs)
        ):
            return "no copy of it was kept"
        if current and current.kind != "folder" and not current.kept:
            return "it could not be copied first"
        return ""

    def _put(self, name: str, current: Entry | None, wanted: Entry | None) -> None:
        path = self._workspace.root / name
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
            os.symlink(self.blobs.get(wanted.digest) or b"", path)
        else:
            write_atomically(path, self.blobs.get(wanted.digest) or b"", new_mode=wanted.mode)
            path.chmod(wanted.mode)
            drop_bytecode(path)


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
