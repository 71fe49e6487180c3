"""Charts of one line, in plain characters, so that they survive a pipe."""

from collections.abc import Sequence

_LEVELS = "▁▂▃▄▅▆▇█"


def bar(share: float, width: int = 10) -> str:
    """Empty only at 0, and full only at 1."""
    filled = min(max(round(share * width), share > 0), width - (share < 1))
    return "█" * filled + "░" * (width - filled)


def sparkline(shares: Sequence[float | None]) -> str:
    """Each from 0 to 1. A dot stands for no data."""
    return "".join("·" if share is None else _LEVELS[round(share * (len(_LEVELS) - 1))] for share in shares)


def byte_size(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size} bytes"
