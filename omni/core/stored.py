"""A small JSON file of Omni's own, which several processes may change."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from omni.core.errors import StorageError
from omni.core.files import write_atomically
from omni.core.system import locked

Shape = TypeVar("Shape")


class _Versioned(msgspec.Struct):
    version: int = 1


class StoredJson(Generic[Shape]):
    """`shape` has a default for every field, and those are what a missing or empty file holds."""

    def __init__(self, path: Path, shape: type[Shape], version: int) -> None:
        self.path, self._shape, self._version = path, shape, version

    def read(self) -> Shape:
        try:
            data = self.path.read_bytes()
            values = json.loads(data if data.removeprefix(BOM_UTF8).strip() else b"{}")
            if msgspec.convert(values, _Versioned).version > self._version:
                raise StorageError(f"{self.path} was written by a newer Omni. Upgrade to use it.")
            return msgspec.convert(values, self._shape)
        except FileNotFoundError:
            return self._shape()
        except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
            raise StorageError(
                f"Cannot read {self.path}: {error}. Correct it, or delete it to start afresh."
            ) from error

    @contextmanager
    def changing(self) -> Iterator[Shape]:
        """Under a lock, so that two processes cannot lose each other's changes."""
        try:
            with locked(self.path.parent):
                contents = self.read()
                yield contents
                data = msgspec.json.encode({"version": self._version} | msgspec.to_builtins(contents))
                write_atomically(self.path.resolve(), msgspec.json.format(data) + b"\n", new_mode=0o600)
        except OSError as error:
            raise StorageError(f"Cannot save {self.path}: {error.strerror}. Nothing in it was changed.") from error
