"""Confinement by Landlock, which needs nothing installed. Its rules only allow, so it cannot guard inside a folder."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import landlockpy
from landlockpy import AccessFS, AccessNet, Ruleset, Scope

from omni.core.system import Launch
from omni.safety.sandbox.capabilities import capability_dropper
from omni.safety.sandbox.rules import Access, Confinement, Rules, access_of
from omni.safety.sandbox.seccomp import network_filter

OLDEST_ABI = 3  # before it, any file could be truncated
_READ = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.READ_DIR
_WRITE = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV | AccessFS.RESOLVE_UNIX)
_ON_FILES = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV
_DEVICES = ("null", "zero", "full", "random", "urandom", "ptmx", "shm")


class Landlock:
    name = "Landlock"
    guards_inside = False

    def __init__(self) -> None:
        """Raises `OSError` where the kernel lacks it."""
        if landlockpy.abi_version() < OLDEST_ABI:
            raise OSError("Landlock is off, or Linux is older than 6.2")
        self._close_network, self._drop_capabilities = network_filter(), capability_dropper()
        self._temporary = Path(tempfile.mkdtemp(prefix="omni-"))
        self._ruleset: Ruleset | None = None

    def launch(self, confinement: Confinement) -> Launch:
        project = confinement.project
        rules: Rules = {**confinement.rules, Path("/dev"): "hide"}
        if self._ruleset:
            self._ruleset.close()
        ruleset = self._ruleset = Ruleset(handled_net=AccessNet.NONE, scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
        grants = [(path, _WRITE if access == "write" else _READ) for path, access in _whole_trees(Path("/"), rules)]
        grants += [(Path("/dev", name), _WRITE | AccessFS.IOCTL_DEV) for name in _DEVICES]
        # Sockets elsewhere, such as Docker's or a terminal's, would do a command's bidding outside.
        grants += [(self._temporary, _WRITE | AccessFS.RESOLVE_UNIX), (project, AccessFS.RESOLVE_UNIX)]
        for path, rights in [(Path("/"), AccessFS.READ_DIR), *grants]:
            if rights := rights & ruleset.handled_fs & (rights if os.path.isdir(path) else _ON_FILES):
                with suppress(OSError):  # it is gone, or is not ours to open
                    ruleset.allow_path(path, rights)

        def prepare() -> None:
            ruleset.restrict()
            self._drop_capabilities()
            if not confinement.network:
                self._close_network()

        return Launch({**confinement.environment, "TMPDIR": str(self._temporary)}, prepare=prepare)

    def close(self) -> None:
        if self._ruleset:
            self._ruleset.close()
        shutil.rmtree(self._temporary, ignore_errors=True)


def _whole_trees(top: Path, rules: Rules) -> Iterator[tuple[Path, Access]]:
    """The largest trees that hold nothing hidden. A folder with something hidden in it is granted entry by entry."""
    above_hidden = {above for path, access in rules.items() if access == "hide" for above in path.parents}
    for start, access in {top: access_of(top, rules), **rules}.items():
        pending = [start] if access != "hide" else []
        while pending:
            path = pending.pop()
            if path not in above_hidden:
                yield path, access
                continue
            with suppress(OSError), os.scandir(path) as entries:
                inside = [path / entry.name for entry in entries if not entry.is_symlink()]
                pending += [one for one in inside if one not in rules]
