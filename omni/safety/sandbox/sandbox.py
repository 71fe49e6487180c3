"""One session's sandbox: the mechanism that this machine offers, and each command's confinement."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from omni.config.bundled import prompt
from omni.config.settings import SandboxSettings
from omni.core.system import NO_SANDBOX, Launch, is_root
from omni.safety.places import Places
from omni.safety.sandbox.project import Layout, project_rules, surrounding_repository
from omni.safety.sandbox.rules import (
    Confinement,
    Mechanism,
    Rules,
    access_of,
    doors,
    machine_rules,
    resolved,
    temporary_folders,
)
from omni.safety.secrets import is_secret_variable

if TYPE_CHECKING:
    from omni.safety.sandbox.restoring import Restoration, Watch

_DOOR_VARIABLES = frozenset({"SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "GPG_AGENT_INFO", "XDG_RUNTIME_DIR"})
_REFUSED = (
    r"(?i)read-only file system|permission denied|operation not permitted|resource busy|\bE(?:ACCES|ROFS|PERM|BUSY)\b"
    r"|unsupported file type|can only add regular files|could not (?:write|lock) config file|out of pty devices"
)
_NO_NETWORK = r"(?i)network is unreachable|not resolve|name resolution|ENETUNREACH|EAI_AGAIN|ENOTFOUND|couldn't connect"
_NO_KEYS = r"(?i)\(publickey|host key verification|could not read username|docker daemon|unable to locate credentials"


class Confined(Struct, frozen=True):
    """One command's stay in the sandbox."""

    launch: Launch
    confinement: Confinement
    watch: "Watch | None"  # of the protected files, if the command may write


class Sandbox:
    def __init__(
        self,
        places: Places,
        settings: SandboxSettings,
        environment: Mapping[str, str],
        survey: Callable[[Path], Layout],
    ) -> None:
        """`survey` finds the secrets and repositories under a folder. Nothing is looked at until a command runs."""
        self._places, self._settings, self._survey = places, settings, survey
        self._environment = {
            name: value
            for name, value in environment.items()
            if name in settings.pass_environment or not (is_secret_variable(name) or name in _DOOR_VARIABLES)
        }
        self._faults: list[str] = []

    @property
    def is_wanted(self) -> bool:
        return self._settings.enabled

    @cached_property
    def mechanism(self) -> Mechanism | None:
        for name, make in _MECHANISMS.items() if self.is_wanted and not NO_SANDBOX else ():
            if self._settings.mechanism in (name, "auto") and (name == "seatbelt") == (sys.platform == "darwin"):
                try:
                    if name == "bubblewrap" and is_root() and self._places.project.stat().st_uid != 0:
                        raise OSError("in it, root cannot write to another user's project")
                    return make(self._environment)
                except (OSError, ImportError) as error:
                    self._faults.append(f"{name}: {error}")
        return None

    def describe(self) -> str:
        if not self.is_wanted:
            return "off, by sandbox.enabled: commands can do whatever you can"
        if not self.mechanism:
            return (
                NO_SANDBOX
                or f"not available ({'; '.join(self._faults) or sys.platform}). Install bubblewrap to get one"
            )
        network = "open" if self._settings.network else "closed"
        if self._settings.network and not self.mechanism.guards_inside:
            network += " unless the project has secret files"
        return f"{self.mechanism.name}, with the network {network}"

    def confine(self, *, writes: bool, uses_git: bool, only_reads: bool = False) -> Confined | None:
        """`None` if there is no mechanism."""
        if not (mechanism := self.mechanism):
            return None
        project, layout = self._places.project, self.survey()
        (machine, links), shut = self._machine, doors(self._temporary)
        own, network = (
            project_rules(project, self._top, layout, writes=writes, uses_git=uses_git),
            self._settings.network,
        )
        if not mechanism.guards_inside:
            # Whatever it hides, nothing new can be made beside. It keeps commands from sockets in another way.
            shut = {path: access for path, access in shut.items() if os.path.isfile(path)}
            own = {path: access for path, access in own.items() if project not in path.parents}
            network &= not any(path.is_relative_to(project) for path in layout.secrets)
        rules = machine | shut | own
        rules |= {path: "hide" for path in self._places.state if path in machine and path != project}
        confinement = Confinement(rules, project, self._environment, network, links, only_reads)
        watch = None
        if writes:
            from omni.safety.sandbox.restoring import Watch

            watch = Watch(self._places, self._top, layout, shields=mechanism.guards_inside)
        return Confined(mechanism.launch(confinement), confinement, watch)

    def survey(self) -> Layout:
        """Looks over the project, which is also how its secrets become known."""
        return self._survey(self._top)

    def restore(self, confined: Confined) -> "Restoration | None":
        """Puts back the protected files that the command changed."""
        return confined.watch.restore(self.survey().repositories) if confined.watch else None

    def obstacle(self, confined: Confined, output: str) -> str:
        """Why the sandbox may be what made a command fail, to judge by what it printed."""
        confinement, output = confined.confinement, output[-8000:]
        if not confinement.network and re.search(_NO_NETWORK, output):
            return prompt("sandbox/network" if not self._settings.network else "sandbox/network-for-secrets")
        if re.search(_NO_KEYS, output):
            return prompt("sandbox/keys")
        missing = re.findall(r"(/[^\s:'\"]+)", "\n".join(re.findall(r"(?im)^.*(?:no such file|ENOENT).*$", output)))
        if any(
            access_of(path, confinement.rules) == "hide" and os.path.exists(path) for path in map(Path, missing[:20])
        ):
            return prompt("sandbox/files")
        for line, name in re.findall(r"(?m)(^.*: (\S+): Permission denied$)", output):
            path = Path(os.path.realpath(confinement.project / name))
            is_ours = path.is_relative_to(confinement.project) and access_of(path, confinement.rules) == "write"
            if is_ours and os.path.exists(path):  # its own mode is the cause, as when a script is not executable
                output = output.replace(line, "")
        return prompt("sandbox/files") if re.search(_REFUSED, output) else ""

    def close(self) -> None:
        if mechanism := self.__dict__.pop("mechanism", None):
            mechanism.close()

    @cached_property
    def _top(self) -> Path:
        return surrounding_repository(self._places)

    @cached_property
    def _machine(self) -> tuple[Rules, dict[Path, Path]]:
        settings = self._settings
        return resolved(machine_rules(self._places, self._environment, settings.readable, settings.writable))

    @cached_property
    def _temporary(self) -> list[Path]:
        return temporary_folders(self._environment)


def _bubblewrap(environment: Mapping[str, str]) -> Mechanism:
    from omni.safety.sandbox.bubblewrap import Bubblewrap
    from omni.safety.sandbox.namespaces import system_program

    return Bubblewrap(system_program("bwrap"), environment)


def _landlock(environment: Mapping[str, str]) -> Mechanism:
    from omni.safety.sandbox.landlock import Landlock

    return Landlock()


def _seatbelt(environment: Mapping[str, str]) -> Mechanism:
    from omni.safety.sandbox.seatbelt import Seatbelt

    return Seatbelt()


_MECHANISMS = {"bubblewrap": _bubblewrap, "landlock": _landlock, "seatbelt": _seatbelt}
