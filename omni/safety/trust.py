"""`trust.json`: the project settings that the user has accepted, and their standing approvals."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from omni.core.errors import StorageError
from omni.core.files import write_atomically
from omni.core.messages import Json
from omni.core.text import encodable

FORMAT = 1


class _Project(Struct, omit_defaults=True):
    config: str = ""  # a hash of the settings that were accepted
    approvals: list[str] = []


class _Contents(Struct):
    version: int = FORMAT
    projects: dict[str, _Project] = {}


class Trust:
    """It lies outside every project, where no command can reach it."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def accepts(self, config: Path, values: Json) -> bool:
        return self._read().projects.get(_key(config.parent.parent), _Project()).config == _digest(values)

    def accept(self, config: Path, values: Json | None) -> None:
        """`None` withdraws the trust."""
        with self._changing(config.parent.parent) as project:
            project.config = "" if values is None else _digest(values)

    def approvals(self, project: Path) -> list[str]:
        return self._read().projects.get(_key(project), _Project()).approvals

    def approve(self, project: Path, rule: str) -> None:
        with self._changing(project) as entry:
            entry.approvals = list(dict.fromkeys([*entry.approvals, rule]))

    def revoke(self, project: Path, rule: str) -> None:
        with self._changing(project) as entry:
            entry.approvals = [one for one in entry.approvals if one != rule]

    def _read(self) -> _Contents:
        try:
            contents = msgspec.convert(json.loads(self._path.read_bytes()), _Contents)
        except FileNotFoundError:
            return _Contents()
        except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
            raise StorageError(
                f"Cannot read {self._path}: {error}. Correct it, or delete it to start afresh."
            ) from error
        if contents.version > FORMAT:
            raise StorageError(f"{self._path} was written by a newer Omni. Upgrade to use it.")
        return contents

    @contextmanager
    def _changing(self, project: Path) -> Iterator[_Project]:
        """Under a lock, so that two processes cannot lose each other's changes."""
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            contents = self._read()
            yield contents.projects.setdefault(_key(project), _Project())
            write_atomically(self._path, msgspec.json.format(msgspec.json.encode(contents)) + b"\n", new_mode=0o600)
        except OSError as error:
            raise StorageError(f"Cannot save {self._path}: {error.strerror}. Nothing in it was changed.") from error
        finally:
            os.close(folder)


def _key(project: Path) -> str:
    return encodable(str(project))


def _digest(values: Json) -> str:
    """Of the values, so that a change of layout or of line ends does not ask again."""
    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
