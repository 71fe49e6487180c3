import pytest

from omni.config.paths import find_paths
from omni.config.settings import Settings
from omni.definitions.finding import project_sources, user_sources
from omni.definitions.loading import load_library
from omni.definitions.toolnames import BUILT_IN


class Shelf:
    """A user's folder, with a project in it."""

    def __init__(self, top):
        self.top, self.environment = top, {"HOME": str(top)}
        (top / "project").mkdir()
        self.paths = find_paths(top / "project", self.environment)

    def write(self, name, text):
        path = self.top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def load(self, settings=None):
        sources = user_sources(self.paths, self.environment) + project_sources(self.paths)[1]
        return load_library(sources, settings or Settings(), BUILT_IN)

    def with_agent(self, head, folder=".omni"):
        self.write(f"{folder}/agents/a.md", f"---\n{head}\n---\nBody.\n")
        return self.load()

    def agent(self, head, folder=".omni"):
        library = self.with_agent(head, folder)
        assert not library.faults
        return library.agents["a"]


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path.resolve()))
    return Shelf(tmp_path.resolve())
