"""Running a process so that it always comes back: no input, bounded output, and a group that can be killed."""

import asyncio
import subprocess
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from omni.core.system import APART, Family, Launch, as_started

MAX_OUTPUT_BYTES = 256 * 1024
DRAIN_SECONDS = 0.1  # how long a background child may keep the pipe open after the command has ended
UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "false",
    "SSH_ASKPASS": "false",
    "SUDO_ASKPASS": "false",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
}


class Finished(Struct, frozen=True):
    output: str
    code: int | None  # None if it ran out of time
    size: int = 0  # of all the output, in bytes


class _Capture(asyncio.SubprocessProtocol):
    """Keeps the head and the tail of the output as it arrives."""

    def __init__(self, show: Callable[[str], None] | None) -> None:
        self.show = show
        self._unshown = b""
        self.head, self.tail, self.size = bytearray(), bytearray(), 0
        self.exited, self.closed = asyncio.Event(), asyncio.Event()
        self.stirred = asyncio.Event()  # by new output, or by its end

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self.show and self.size < MAX_OUTPUT_BYTES:
            # Whole lines only, so that neither a character nor a secret is split between two pieces.
            pending = self._unshown + data
            cut = max(pending.rfind(b"\n"), pending.rfind(b"\r")) + 1
            self._unshown = pending[cut:]
            if cut:
                self.show(pending[:cut].decode(errors="replace"))
        self.size += len(data)
        self.stirred.set()
        room = MAX_OUTPUT_BYTES // 2 - len(self.head)
        self.head += data[:room]
        self.tail += data[room:]
        del self.tail[: -MAX_OUTPUT_BYTES // 2]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.closed.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.stirred.set()

    def text(self) -> str:
        dropped = self.size - len(self.head) - len(self.tail)
        gap = f"\n[... {dropped:,} bytes left out ...]\n".encode() if dropped else b""
        return (self.head + gap + self.tail).decode(errors="replace")


class Process:
    def __init__(self, transport: asyncio.SubprocessTransport, capture: _Capture) -> None:
        self._transport, self.capture = transport, capture
        self._family = Family(transport.get_pid())

    @property
    def code(self) -> int | None:
        return self._transport.get_returncode()

    async def wait(self, seconds: float) -> None:
        """For its end, and then briefly for the last of its output."""
        if await _within(seconds, self.capture.exited):
            await _within(DRAIN_SECONDS, self.capture.closed)

    async def wait_for_output(self, seconds: float) -> None:
        if not self.capture.size and self.code is None:
            self.capture.stirred.clear()
            if await _within(seconds, self.capture.stirred):
                await self.wait(DRAIN_SECONDS)  # output comes in bursts

    def take_output(self) -> str:
        """What it has printed since this was last called."""
        text, capture = self.capture.text(), self.capture
        capture.head, capture.tail, capture.size = bytearray(), bytearray(), 0
        return text

    async def stop(self) -> None:
        if not self._transport.is_closing():  # else its process id may be another's by now
            self._family.kill()
            await self.wait(DRAIN_SECONDS)

    def release_if_ended(self) -> bool:
        """A process id may be given out again once its family has ended, so it must not be kept."""
        if has_ended := self.code is not None and not self._family.is_alive():
            self._transport.close()
        return has_ended

    def close(self) -> None:
        self._family.kill()
        self._transport.close()


async def _within(seconds: float, event: asyncio.Event) -> bool:
    if not event.is_set():
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await event.wait()
    return event.is_set()


class Shell:
    """Starts processes in the project, and ends whatever they leave running when it is closed."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._folder = folder
        self._unconfined = Launch(environment)
        self._lingering: list[Process] = []
        self.jobs: list[Process] = []  # those that the model has started in the background

    async def run(
        self,
        argv: Sequence[str],
        seconds: float,
        show: Callable[[str], None] | None = None,
        launch: Launch | None = None,
        stdin: bytes = b"",
    ) -> Finished:
        if stdin:
            from tempfile import TemporaryFile

            with TemporaryFile() as given:  # a file, since the command need not read it
                given.write(stdin)
                given.seek(0)
                process = await self.start(argv, show, launch, given.fileno())
        else:
            process = await self.start(argv, show, launch, subprocess.DEVNULL)
        code = None
        try:
            await process.wait(seconds)
            code = process.code
        finally:
            if process.code is None:
                await process.stop()
            process.capture.show = None
            self._forget_ended()
        return Finished(process.capture.text(), code, process.capture.size)

    async def start(
        self,
        argv: Sequence[str],
        show: Callable[[str], None] | None,
        launch: Launch | None,
        stdin: int = subprocess.DEVNULL,
    ) -> Process:
        launch = launch or self._unconfined
        words, environment = as_started([*launch.prefix, *argv], launch.environment)
        starting = asyncio.get_running_loop().subprocess_exec(
            lambda: _Capture(show),
            *words,
            cwd=self._folder,
            env=environment,
            pass_fds=launch.descriptors,
            preexec_fn=launch.prepare,
            stdin=stdin,
            stderr=subprocess.STDOUT,
            **APART,
        )
        process = await _started(starting)
        self._lingering.append(process)
        return process

    def _forget_ended(self) -> None:
        self._lingering = [process for process in self._lingering if not process.release_if_ended()]

    def close(self) -> None:
        while self._lingering:
            self._lingering.pop().close()


async def _started(starting: Awaitable[tuple[asyncio.SubprocessTransport, _Capture]]) -> Process:
    """Cancelled halfway, asyncio would kill the process and leave its children."""
    future = asyncio.ensure_future(starting)
    try:
        return Process(*await asyncio.shield(future))
    except asyncio.CancelledError:
        Process(*await future).close()
        raise
