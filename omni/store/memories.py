"""`memory.json`, the one source of what Omni remembers. People edit it, so it is read leniently and rewritten whole."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from hashlib import blake2s
from pathlib import Path
from typing import Any

from msgspec import Struct

from omni.core.errors import StorageError, UsageError
from omni.core.stored import StoredJson
from omni.core.text import encodable, printable

MAX_CHARACTERS = 1_000
MAX_ENTRIES = 100_000
SHORTEST_ID = 4


class Memory(Struct, frozen=True):
    id: str
    text: str
    tags: str = ""
    project: str = ""  # its folder; the user's own have none, and hold everywhere


class Memories:
    """The file, as seen from one project."""

    def __init__(self, path: Path, project: Path) -> None:
        self.path, self.project = path, encodable(str(project))
        # Plain values, so that fields which another program added survive a rewrite.
        self._file = StoredJson(path, dict[str, Any], version=1)

    def read(self) -> list[Memory]:
        """Those of every project, oldest first."""
        return [memory for memory, _ in self._parsed(self._file.read())]

    def applies(self, memory: Memory) -> bool:
        return memory.project in ("", self.project)

    def add(self, text: str, *, everywhere: bool, source: str) -> tuple[Memory, bool]:
        """The memory that holds this text, and whether anything changed. The caller redacts the text."""
        text = _fit_to_save(text)
        words = text.split()
        with self._changing() as contents:
            known = self._parsed(contents)
            same = [pair for pair in known if self.applies(pair[0]) and pair[0].text.split() == words]
            for memory, _ in same:
                if not (everywhere and memory.project):
                    return memory, False
            if same:  # this project's becomes the user's
                memory, entry = same[0]
                del entry["project"]
                entry["id"] = memory.id
                return Memory(memory.id, memory.text, memory.tags), True
            if len(known) >= MAX_ENTRIES:
                raise UsageError(f"Memory is full, at {MAX_ENTRIES:,} entries. Drop some with `omni memory forget ID`.")
            taken = {memory.id for memory, _ in known}
            while (new_id := os.urandom(4).hex()) in taken:
                pass
            now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            entry = {"id": new_id, "kind": "fact", "text": text, "tags": [], "source": source, "createdAt": now}
            contents["entries"] = contents.get("entries") or []
            contents["entries"].append(entry if everywhere else entry | {"project": self.project})
            return Memory(new_id, text, "", "" if everywhere else self.project), True

    def forget(self, wanted: str) -> Memory:
        """By its id, or by the start of it."""
        with self._changing() as contents:
            known = self._parsed(contents)
            found = [pair for pair in known if pair[0].id == wanted]
            if not found and len(wanted) >= SHORTEST_ID:
                found = [pair for pair in known if pair[0].id.startswith(wanted)]
            if not found:
                raise UsageError(f"There is no memory {wanted!r}. `omni memory list` shows their ids.")
            if len(found) > 1:
                raise UsageError(f"{len(found):,} ids begin with {wanted!r}. Give more of it.")
            [(memory, entry)] = found
            contents["entries"].remove(entry)
            return memory

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Any]]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with self._file.changing() as contents:
                yield contents
        except OSError as error:
            raise StorageError(f"Cannot save {self.path}: {error.strerror}. Point OMNI_MEMORY elsewhere.") from error
        except UnicodeEncodeError as error:
            broken = ascii(error.object[error.start])
            raise StorageError(f"Cannot save {self.path}: {broken} in it is half a character. Delete that.") from error

    def _parsed(self, contents: dict[str, Any]) -> list[tuple[Memory, Any]]:
        """Each memory, with the entry that it was read from. No two have the same id."""
        entries = contents.get("entries")
        if not isinstance(entries, list | None):
            raise StorageError(f'Cannot read {self.path}: "entries" must be a list. Put [ and ] around it.')
        found: dict[str, tuple[Memory, Any]] = {}
        for number, entry in enumerate(entries or (), 1):
            fields = entry if isinstance(entry, dict) else {"text": entry}
            if not isinstance(text := fields.get("text"), str):
                raise StorageError(f'Cannot read {self.path}: entry {number} has no "text". Add one, or delete it.')
            if not (text := encodable(text).strip()):
                continue
            project = _folder(fields["project"]) if fields.get("project") else ""
            name = _words(fields.get("id"))
            while not name or name in found:  # left out, or copied along with its entry
                name = blake2s(f"{name}\0{project}\0{text}".encode(), digest_size=4).hexdigest()
            found[name] = Memory(name, text, _words(fields.get("tags")), project), entry
        return [*found.values()]


def _fit_to_save(text: str) -> str:
    # A mark's digest means something only to the process that made it.
    text = re.sub(r"\[REDACTED-[0-9a-f]{6}\]", "[REDACTED]", printable(encodable(text))).strip()
    if not text:
        raise UsageError("There is nothing to remember. Give the text.")
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f"A memory holds {MAX_CHARACTERS:,} characters at most, and this has {len(text):,}. Split or shorten it."
        )
    return text


def _words(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(_words, value))
    return "" if value is None else encodable(str(value)).strip()


def _folder(value: object) -> str:
    return os.path.normpath(os.path.expanduser(_words(value).replace("\0", "")))
