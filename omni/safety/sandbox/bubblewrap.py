"""Confinement by Linux namespaces."""

import os
from collections.abc import Mapping

from omni.core.system import Launch
from omni.safety.sandbox.namespaces import Idler, View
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
        self._view: View | None = None
        self._may_share = True
        self._hold()

    def _hold(self) -> None:
        # A command can reach the holder's files and network through /proc, so it is given none worth having.
        words = [self._program, "--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL"]
        words += [word for folder in _SYSTEM for word in ("--ro-bind-try", folder, folder)]
        self._holder = Idler(words, self._path)
        self._namespaces = self._holder.namespaces("user", "pid")

    def launch(self, confinement: Confinement) -> Launch:
        if not self._holder.is_alive:  # a command killed it
            self.close()
            self._hold()
        if confinement.only_reads and (view := self._shared_view(confinement)):
            return view.launch
        return Launch(confinement.environment, [*self._words(confinement), "--"], self._namespaces)

    def _shared_view(self, confinement: Confinement) -> View | None:
        """Mounting takes most of a short command's time, so commands that are known to only read share their mounts."""
        if self._view and not self._view.fits(confinement):
            self._close_view()
        if self._may_share and not self._view:
            try:
                self._view = View(confinement, self._words, self._namespaces)
            except OSError:  # such as with no nsenter, or where only bubblewrap may use namespaces
                self._may_share = False
        return self._view

    def _words(self, confinement: Confinement) -> list[str]:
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
        return [*words, *sealed, "--chdir", str(confinement.project)]

    def _close_view(self) -> None:
        if self._view:
            self._view.close()
        self._view = None

    def close(self) -> None:
        self._close_view()
        self._holder.close()
        while self._namespaces:
            os.close(self._namespaces.pop())
