import os
from functools import cache
from itertools import count
from pathlib import Path

import pytest

from omni.config.settings import SandboxSettings
from omni.safety.places import Places
from omni.safety.sandbox.sandbox import Sandbox
from tests.support import call


@cache
def _fault(name):
    sandbox = Sandbox(Places(Path("/"), Path("/")), SandboxSettings(mechanism=name), os.environ, None)
    try:
        return "" if sandbox.mechanism else sandbox.describe()
    finally:
        sandbox.close()


class Box:
    """Runs scripts from files, which the gate does not read, so that only the sandbox stands in their way."""

    def __init__(self, omni, name):
        self.omni, self.name, self.home = omni, name, omni.home.parent
        self._numbers = count()
        self.configure()

    def configure(self, **settings):
        self.omni.configure(sandbox={"mechanism": self.name, **settings})

    def call(self, script, git=False):
        name = self.omni.write(f"job{next(self._numbers)}.sh", script).name
        return call("bash", command="git --version >/dev/null; " * git + f"bash {name}")

    async def turn(self, *scripts, git=False, **options):
        self.omni.server.script(*(self.call(script, git) for script in scripts))
        return await self.omni.turn(mode="auto", **options)

    async def run(self, script, git=False):
        [result] = (await self.turn(script, git=git)).results
        return result


@pytest.fixture(params=["bubblewrap", "landlock"])
def box(request, omni):
    if fault := _fault(request.param):
        pytest.skip(f"the sandbox is {fault}")
    omni.write(omni.home.parent / ".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n")
    return Box(omni, request.param)


@pytest.fixture
def no_sandbox(monkeypatch):
    """As on a machine that offers none, for sessions in this process."""
    monkeypatch.setattr("omni.safety.sandbox.sandbox._MECHANISMS", {})
