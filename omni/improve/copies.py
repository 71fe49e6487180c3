"""A session in a throwaway copy of a task, with nothing of the user's in it but the way to the model."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from omni.config.options import Options
from omni.config.settings import MemorySettings, Settings
from omni.core.policy import Policy
from omni.core.rules import Limits
from omni.improve.tasks import Files, write_files
from omni.session.session import Session
from omni.session.setup import Setup


@asynccontextmanager
async def session_in_copy(setup: Setup, files: Files, options: Options, policy: Policy) -> AsyncIterator[Session]:
    own = setup.settings
    settings = Settings(
        adapter=own.adapter,
        model=own.model,
        think=own.think,
        providers=own.providers,
        enable_react_fallback=own.enable_react_fallback,
        steering=own.steering,
        sandbox=replace(own.sandbox, network=False, writable=(), pass_environment=()),
        memory=MemorySettings(enabled=False),
        policy=policy,
    )
    with tempfile.TemporaryDirectory(prefix="omni-trial-", ignore_cleanup_errors=True) as folder:
        top = Path(folder).resolve()
        write_files(top / "project", files)
        paths = replace(
            setup.paths,
            project=top / "project",
            traces=setup.paths.trials / "traces",
            database=top / "db.sqlite",
            snapshots=top / "snapshots",
        )
        paths.make_private()
        options = replace(options, mode="auto", no_probe=True, is_trial=True)
        bare = replace(setup, options=options, paths=paths, settings=settings, warnings=(), project_sources=())
        session = await Session.open(bare, attended=False)
        session.engine.executor.gate.limits["a trial"] = Limits(without=("web_fetch",))
        try:
            yield session
        finally:
            await session.close()
