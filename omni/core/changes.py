"""How a project's files changed."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """What was at a path. If it was `kept`, `digest` finds its contents among the snapshots."""

    kind: Literal["file", "link", "folder"]
    digest: str = ""
    mode: Annotated[int, Meta(ge=0, lt=2**16)] = 0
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


def same(one: Entry | None, other: Entry | None) -> bool:
    return one == other or bool(one and other and one.kind == other.kind == "folder")


def touched_between(changes: Iterable[FileChange]) -> list[str]:
    """The paths that someone else changed between two of these changes."""
    last: dict[str, Entry | None] = {}
    touched = []
    for change in changes:
        if not same(last.get(change.path, change.before), change.before):
            touched.append(change.path)
        last[change.path] = change.after
    return list(dict.fromkeys(touched))


def unbroken_changes(changes: Iterable[FileChange]) -> list[FileChange]:
    """Like `net_changes`, but a path has one for each stretch in which nobody else changed it."""
    stretches: dict[str, list[FileChange]] = {}
    for change in changes:
        earlier = stretches.setdefault(change.path, [])
        before = earlier.pop().before if earlier and same(earlier[-1].after, change.before) else change.before
        earlier.append(FileChange(change.path, before, change.after, change.ignored))
    return [one for earlier in stretches.values() for one in earlier if not same(one.before, one.after)]


def net_changes(changes: Iterable[FileChange]) -> list[FileChange]:
    """One change for each path, from its first `before` to its last `after`, less those that cancel out.

    If someone else changed a path between two of them, it starts from there, so that taking it back spares their work.
    """
    net: dict[str, FileChange] = {}
    for change in changes:
        first = net.get(change.path, change)
        before = first.before if same(first.after, change.before) else change.before
        net[change.path] = FileChange(change.path, before, change.after, change.ignored)
    return [change for change in net.values() if not same(change.before, change.after)]
