"""Where Omni keeps things."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from omni.core.errors import StorageError


class Paths(Struct, frozen=True):
    project: Path
    home: Path
    config: Path
    database: Path
    traces: Path
    memory: Path
    snapshots: Path

    @property
    def dot_env(self) -> Path:
        return self.home / ".env"

    @property
    def child_traces(self) -> Path:
        return self.traces / "agents"

    @property
    def memory_index(self) -> Path:
        return self.database.with_name(f"{self.database.stem}-memory.sqlite")

    @property
    def choices(self) -> Path:
        return self.home / "settings.json"

    @property
    def journal(self) -> Path:
        return self.home / "improve.jsonl"

    @property
    def tasks(self) -> Path:
        return self.home / "evals"

    @property
    def trials(self) -> Path:
        return self.home / "trials"

    @property
    def outputs(self) -> Path:
        return self.home / "outputs"

    @property
    def server_token(self) -> Path:
        return self.home / "server-token"

    @property
    def trust(self) -> Path:
        return self.home / "trust.json"

    @property
    def project_config(self) -> Path | None:
        """The nearest `.omni/config.json` that is not the user's own."""
        for folder in (self.project, *self.project.parents):
            if folder == Path.home() or folder / ".omni" == self.home:
                break
            if (found := folder / ".omni" / "config.json").is_file():
                return found
        return None

    def make_private(self) -> None:
        """Creates the state folders, readable by their owner alone."""
        try:
            self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
            # An OMNI_HOME by another name may be shared on purpose. What Omni puts in it is still private.
            if self.home.name == ".omni" and self.home.stat().st_mode & 0o077:
                self.home.chmod(0o700)
            for folder in (self.traces, self.child_traces, self.database.parent):
                folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise StorageError(
                f"Cannot set up {error.filename}: {error.strerror}. Fix that, or point OMNI_HOME at a writable folder."
            ) from error


def _absolute(path: str | Path) -> Path:
    return Path(os.path.expanduser(path)).absolute()  # `Path.expanduser` raises for an unknown user


def omni_home(environment: Mapping[str, str]) -> Path:
    return _absolute(environment.get("OMNI_HOME") or "~/.omni")


def find_paths(project: Path, environment: Mapping[str, str]) -> Paths:
    home = omni_home(environment)

    def place(variable: str, name: str) -> Path:
        return _absolute(environment.get(variable) or home / name)

    return Paths(
        project=project.resolve(),
        home=home,
        config=place("OMNI_CONFIG", "config.json"),
        database=place("OMNI_DB", "db.sqlite"),
        traces=place("OMNI_TRACES", "traces"),
        memory=place("OMNI_MEMORY", "memory.json"),
        snapshots=home / "snapshots",
    )
