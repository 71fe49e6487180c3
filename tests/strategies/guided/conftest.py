import os
import sys

import pytest


@pytest.fixture
def guided(omni, server, monkeypatch):
    """Runs one turn on these files. Each reply is code, which the model gives in a fence."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)

    async def run(request, files, *replies, attempts=3, slips=0, **options):
        omni.configure(policy={"attempts": attempts, "slipSeconds": slips})
        for name, text in files.items():
            omni.write(name, text)
        server.script(*(f"```\n{one}\n```" if isinstance(one, str) else one for one in replies))
        return await omni.turn(request, **{"strategy": "guided", "mode": "auto", **options})

    return run
