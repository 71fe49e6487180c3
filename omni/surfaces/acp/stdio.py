"""The process's connection to the editor that started it."""

import asyncio
import os
import signal
import stat
from typing import cast

from acp import Agent
from acp.core import DEFAULT_STDIO_BUFFER_LIMIT_BYTES, AgentSideConnection

from omni.config.options import Options
from omni.core.errors import UsageError
from omni.core.system import ending_signals, on_signal, pipe_streams
from omni.surfaces.acp.agent import OmniAgent

STDIN, STDOUT, STDERR = 0, 1, 2


async def serve(options: Options) -> None:
    """Until the editor closes its end, or a signal comes."""
    if not (_is_pipe(STDIN) and _is_pipe(STDOUT)):
        raise UsageError("An editor starts `omni acp`, and talks to it through pipes. docs/editors.md has the set-up.")
    reader, writer = await pipe_streams(DEFAULT_STDIO_BUFFER_LIMIT_BYTES)
    # The streams are on copies of the pipes, which no stray print and no child process can reach.
    os.dup2(STDERR, STDOUT)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), STDIN)
    agent = OmniAgent(options)
    # The SDK's interface lists every optional method too, and it answers for those that are missing.
    connection = AgentSideConnection(cast(Agent, agent), writer, reader, observers=[agent.observe])
    listening = asyncio.create_task(connection.listen())
    for number in (signal.SIGINT, *ending_signals()):
        on_signal(number, listening.cancel)
    try:
        await asyncio.wait([listening])
    finally:
        await connection.close()
        await agent.close()
        writer.close()


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
