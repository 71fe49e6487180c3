"""Replacing a file so that a crash or a full disk leaves the old one whole."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, data: bytes, *, new_mode: int = 0o666) -> None:
    """Keeps the mode and, where allowed, the owner of a file that exists. `new_mode` is subject to the umask."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".omni-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, new_mode)) as file:
            with suppress(FileNotFoundError):
                old = path.stat()
                with suppress(PermissionError, AttributeError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                draft.chmod(stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
