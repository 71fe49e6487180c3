"""How a project's files changed."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """What was at a path. If it was `kept`, `digest` finds its contents among the snapshots."""

    kind: Literal["file", "link", "folder"]
    digest: str = ""
    mode: int = 0
    kept: bool = True


class FileChange(Struct, frozen=True):
    """`None` is nothing at that path. `ignored` is by `.gitignore`."""

    path: str
    before: Entry | None
    after: Entry | None
    ignored: bool = False

    @property
    def is_work(self) -> bool:
        """Not a folder, and not a by-product that git ignores."""
        return not self.ignored and any(entry and entry.kind != "folder" for entry in (self.before, self.after))


def net_changes(changes: Iterable[FileChange]) -> list[FileChange]:
    """One change for each path, from its first `before` to its last `after`, less those that cancel out."""
    net: dict[str, FileChange] = {}
    for change in changes:
        first = net.get(change.path, change)
        net[change.path] = FileChange(change.path, first.before, change.after, change.ignored)
    return [change for change in net.values() if change.before != change.after]
