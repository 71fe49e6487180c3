"""All that differs between operating systems. `windows.py` has the same names, and is loaded only there.

Every command imports this, so it imports nothing more until that is needed.
"""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from operator import attrgetter, methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

if TYPE_CHECKING:
    from asyncio import StreamReader, StreamWriter


class Launch(Struct, frozen=True):
    """`prefix` goes before the command's own words, and `prepare` runs in the child just before it starts."""

    environment: Mapping[str, str]
    prefix: Sequence[str] = ()
    descriptors: Sequence[int] = ()
    prepare: Callable[[], None] | None = None


if sys.platform == "win32":
    from omni.core.windows import *  # noqa: F403
else:
    import fcntl

    # Files

    BINARY = 0  # a flag for `os.open`
    changed_at: Callable[[os.stat_result], int] = attrgetter("st_ctime_ns")
    is_link: Callable[[os.DirEntry[str]], bool] = methodcaller("is_symlink")
    is_folder: Callable[[os.DirEntry[str]], bool] = methodcaller("is_dir", follow_symlinks=False)

    @contextmanager
    def locked(folder: Path) -> Iterator[None]:
        """Waits until no other Omni is changing a file in this folder. The file is replaced, so cannot be locked."""
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def try_lock(descriptor: int) -> bool:
        """Until it is closed. Others can still read the file."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    @contextmanager
    def claimed(path: Path) -> Iterator[bool]:
        """Whether nobody has the file from `try_lock`. If so, it may be replaced or deleted meanwhile."""
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            yield try_lock(descriptor)
        finally:
            os.close(descriptor)

    def replace_file(draft: str | Path, target: Path) -> None:
        os.replace(draft, target)

    def copy_owner(descriptor: int, status: os.stat_result) -> None:
        with suppress(PermissionError):
            os.fchown(descriptor, status.st_uid, status.st_gid)

    def allow_open_files(wanted: int) -> None:
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < wanted:  # no limit may be -1
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < wanted else wanted, hard))

    # Names

    def joined(folder: str, name: str) -> str:
        """Where a name leads from a folder, with forward slashes. Links and `..` stay."""
        return os.path.join(folder, name)

    def real_path(path: str, project: str) -> str:
        return os.path.realpath(path)

    def is_local(path: str, project: str) -> bool:
        """Whether looking at a `joined` path is harmless, and shows what the shell would find."""
        return True

    def name_fault(name: str, project: str) -> str:
        """Why no ordinary file can have this name, if none can."""
        return ""

    def is_reserved(name: str) -> bool:
        return False

    def is_personal(path: Path) -> bool:
        """Whether a path outside the project may be somebody's own."""
        return any(map(path.is_relative_to, ("/home", "/root", "/Users")))

    def program_name(word: str) -> str:
        return word.rpartition("/")[2].lower()

    # Signals and the standard streams

    def ending_signals() -> tuple[int, ...]:
        """Those that ask a program to leave, but for Ctrl-C's."""
        import signal

        return signal.SIGTERM, signal.SIGHUP

    def on_signal(number: int, callback: Callable[..., object], *arguments: object) -> None:
        import asyncio

        asyncio.get_running_loop().add_signal_handler(number, callback, *arguments)

    def forget_signal(number: int) -> None:
        import asyncio

        asyncio.get_running_loop().remove_signal_handler(number)

    def prepare_streams() -> None:
        """Printing never raises for a character that the encoding lacks."""
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(errors="replace")  # type: ignore[union-attr]

    def input_comes(seconds: float) -> bool:
        """Whether piped input, or its end, arrives in time."""
        import select

        return bool(select.select([sys.stdin], [], [], seconds)[0])

    def drop_typed() -> None:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)

    async def pipe_streams(limit: int) -> "tuple[StreamReader, StreamWriter]":
        """On copies of the standard input and output."""
        from acp import stdio_streams

        return await stdio_streams(limit)

    # Processes

    SHELL = "bash"  # as the model is told
    NO_BASH = "Commands cannot run. Install bash, and put it on PATH."
    NO_SANDBOX = ""  # why the system can have none
    PYTHON, VENV_PYTHON = "python3", "bin/python"
    EDITORS: tuple[str, ...] = ("nano", "vi")
    ARGUMENT_BYTES = 100_000  # well under the limit on a command line
    KILLED = -9  # the exit code after `Family.kill`
    APART: Mapping[str, Any] = {"start_new_session": True}  # for starting the head of a `Family`

    def memory_bytes() -> int:
        """0 if it is not known."""
        try:
            return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        except (ValueError, OSError):
            return 0

    def is_root() -> bool:
        return os.geteuid() == 0

    def find_program(name: str, path: str | None = None) -> str | None:
        import shutil

        return shutil.which(name, path=path)

    def find_bash() -> str | None:
        return find_program("bash")

    def as_started(argv: Sequence[str], environment: Mapping[str, str]) -> tuple[Sequence[str], Mapping[str, str]]:
        """The words and the environment that make this system run `argv`."""
        return argv, environment

    def quoted(word: str) -> str:
        """For the shell of `subprocess`."""
        import shlex

        return shlex.quote(word)

    class Family:
        """A process that was started `APART`, and all that it starts. Make one at once for each such process."""

        def __init__(self, pid: int) -> None:
            self._pid = pid

        def is_alive(self) -> bool:
            return self._signal(0) or bool(self._in_session())

        def ask_to_end(self) -> None:
            self._signal(15)

        def kill(self) -> None:
            """Its group and, where the system lists processes, those such as `timeout` that made their own."""
            self._signal(9)
            for pid in self._in_session():
                with suppress(OSError):
                    os.kill(pid, 9)

        def _signal(self, number: int) -> bool:
            try:
                os.killpg(self._pid, number)
            except (ProcessLookupError, PermissionError):
                return False
            return True

        def _in_session(self) -> list[int]:
            members = []
            for name in os.listdir("/proc") if os.path.isdir("/proc") else ():
                with suppress(OSError):
                    if name.isdigit() and os.getsid(int(name)) == self._pid:
                        members.append(int(name))
            return members
