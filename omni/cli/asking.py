"""A yes or no from the terminal, before or without any surface."""

import sys

from omni.core.system import drop_typed
from omni.core.text import revealed


def confirm(question: str) -> bool:
    """No, unless a person is there and says yes. What they typed before the question does not count."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    drop_typed()
    print(f"{revealed(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
