"""The permission step: whether a call runs, needs approval, or is refused."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from omni.config.settings import PermissionSettings
from omni.core.events import Mode
from omni.core.tool import Effect
from omni.safety.secrets import is_secret_file

_PROTECTED_FOLDERS = frozenset({".git", ".omni"})


class Action(Struct, frozen=True):
    """A call as the gate sees it. `path` has had its links and `..` resolved."""

    tool: str
    effect: Effect
    path: Path | None = None
    command: str = ""


class Decision(Struct, frozen=True):
    """A `guarded` question is asked in every mode, and no standing approval answers it."""

    verdict: Literal["allow", "ask", "deny"]
    reason: str = ""
    guarded: bool = False


class Gate:
    def __init__(self, project: Path, mode: Mode, settings: PermissionSettings, allowed: Iterable[str]) -> None:
        self.mode = mode
        self._project, self._settings = project, settings
        self._allowed = {*settings.auto_allow, *allowed}

    def decide(self, action: Action) -> Decision:
        acts = action.effect is not Effect.READ
        if acts and self.mode == "plan":
            return Decision("deny", "plan mode changes nothing")
        if guard := self._guard(action):
            return Decision("ask", guard, guarded=True)
        if not acts or self.mode == "auto" or action.tool in self._allowed or self._settings.mode == "allow_all":
            return Decision("allow")
        if self._settings.mode == "deny_all":
            return Decision("deny", "permissions.mode is deny_all")
        return Decision("ask", "it runs a command" if action.command else "it changes a file")

    def allow(self, tool: str) -> None:
        self._allowed.add(tool)

    def _guard(self, action: Action) -> str:
        if action.path is None:
            return ""
        if not action.path.is_relative_to(self._project):
            return f"{action.path} is outside the project"
        if is_secret_file(action.path.name):
            return f"{action.path.name} may hold secrets"
        parts = {part.lower() for part in action.path.relative_to(self._project).parts}
        if action.effect is Effect.WRITE and parts & _PROTECTED_FOLDERS:
            return "that folder decides what runs on this machine"
        return ""
