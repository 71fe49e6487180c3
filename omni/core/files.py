"""Changing a file so that a crash, a full disk or another process loses nothing."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from omni.core.system import copy_owner, replace_file


def append_line(path: Path, data: bytes) -> int:
    """To a private file, on a fresh line even if a crash tore the last. Returns the file's new size."""
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.seek(max(file.tell() - 1, 0))
        is_torn = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * is_torn + data + b"\n")
        return file.tell()


def write_atomically(path: Path, data: bytes, *, new_mode: int = 0o666) -> None:
    """Keeps the mode and, where allowed, the owner of a file that exists. `new_mode` is subject to the umask."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".omni-{os.urandom(6).hex()}.tmp")
    nameless = _nameless_file(path.parent, new_mode)
    try:
        with open(nameless or draft, "xb", opener=lambda name, flags: os.open(name, flags, new_mode)) as file:
            with suppress(FileNotFoundError):
                old = path.stat()
                copy_owner(file.fileno(), old)
                os.chmod(nameless or draft, stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            if nameless:  # with a `src_dir_fd`, Python uses the call that follows the link
                os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless)
        replace_file(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _nameless_file(folder: Path, mode: int) -> int | None:
    """On Linux a draft can be named once it is whole, so that a kill during the write leaves nothing behind."""
    if (flag := getattr(os, "O_TMPFILE", 0)) and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):  # not every file system has them
            return os.open(folder, flag | os.O_WRONLY, mode)
    return None
