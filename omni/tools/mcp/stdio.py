"""A server in a child process.

The SDK's own transport gives no sign when an idle server ends, drops its stray lines, takes seconds over one that
ignores the end of its input, and leaves the children of one that does not.
"""

import asyncio
import os
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from omni.config.settings import McpServerSettings
from omni.core.system import APART, Family, as_started
from omni.core.text import one_line
from omni.tools.mcp.faults import Fault
from omni.tools.mcp.log import Log

GRACE_SECONDS = 0.4  # after the end of its input, and again after SIGTERM
MAX_MESSAGE_BYTES = 64 * 1024 * 1024
_CHUNK_BYTES = 64 * 1024
Incoming = SessionMessage | Exception
Streams = tuple[MemoryObjectReceiveStream[Incoming], MemoryObjectSendStream[SessionMessage]]


@asynccontextmanager
async def open_stdio(
    settings: McpServerSettings, environment: Mapping[str, str], project: Path, log: Log, lost: Callable[[Fault], None]
) -> AsyncIterator[Streams]:
    process = await _spawn(settings, environment, project)
    family = Family(process.pid)
    to_client, incoming = anyio.create_memory_object_stream[Incoming]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()
    errors = asyncio.create_task(_record_errors(process, log))

    async def read() -> None:
        with to_client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            lost(await _read(process, to_client, log) or await _epitaph(process, errors, log))

    tasks = [errors, asyncio.create_task(read()), asyncio.create_task(_write(process, from_client))]
    try:
        yield incoming, outgoing
    finally:
        try:
            await _ask_to_end(process, family)
        finally:
            family.kill()  # also for what it started and left behind
            for task in tasks:
                task.cancel()
            for stream in (incoming, outgoing, to_client, from_client):
                stream.close()
            await _ended(process)
            process._transport.close()  # type: ignore[attr-defined]  # nothing public closes the pipes


async def _spawn(settings: McpServerSettings, environment: Mapping[str, str], project: Path) -> Process:
    folder = project / os.path.expanduser(settings.cwd or "")
    if not folder.is_dir():
        raise Fault(f"There is no folder {folder}. Correct its `cwd`.")
    try:
        command = os.path.expanduser(settings.command or "")
        argv, variables = as_started([command, *settings.args], {**environment, **settings.env})
        return await asyncio.create_subprocess_exec(
            *argv,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=folder,
            env=variables,
            **APART,  # Ctrl-C is for the turn, and the group can be ended as one
        )
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise Fault(f"Cannot run {settings.command}: {why}. Install it, or correct its `command`.") from None


async def _read(process: Process, to_client: MemoryObjectSendStream[Incoming], log: Log) -> Fault | None:
    assert process.stdout
    pending = bytearray()
    while chunk := await process.stdout.read(_CHUNK_BYTES):
        pending += chunk
        if len(pending) > MAX_MESSAGE_BYTES:
            return Fault(f"It sent a message of over {MAX_MESSAGE_BYTES:,} bytes. Ask it for less.")
        if b"\n" not in chunk:
            continue
        *lines, pending = pending.split(b"\n")
        parsed = [(line, _parse(line)) for line in lines]
        if stray := b"".join(line + b"\n" for line, message in parsed if not message):
            log.record(stray)
        for _, message in parsed:
            if message:
                await to_client.send(message)
    return None


def _parse(line: bytearray) -> SessionMessage | None:
    if b'"jsonrpc"' not in line:
        return None
    try:
        # A stray print with no line end lands in front of the next message.
        text = line[line.find(b"{") :].decode(errors="replace")
        return SessionMessage(jsonrpc_message_adapter.validate_json(text, by_name=False))
    except ValueError:
        return None


async def _write(process: Process, from_client: MemoryObjectReceiveStream[SessionMessage]) -> None:
    assert process.stdin
    with suppress(anyio.ClosedResourceError):
        async for sent in from_client:
            if not process.stdin.is_closing():  # the reader reports a server that has gone
                with suppress(OSError):
                    process.stdin.write(
                        sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                    )
                    await process.stdin.drain()


async def _record_errors(process: Process, log: Log) -> None:
    assert process.stderr
    while chunk := await process.stderr.read(_CHUNK_BYTES):
        log.record(chunk)


async def _epitaph(process: Process, errors: asyncio.Task[None], log: Log) -> Fault:
    await asyncio.wait([errors], timeout=GRACE_SECONDS)
    how = f"exited with code {process.returncode}" if await _ended(process) else "closed its output"
    words = one_line(log.take_last_words(), 300)
    return Fault(f"It {how}{f' after printing: {words}' if words else ''}. Try its command in a terminal.")


async def _ask_to_end(process: Process, family: Family) -> None:
    assert process.stdin
    process.stdin.close()
    if not await _ended(process):
        family.ask_to_end()
        await _ended(process)


async def _ended(process: Process) -> bool:
    """Polls, because `wait` also waits for every child that inherited the pipes."""
    for _ in range(round(GRACE_SECONDS / 0.01)):
        if process.returncode is not None:
            return True
        await asyncio.sleep(0.01)
    return False
