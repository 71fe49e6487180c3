"""The surfaces made of lines: `--plain` and `-p`."""

from omni.core.events import Status

EXIT_CODES: dict[Status, int] = {"done": 0, "error": 1, "unfinished": 3, "blocked": 3, "interrupted": 130}
