import os
import sys
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from omni.config.paths import find_paths
from omni.config.settings import McpServerSettings
from omni.tools.mcp.servers import McpServers
from tests.tools.mcp.website import Website


class Rig:
    """`McpServers` in a throwaway home, with what it has warned of, shown and attached."""

    def __init__(self, omni):
        self.paths = find_paths(omni.project, {"OMNI_HOME": str(omni.home)})
        self.warnings, self.shown, self.images, self.servers = [], [], [], None

    @staticmethod
    def shop(size, *quirks, **settings):
        script = str(Path(__file__).with_name("shop.py"))
        return {"command": sys.executable, "args": ["-S", script, str(size), *quirks], **settings}

    def start(self, variables=None, **entries):
        settings = msgspec.convert(entries, dict[str, McpServerSettings])
        environment = {"PATH": os.environ["PATH"], "LENT": "yes"}
        self.servers = McpServers(settings, variables or {}, environment, self.paths, self.warnings.append)
        self.servers.start()
        return self.servers

    async def connect(self, variables=None, **entries):
        await self.start(variables, **entries).settle()
        return self.servers

    async def call(self, name, /, sees=True, **arguments):
        tool = self.servers.tools[name]
        context = SimpleNamespace(show=self.shown.append, attach=self.images.append if sees else None)
        return await tool.run(msgspec.convert(arguments, tool.arguments), context)

    def offered(self, budget=4000):
        return [spec.name for spec in self.servers.offered(budget)]


@pytest.fixture
async def rig(omni):
    rig = Rig(omni)
    yield rig
    if rig.servers:
        await rig.servers.close()


@pytest.fixture
def website():
    website = Website()
    yield website
    website.close()
