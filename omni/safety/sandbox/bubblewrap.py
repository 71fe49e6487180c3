"""Confinement by Linux namespaces."""

import json
import os
import subprocess
from collections.abc import Mapping

from omni.core.launch import Launch
from omni.safety.sandbox.rules import Confinement, access_of, needed

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/nix")


class Bubblewrap:
    """One idle process holds a process namespace that every command joins.

    So a command can stop an earlier one's server, none can see the user's processes, and all die with Omni.
    """

    name = "bubblewrap"
    guards_inside = True

    def __init__(self, program: str, environment: Mapping[str, str]) -> None:
        """Raises `OSError` where the kernel or its policy allows no namespaces."""
        self._program, self._path = program, environment.get("PATH", os.defpath)
        self._hold()

    def _hold(self) -> None:
        reading, writing = os.pipe()
        # A command can reach the holder's files and network through /proc, so it is given none worth having.
        options = [
            "--unshare-all",
            "--unshare-user",
            "--die-with-parent",
            "--cap-drop",
            "ALL",
            "--info-fd",
            str(writing),
        ]
        options += [word for folder in _SYSTEM for word in ("--ro-bind-try", folder, folder)]
        with open(reading, "rb") as info:
            try:
                self._holder = holder = subprocess.Popen(
                    [self._program, *options, "/bin/sh", "-c", "echo; read line"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    cwd="/",
                    env={"PATH": self._path},
                    pass_fds=[writing],
                    start_new_session=True,
                )
            finally:
                os.close(writing)
            self._namespaces: list[int] = []
            if (said := holder.stdout.readline() if holder.stdout else b"") != b"\n":
                self.close()
                raise OSError(said.decode(errors="replace").strip())
            pid = json.loads(info.read())["child-pid"]
        self._namespaces = [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", "pid")]

    def launch(self, confinement: Confinement) -> Launch:
        if self._holder.poll() is not None:  # a command killed it
            self.close()
            self._hold()
        user, pid = map(str, self._namespaces)
        words = [self._program, "--userns", user, "--pidns", pid, "--unshare-ipc", "--cap-drop", "ALL"]
        words += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"] + ["--unshare-net"] * (
            not confinement.network
        )
        sealed = []
        for path, access in needed(confinement.rules):
            name = str(path)
            if access != "hide":
                words += ["--bind-try" if access == "write" else "--ro-bind-try", name, name]
            elif os.path.isdir(name):
                words += ["--tmpfs", name]
                sealed += ["--remount-ro", name]  # last, since deeper rules make their folders in it
            elif os.path.exists(name):
                words += ["--ro-bind", os.devnull, name]
        for link, target in confinement.links.items():
            if access_of(link, confinement.rules) == "hide":
                words += ["--symlink", str(target), str(link)]
        words += [*sealed, "--chdir", str(confinement.project), "--"]
        return Launch(confinement.environment, words, self._namespaces)

    def close(self) -> None:
        self._holder.kill()
        self._holder.communicate()
        while self._namespaces:
            os.close(self._namespaces.pop())
