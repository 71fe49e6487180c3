"""Commands that keep running, such as a server or a watcher."""

from msgspec import Struct

from omni.core.errors import ToolError
from omni.core.system import KILLED
from omni.core.tool import Effect
from omni.tools.base import ToolContext, tool
from omni.tools.bash import as_on_screen, words_for
from omni.tools.shell import Process

MAX_RUNNING = 16
FIRST_LOOK_SECONDS = 1  # long enough for most mistakes to show
MAX_WAIT_SECONDS = 300


class StartArgs(Struct, frozen=True):
    command: str


class ReadOutputArgs(Struct, frozen=True):
    job: int
    wait: float = 0


class StopArgs(Struct, frozen=True):
    job: int


@tool(Effect.EXECUTE)
async def start_command(args: StartArgs, ctx: ToolContext) -> str:
    jobs = ctx.shell.jobs
    if sum(job.code is None for job in jobs) >= MAX_RUNNING:
        raise ToolError(f"{MAX_RUNNING} jobs are running. Stop one first.")
    jobs.append(job := await ctx.shell.start(words_for(args.command, ctx), None, ctx.launch))
    await job.wait(FIRST_LOOK_SECONDS)
    if job.code:
        raise ToolError(_news(len(jobs), job))
    return _news(len(jobs), job)


@tool(Effect.READ)
async def read_output(args: ReadOutputArgs, ctx: ToolContext) -> str:
    job = _find(args.job, ctx)
    await job.wait_for_output(min(args.wait, MAX_WAIT_SECONDS))
    return _news(args.job, job)


@tool(Effect.READ)  # it can only end what was approved to start, so it needs no approval of its own
async def stop_command(args: StopArgs, ctx: ToolContext) -> str:
    job = _find(args.job, ctx)
    await job.stop()
    return _news(args.job, job)


def _find(number: int, ctx: ToolContext) -> Process:
    if not 1 <= number <= len(ctx.shell.jobs):
        raise ToolError(
            f"There is no job {number}. Jobs end when Omni leaves a conversation, so start it again with start_command."
        )
    return ctx.shell.jobs[number - 1]


def _news(number: int, job: Process) -> str:
    if job.code is None:
        state = "is running"
    elif job.code == KILLED:
        state = "was stopped"
    else:
        state = f"was ended by signal {-job.code}" if job.code < 0 else f"ended with exit code {job.code}"
    return f"{as_on_screen(job.take_output()) or '[No new output.]'}\n[Job {number} {state}.]"
