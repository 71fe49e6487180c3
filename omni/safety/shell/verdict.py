"""What a command line comes to."""

from typing import Literal

from msgspec import Struct


class Part(Struct, frozen=True):
    """One simple command that is not read-only, with its quotes removed."""

    words: tuple[str, ...]
    is_plain: bool  # every word is literal, and it has no variable before it and no redirect to a file


class Verdict(Struct, frozen=True):
    kind: Literal["read-only", "ask", "deny"]
    reason: str  # completes "It asks because ...", or says why it is read-only or denied
    guard: str = ""  # the same, for what asks even in auto mode: a secret, a protected path, the user's other files
    parts: tuple[Part, ...] | None = None  # `None` if the line could run something that is not among its parts
    uses_git: bool = False  # one of its commands is git itself
    # For an agent's rules:
    commands: tuple[str, ...] = ()  # each simple command, at any depth
    programs: tuple[str, ...] = ()  # what each comes to, without its wrappers and its program's folder
    redirects: tuple[tuple[bool, str], ...] = ()  # whether it writes, and the real path
    is_spelled_out: bool = False  # nothing runs or is redirected but what these show
