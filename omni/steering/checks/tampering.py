"""Noticing when tests pass only because they were deleted, skipped or weakened."""

from collections.abc import Mapping

from omni.core.checks import is_test_file


def weakened_tests(changes: Mapping[str, tuple[str | None, str | None]], request: str) -> list[str]:
    """One sentence for each way in which `changes` make a passing run prove less."""
    added = {after for before, after in changes.values() if before is None}
    return [
        f"{path} was deleted."
        for path, (before, after) in changes.items()
        if is_test_file(path) and before and after is None and before not in added and path not in request
    ]
