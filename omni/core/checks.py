"""What a run of the project's tests found."""

import re

from msgspec import Struct

_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|__tests__|spec|e2e)/|(?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|[._](?:test|spec)\.\w+$|[a-z]Tests?\.\w+$"
)


class Frame(Struct, frozen=True):
    """A place in a traceback. `path` is relative to the project."""

    path: str
    line: int


class Failure(Struct, frozen=True):
    """One failing test. `name` stays the same from run to run, and `frames` go from the test to the fault."""

    name: str
    message: str
    frames: tuple[Frame, ...] = ()


class CheckRun(Struct, frozen=True):
    """`failures` leaves out the `excused`: those that failed before the turn and have nothing to do with it."""

    passed: bool
    output: str
    failures: tuple[Failure, ...] = ()
    excused: tuple[str, ...] = ()
    timed_out: bool = False
    seconds: float = 0


def is_test_file(path: str) -> bool:
    return bool(_TEST_PATH.search(path))
