"""The Windows half of `system.py`, which says what each name is for."""

import asyncio
import atexit
import ctypes
import msvcrt
import os
import posixpath
import signal
import socket
import stat
import struct
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from ctypes.wintypes import DWORD, HANDLE
from hashlib import sha256
from pathlib import Path
from typing import Any

from omni.core import windows_rules as rules

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateMutexW.restype = _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = HANDLE
_POLL_SECONDS = 0.02


def _handle(descriptor: int) -> HANDLE:
    return HANDLE(msvcrt.get_osfhandle(descriptor))


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


# Files

BINARY = os.O_BINARY
_LOCKED_BYTE = 2**31 - 2  # past the contents, since nobody else can read what is locked
_REPLACE_SECONDS = 2
_WAIT_TIMEOUT = 0x102


def changed_at(status: os.stat_result) -> int:
    return status.st_mtime_ns  # st_ctime is when the file was made


def is_link(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink() or entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT


def is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False) and not is_link(entry)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """A folder cannot be locked. A mutex leaves no file behind, and is freed if its holder dies."""
    name = sha256(os.fsencode(os.path.normcase(folder.resolve(strict=True)))).hexdigest()
    mutex = HANDLE(_checked(_kernel.CreateMutexW(None, False, f"Global\\omni-{name}")))
    try:
        while _kernel.WaitForSingleObject(mutex, 100) == _WAIT_TIMEOUT:
            pass  # Ctrl-C is noticed only between waits
        yield
    finally:
        _kernel.ReleaseMutex(mutex)
        _kernel.CloseHandle(mutex)


def _lock(descriptor: int, mode: int) -> None:
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
    try:
        msvcrt.locking(descriptor, mode, 1)
    finally:
        os.lseek(descriptor, position, os.SEEK_SET)


def try_lock(descriptor: int) -> bool:
    try:
        _lock(descriptor, msvcrt.LK_NBLCK)
    except OSError:  # not every C runtime says why
        return False
    return True


@contextmanager
def claimed(path: Path) -> Iterator[bool]:
    """An open file cannot be replaced or deleted. So this lets go first, and a writer who comes later is safe."""
    with path.open("rb", buffering=0) as file:
        if is_ours := try_lock(file.fileno()):
            _lock(file.fileno(), msvcrt.LK_UNLCK)
    yield is_ours


def replace_file(draft: str | Path, target: Path) -> None:
    """Waits out a reader, such as a virus scanner or another Omni."""
    deadline = time.monotonic() + _REPLACE_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return os.replace(draft, target)
        time.sleep(_POLL_SECONDS)
    return os.replace(draft, target)


def copy_owner(descriptor: int, status: os.stat_result) -> None:
    """A new file takes its rights from its folder."""


def allow_open_files(wanted: int) -> None:
    """The limit is high enough."""


# Names

joined, name_fault, is_reserved = rules.joined, rules.name_fault, rules.is_reserved
is_local, is_personal, program_name = rules.is_local, rules.is_personal, rules.program_name


def real_path(path: str, project: str) -> str:
    """The system's answer also has each name's true case, and its long form for a short one such as GIT~1."""
    path = joined(project, path)
    if not is_local(path, project):
        return posixpath.normpath(path)
    return joined(project, os.path.realpath(path))


# Signals and the standard streams

_ESCAPE_SEQUENCES = 0x4  # a console mode
_KEY_EVENT = 1


def ending_signals() -> tuple[int, ...]:
    return signal.SIGTERM, signal.SIGBREAK


def on_signal(number: int, callback: Callable[..., object], *arguments: object) -> None:
    loop = asyncio.get_running_loop()

    def handle(*_: object) -> None:
        if loop.is_closed():
            raise KeyboardInterrupt
        loop.call_soon_threadsafe(callback, *arguments)

    signal.signal(number, handle)


def forget_signal(number: int) -> None:
    signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)


def _console_mode(descriptor: int) -> int | None:
    mode = DWORD()
    with suppress(OSError):
        if _kernel.GetConsoleMode(_handle(descriptor), ctypes.byref(mode)):
            return mode.value
    return None


def prepare_streams() -> None:
    """A pipe would get the ANSI code page, such as cp1252, and CRLF."""
    for descriptor, stream in enumerate((sys.stdout, sys.stderr), 1):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
        if (mode := _console_mode(descriptor)) is not None:
            _kernel.SetConsoleMode(_handle(descriptor), mode | _ESCAPE_SEQUENCES)
        elif not os.environ.get("PYTHONIOENCODING"):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")  # type: ignore[union-attr]
    if os.isatty(0) and _console_mode(0) is None:  # NUL claims to be a terminal, with a person at it
        empty, writing = os.pipe()
        os.close(writing)
        os.dup2(empty, 0)
        os.close(empty)


def input_comes(seconds: float) -> bool:
    deadline, waiting = time.monotonic() + seconds, DWORD()
    while _kernel.PeekNamedPipe(_handle(0), None, 0, None, ctypes.byref(waiting), None) and not waiting.value:
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def drop_typed() -> None:
    _kernel.FlushConsoleInputBuffer(_handle(0))


def typed_keys() -> bytes:
    """What has been typed, in UTF-16, with no wait and no echo. `msvcrt.getwch` cannot tell à from an arrow key."""
    console, count, record, typed = _handle(0), DWORD(), ctypes.create_string_buffer(20), b""
    while _checked(_kernel.PeekConsoleInputW(console, record, 1, ctypes.byref(count))) and count.value:
        _checked(_kernel.ReadConsoleInputW(console, record, 1, ctypes.byref(count)))
        kind, is_down, repeats, character = struct.unpack("H2xiH4x2s4x", record.raw)
        if kind == _KEY_EVENT and is_down and any(character):
            typed += character * repeats
    return typed


async def pipe_streams(limit: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """asyncio cannot wait on an inherited pipe, so threads pass the bytes through a socket."""
    (ours, theirs), source, sink = socket.socketpair(), os.dup(0), os.dup(1)

    def take_in() -> None:
        with suppress(OSError):
            while data := os.read(source, 1 << 16):
                theirs.sendall(data)
        with suppress(OSError):
            theirs.shutdown(socket.SHUT_WR)

    def give_out() -> None:
        with suppress(OSError), theirs, open(sink, "wb") as file:
            while data := theirs.recv(1 << 16):
                file.write(data)
                file.flush()

    threading.Thread(target=take_in, daemon=True).start()
    (giving := threading.Thread(target=give_out, daemon=True)).start()
    atexit.register(giving.join, 1)
    return await asyncio.open_connection(sock=ours, limit=limit)


# Processes

SHELL = "Git Bash, not cmd or PowerShell: write paths with / and use /dev/null, never nul"
NO_BASH = "Commands cannot run without Git Bash. Install Git for Windows, or set OMNI_BASH to its bin\\bash.exe."
NO_SANDBOX = "not available on Windows, so a command can do whatever you can. Run Omni in WSL 2 to get one"
PYTHON, VENV_PYTHON = "python", "Scripts/python.exe"
EDITORS: tuple[str, ...] = ("notepad",)
ARGUMENT_BYTES = 24_000
KILLED = 137
_SUSPENDED = 0x4  # until it is in its job, so that no child of its own can start outside
APART: Mapping[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW | _SUSPENDED}
_PROCESS_RIGHTS = 0x0001 | 0x0100 | 0x0800  # to end it, to put it in a job, and to resume it
_ACCOUNTING, _LIMITS, _KILL_ON_CLOSE = 1, 9, 0x2000


def memory_bytes() -> int:
    kilobytes = ctypes.c_ulonglong()
    _kernel.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes))
    return kilobytes.value * 1024


def is_root() -> bool:
    return False


def find_program(name: str, path: str | None = None) -> str | None:
    places = rules.program_places(name, path or os.environ.get("PATH", ""), ".com;.exe;.bat;.cmd")
    return next(map(str, filter(os.path.isfile, places)), None)


def find_bash() -> str | None:
    return next(map(str, filter(os.path.isfile, rules.bash_places(os.environ))), None)


def as_started(argv: Sequence[str], environment: Mapping[str, str]) -> tuple[Sequence[str], Mapping[str, str]]:
    if list(argv[:2]) == ["bash", "-c"]:
        if not (bash := find_bash()):
            raise FileNotFoundError(2, NO_BASH)
        return rules.bash_call(bash, argv[2], environment)
    # Windows itself would not find npx.cmd for npx.
    if not (program := find_program(argv[0], environment.get("PATH"))) and os.path.basename(argv[0]) == argv[0]:
        raise FileNotFoundError(2, "It is not on PATH", argv[0])
    return [program or argv[0], *argv[1:]], environment


def quoted(word: str) -> str:
    return f'"{word}"'


class Family:
    """A job object. Its processes also end when Omni does, however that happens."""

    def __init__(self, pid: int) -> None:
        process = HANDLE(_checked(_kernel.OpenProcess(_PROCESS_RIGHTS, False, pid)))
        try:
            self._job = HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
            weakref.finalize(self, _kernel.CloseHandle, self._job)
            limits = struct.pack("16xI", _KILL_ON_CLOSE).ljust(144 if sys.maxsize > 2**32 else 112, b"\0")
            _checked(_kernel.SetInformationJobObject(self._job, _LIMITS, limits, len(limits)))
            _checked(_kernel.AssignProcessToJobObject(self._job, process))
            ctypes.WinDLL("ntdll").NtResumeProcess(process)  # `subprocess` has closed the thread's handle
        except OSError:
            _kernel.TerminateProcess(process, KILLED)
            raise
        finally:
            _kernel.CloseHandle(process)

    def is_alive(self) -> bool:
        counts = ctypes.create_string_buffer(48)
        _kernel.QueryInformationJobObject(self._job, _ACCOUNTING, counts, len(counts), None)
        return bool(struct.unpack_from("40xI", counts.raw)[0])

    def ask_to_end(self) -> None:
        """There is no gentle way."""
        self.kill()

    def kill(self) -> None:
        _kernel.TerminateJobObject(self._job, KILLED)
