"""`trust.json`: the project settings that the user has accepted, and their standing approvals."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from omni.core.messages import Json
from omni.core.stored import StoredJson
from omni.core.text import encodable


class _Project(Struct, omit_defaults=True):
    config: str = ""  # a hash of the settings that were accepted
    definitions: str = ""  # and one of its agents, skills and commands
    approvals: list[str] = []


class _Contents(Struct):
    projects: dict[str, _Project] = {}


class Trust:
    """It lies outside every project, where no command can reach it."""

    def __init__(self, path: Path) -> None:
        self._file = StoredJson(path, _Contents, version=1)

    def accepts(self, config: Path, values: Json) -> bool:
        return self._project(config.parent.parent).config == _digest(values)

    def accept(self, config: Path, values: Json | None) -> None:
        """`None` withdraws the trust."""
        with self._changing(config.parent.parent) as project:
            project.config = "" if values is None else _digest(values)

    def accepts_definitions(self, project: Path, digest: str) -> bool:
        return self._project(project).definitions == digest

    def accept_definitions(self, project: Path, digest: str) -> None:
        """An empty digest withdraws the trust."""
        with self._changing(project) as entry:
            entry.definitions = digest

    def approvals(self, project: Path) -> list[str]:
        return self._project(project).approvals

    def approve(self, project: Path, rule: str) -> None:
        with self._changing(project) as entry:
            entry.approvals = list(dict.fromkeys([*entry.approvals, rule]))

    def revoke(self, project: Path, rule: str) -> None:
        with self._changing(project) as entry:
            entry.approvals = [one for one in entry.approvals if one != rule]

    def _project(self, project: Path) -> _Project:
        return self._file.read().projects.get(_key(project), _Project())

    @contextmanager
    def _changing(self, project: Path) -> Iterator[_Project]:
        with self._file.changing() as contents:
            yield contents.projects.setdefault(_key(project), _Project())


def _key(project: Path) -> str:
    return encodable(str(project))


def _digest(values: Json) -> str:
    """Of the values, so that a change of layout or of line ends does not ask again."""
    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
