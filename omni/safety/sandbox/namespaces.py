"""Namespaces that bubblewrap has made, kept for later commands to enter."""

import json
import os
import shutil
import stat
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from omni.core.system import Launch, is_root
from omni.safety.sandbox.rules import Confinement, needed

_ONLY_HOLD: int = getattr(os, "O_PATH", 0)  # only Linux has it


def system_program(name: str) -> str:
    """Not from PATH, which may lead through a folder of the project's where a command could plant its own."""
    if not (program := shutil.which(name, path="/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin")):
        raise OSError("it is not installed")
    return program


class Idler:
    """A shell that waits under bubblewrap. Raises `OSError` if that cannot start."""

    def __init__(self, words: Sequence[str], path: str, descriptors: Sequence[int] = ()) -> None:
        reading, writing = os.pipe()
        with open(reading, "rb") as info:
            try:
                self._process = process = subprocess.Popen(
                    [*words, "--info-fd", str(writing), "/bin/sh", "-c", "echo; read line"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    cwd="/",
                    env={"PATH": path},
                    pass_fds=[writing, *descriptors],
                    start_new_session=True,
                )
            finally:
                os.close(writing)
            if (said := process.stdout.readline() if process.stdout else b"") != b"\n":
                self.close()
                raise OSError(said.decode(errors="replace").strip())
            self._pid = json.loads(info.read())["child-pid"]

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def namespaces(self, *kinds: str) -> list[int]:
        return [os.open(f"/proc/{self._pid}/ns/{kind}", os.O_RDONLY) for kind in kinds]

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


class View:
    """One confinement's mounts. No process stays in them, so no other command can reach them through /proc."""

    def __init__(
        self, confinement: Confinement, words_for: Callable[[Confinement], list[str]], shared: Sequence[int]
    ) -> None:
        """`shared` are the user and process namespaces. Raises `OSError` if the mounts cannot be entered."""
        self._confinement, self._names = confinement, [str(path) for path, _ in needed(confinement.rules)]
        kinds = {"mnt": "mount", "ipc": "ipc"} | ({} if confinement.network else {"net": "net"})
        with ExitStack() as held:
            for name in self._names:
                with suppress(OSError):  # while it is open, no file that replaces it can be given its number
                    held.callback(os.close, os.open(name, _ONLY_HOLD))
            self._state = self._now()
            with closing(Idler(words_for(confinement), os.defpath, shared)) as idler:
                own = idler.namespaces(*kinds)
            for descriptor in own:
                held.callback(os.close, descriptor)
            entered = zip(("user", "pid", *kinds.values()), (*shared, *own), strict=True)
            words = [system_program("nsenter"), "--preserve-credentials"]
            words += [f"--{kind}=/proc/{os.getpid()}/fd/{descriptor}" for kind, descriptor in entered]
            words += [f"--wdns={confinement.project}", system_program("setpriv"), "--no-new-privs"]
            # Any other user loses the namespace's capabilities merely by starting a program.
            words += ["--bounding-set=-all", "--inh-caps=-all"] * is_root()
            self.launch = Launch(confinement.environment, [*words, "--"])
            if not _is_powerless(self.launch):
                raise OSError("the mounts cannot be entered safely")
            self._held = held.pop_all()

    def fits(self, confinement: Confinement) -> bool:
        """A file that is replaced loses the mount that hid it, and a disk that is mounted later is not read-only."""
        return confinement == self._confinement and self._now() == self._state

    def close(self) -> None:
        self._held.close()

    def _now(self) -> list[object]:
        return [Path("/proc/self/mountinfo").read_bytes(), *map(_identity, self._names)]


def _identity(name: str) -> tuple[int, int, int] | None:
    """A file that is unlinked and linked again keeps its number but not its mount. Its change time tells."""
    try:
        status = os.stat(name)
    except OSError:
        return None
    return status.st_dev, status.st_ino, 0 if stat.S_ISDIR(status.st_mode) else status.st_ctime_ns


def _is_powerless(launch: Launch) -> bool:
    command = [*launch.prefix, system_program("cat"), "/proc/self/status"]
    status = subprocess.run(command, env={}, stdin=subprocess.DEVNULL, capture_output=True).stdout
    return b"CapPrm:\t0000000000000000\n" in status and b"NoNewPrivs:\t1\n" in status
