"""What `omni eval` and `omni improve` share: their flags, their tasks and their way to a model."""

import argparse
import asyncio
import gc
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from omni.cli.flags import add_run_flags, positive
from omni.config.bundled import bundled
from omni.core.errors import UsageError
from omni.core.system import ending_signals, on_signal
from omni.core.text import printable
from omni.improve.tasks import Task, find_tasks
from omni.improve.trials import Bench, Budget
from omni.session.session import Session
from omni.session.setup import Setup

Result = TypeVar("Result")
USUAL_DOLLARS = 5.0


def add_bench_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tasks; --max-time and --max-cost are for the whole run").add_argument
    add("--tasks", metavar="FOLDER", type=Path, help="in place of the shipped ones and your own")
    add("--only", metavar="GLOB", action="append", default=[], help="those whose name or kind fits, such as 'easy-*'")
    add("--task-time", metavar="SECONDS", type=positive(float), default=120, help="for each (default %(default)s)")
    add_run_flags(parser)


def tasks_for(setup: Setup, namespace: argparse.Namespace) -> list[Task]:
    if namespace.check or namespace.mode or namespace.allow:
        raise UsageError("Trials run in auto mode with each task's own check, so drop --mode, --allow and --check.")
    if namespace.max_time and namespace.max_time <= namespace.task_time:
        raise UsageError(f"--max-time leaves no room for one task of {namespace.task_time:g} s. Lower --task-time.")
    tasks = find_tasks([namespace.tasks] if namespace.tasks else [bundled("evals"), setup.paths.tasks])
    globs = namespace.only or ["*"]
    if not (chosen := [one for one in tasks if any(fnmatch(one.name, g) or fnmatch(one.kind, g) for g in globs)]):
        raise UsageError("No task fits. `omni eval list` shows them; a folder for --tasks holds NAME.md files.")
    return chosen


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def run_stoppably(work: Coroutine[Any, Any, Result]) -> Result:
    """A signal ends it as Ctrl-C does, so that the trial's processes and its folder go too."""

    async def main() -> Result:
        task = asyncio.ensure_future(work)
        for ending in ending_signals():
            on_signal(ending, task.cancel)
        return await task

    gc.enable()
    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


@asynccontextmanager
async def bench_for(setup: Setup, model: str | None, budget: Budget, task_seconds: float) -> AsyncIterator[Bench]:
    options = replace(setup.options, model=model or setup.options.model, max_time=None, max_cost=None)
    session = await Session.open(
        replace(setup, options=options, settings=replace(setup.settings, mcp_servers={}, hooks=())), attended=False
    )
    try:
        price = session.engine.provider.info.price
        if price is None and budget.dollars:
            raise UsageError(f"--max-cost needs the price of {session.state.model}. Set providers.NAME.prices.")
        if price and price.output and budget.dollars is None:
            budget.dollars = USUAL_DOLLARS
            tell(f"Spending ${USUAL_DOLLARS:g} at most; --max-cost changes that.")
        yield Bench(session, budget, task_seconds, tell)
    finally:
        await session.close()
