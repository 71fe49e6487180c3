"""One project folder."""

import os
import stat
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from omni.core.errors import ToolError
from omni.core.files import write_atomically
from omni.core.system import joined, name_fault, real_path
from omni.workspace.textfile import TextFile

if TYPE_CHECKING:
    from omni.workspace.listing import Listing

MAX_FILE_BYTES = 50_000_000


def drop_bytecode(path: Path) -> None:
    """Python would run its cached copy of a file that changed within a second and kept its size."""
    if path.suffix == ".py":
        with suppress(OSError):
            for cached in (path.parent / "__pycache__").iterdir():
                if cached.name.startswith(f"{path.stem}.") and cached.suffix == ".pyc":
                    cached.unlink()


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root

    def resolve(self, name: str) -> Path:
        """The real place that a name leads to, through `~`, `..` and links."""
        if "\0" in name:
            raise ToolError("A path cannot hold a NUL character.")
        root, name = self.root.as_posix(), os.path.expanduser(name)
        if fault := name_fault(name, root):
            raise ToolError(f"{name} cannot be used: {fault}. Give another path.")
        return Path(real_path(joined(root, name), root))

    def name(self, path: Path) -> str:
        """Relative inside the project, absolute outside it."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else path.as_posix()

    @cached_property
    def listing(self) -> "Listing":
        from omni.workspace.listing import Listing

        return Listing(self.root)

    def files(self, folder: Path | None = None) -> list[str]:
        """The files under a folder that no `.gitignore` excludes, each by its `name`."""
        return self.listing.files(folder or self.root)

    def read(self, path: Path) -> TextFile:
        """Raises `FileNotFoundError` for a missing file, and `ToolError` for one that cannot be read as text."""
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise ToolError(f"{self.name(path)} is a folder. Use glob to list its files.")
        if not stat.S_ISREG(status.st_mode):
            raise ToolError(f"{self.name(path)} is not a regular file.")
        if status.st_size > MAX_FILE_BYTES:
            raise ToolError(
                f"{self.name(path)} is over {MAX_FILE_BYTES // 10**6} MB. Use grep, or bash with head or sed, on it."
            )
        try:
            return TextFile.decode(path.read_bytes())
        except ValueError:
            raise ToolError(f"{self.name(path)} is a binary file, so it cannot be read or edited as text.") from None

    def text(self, name: str) -> str:
        """A file's plain text, or nothing if it is missing or is not text."""
        try:
            return self.read(self.resolve(name)).plain
        except (OSError, ToolError):
            return ""

    def own_text(self, name: str, limit: int) -> str | None:
        """The plain text of a regular file of at most `limit` bytes. Quick, and never follows a link."""
        path = os.path.join(self.root, name)
        try:
            status = os.lstat(path)
            if stat.S_ISREG(status.st_mode) and status.st_size <= limit:
                with open(path, "rb") as file:
                    return TextFile.decode(file.read()).plain
        except (OSError, ValueError):
            pass
        return None

    def write(self, path: Path, file: TextFile) -> None:
        if path.exists() and not os.access(path, os.W_OK):
            raise ToolError(f"{self.name(path)} is read-only. Ask the user whether it should change.")
        write_atomically(path, file.encode())
        drop_bytecode(path)

    def nearest(self, name: str) -> list[str]:
        """The project's files that a wrong path most likely meant."""
        from rapidfuzz import fuzz, process

        files = self.files()
        wanted = Path(name).name.lower()
        bare = [file.rpartition("/")[2].lower() for file in files]
        alike = process.extract(wanted, bare, scorer=fuzz.ratio, score_cutoff=70, limit=50)
        alike.sort(key=lambda found: (-found[1], -fuzz.ratio(name, files[found[2]])))
        return [files[index] for _, _, index in alike[:3]]
