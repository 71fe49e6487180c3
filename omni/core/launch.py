"""How a process is to be started."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct


class Launch(Struct, frozen=True):
    """`prefix` goes before the command's own words, and `prepare` runs in the child just before it starts."""

    environment: Mapping[str, str]
    prefix: Sequence[str] = ()
    descriptors: Sequence[int] = ()
    prepare: Callable[[], None] | None = None
