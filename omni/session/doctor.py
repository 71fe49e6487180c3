"""Checking that Omni can work here, and naming the fix for whatever cannot."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from typing import Literal

from msgspec import Struct

from omni.config.options import Options
from omni.core.errors import OmniError, StorageError
from omni.core.system import NO_BASH, find_bash
from omni.providers.choice import ModelChooser
from omni.safety.redaction import Redactor
from omni.session.guarding import make_gate
from omni.session.indexing import open_index
from omni.session.setup import Setup, load_setup
from omni.tools.search import find_ripgrep
from omni.workspace import Workspace

LOW_SPACE_BYTES = 100_000_000


class Finding(Struct, frozen=True):
    subject: str
    level: Literal["ok", "warning", "error"]
    text: str


async def examine(options: Options) -> AsyncIterator[Finding]:
    try:
        setup = load_setup(options)
    except OmniError as error:
        yield Finding("state" if isinstance(error, StorageError) else "config", "error", str(error))
    else:
        for warning in setup.warnings:
            yield Finding("config", "warning", warning)
        if not setup.warnings:
            config = setup.paths.config
            yield Finding("config", "ok", str(config) if config.exists() else f"the defaults; there is no {config}")
        yield await _state(setup)
        yield await _model(setup)
        yield _sandbox(setup)
    yield _program("bash", find_bash(), "error", NO_BASH)
    yield _program("ripgrep", find_ripgrep(), "warning", "grep works, but slowly. Install ripgrep (rg) to speed it up.")


async def _state(setup: Setup) -> Finding:
    home = setup.paths.home
    try:
        with tempfile.TemporaryFile(dir=setup.paths.traces, buffering=0) as file:
            file.write(b"\n")
        await open_index(setup).recent(None, 1)
    except OSError as error:
        return Finding("state", "error", f"Cannot write in {home}: {error.strerror}. Fix that, or set OMNI_HOME.")
    except StorageError as error:
        return Finding("state", "error", str(error))
    if (free := shutil.disk_usage(home).free) < LOW_SPACE_BYTES:
        return Finding("state", "warning", f"Only {free // 10**6} MB is free for {home}. Free some space.")
    return Finding("state", "ok", f"{home} is private and writable")


async def _model(setup: Setup) -> Finding:
    try:
        provider, _ = await ModelChooser(
            setup.options, setup.environment, setup.settings, setup.plugin.providers
        ).first()
        try:
            await provider.check()
        finally:
            provider.close()
    except OmniError as error:
        return Finding("model", "error", str(error))
    info = provider.info
    return Finding("model", "ok", f"{info.label} at {info.endpoint or 'no server'}, window {info.window:,} tokens")


def _sandbox(setup: Setup) -> Finding:
    sandbox = make_gate(setup, "build", Workspace(setup.paths.project), Redactor()).sandbox
    try:
        return Finding("sandbox", "ok" if sandbox.mechanism else "warning", sandbox.describe())
    finally:
        sandbox.close()


def _program(name: str, path: str | None, level: Literal["warning", "error"], fix: str) -> Finding:
    return Finding(name, "ok", path) if path else Finding(name, level, f"Not found. {fix}")
