"""The permission step: whether a call runs, needs approval, or is refused."""

import os
from pathlib import Path
from typing import Literal

from msgspec import Struct

from omni.config.settings import PermissionSettings
from omni.core.events import Mode
from omni.core.tool import Effect
from omni.safety.approvals import Approvals
from omni.safety.places import Places
from omni.safety.sandbox.sandbox import Sandbox
from omni.safety.secrets import is_secret_path
from omni.safety.shell.verdict import Verdict


class Action(Struct, frozen=True):
    """A call as the gate sees it. `path` is where its `name` leads, through links and `..`."""

    tool: str
    effect: Effect
    name: str = ""
    path: Path | None = None
    command: str = ""
    is_approved: bool = False  # the user named this very command, as with --check


class Decision(Struct, frozen=True):
    """A `guarded` question is asked in every mode, and no standing approval answers it."""

    verdict: Literal["allow", "ask", "deny"]
    reason: str
    guarded: bool = False
    shell: Verdict | None = None


class Gate:
    def __init__(
        self, places: Places, mode: Mode, settings: PermissionSettings, approvals: Approvals, sandbox: Sandbox
    ) -> None:
        self.mode, self.approvals, self.sandbox = mode, approvals, sandbox
        self._places, self._settings = places, settings

    def decide(self, action: Action) -> Decision:
        if action.effect is Effect.SWITCH_MODE:
            if self.mode == "plan":
                return Decision("ask", "only you can end plan mode", guarded=True)
            return Decision("deny", "plan mode is not on")
        if action.effect is Effect.EXECUTE:
            return self._for_command(action)
        if action.effect is Effect.FETCH:
            return self._by_mode(action, "it contacts a web site", None)
        if action.effect is not Effect.READ and self.mode == "plan":
            return Decision("deny", "plan mode changes nothing")
        if action.effect is Effect.EXTERNAL:
            return self._by_mode(action, "an MCP server's tool can do anything", None)
        if guard := self._guard(action):
            return Decision("ask", guard, guarded=True)
        if action.effect is Effect.READ:
            return Decision("allow", "it only reads")
        return self._by_mode(action, "it changes a file", None)

    def _for_command(self, action: Action) -> Decision:
        from omni.safety.shell.judge import judge_command

        shell = judge_command(action.command, self._places)
        if shell.kind == "deny":
            if self._settings.deny_destructive or self.mode == "plan":
                return Decision("deny", shell.reason, shell=shell)
            return Decision("ask", shell.reason, guarded=True, shell=shell)
        if shell.kind == "read-only":
            return Decision("allow", shell.reason, shell=shell)
        if action.is_approved:
            return Decision("allow", "you gave this command", shell=shell)
        if self.mode == "plan":
            return Decision("deny", f"plan mode runs only read-only commands, and {shell.reason}", shell=shell)
        if shell.guard:
            return Decision("ask", shell.guard, guarded=True, shell=shell)
        return self._by_mode(action, shell.reason, shell)

    def _by_mode(self, action: Action, reason: str, shell: Verdict | None) -> Decision:
        lacks_sandbox = shell and self.sandbox.is_wanted and not self.sandbox.mechanism
        if self.mode == "auto" and not lacks_sandbox:
            return Decision("allow", "auto mode", shell=shell)
        if rule := self.approvals.covering(action.tool, shell):
            return Decision("allow", f"approved: {rule}", shell=shell)
        if self._settings.mode == "deny_all":
            return Decision("deny", "permissions.mode is deny_all", shell=shell)
        if lacks_sandbox:
            return Decision("ask", "there is no sandbox on this machine", shell=shell)
        if self._settings.mode == "allow_all":
            return Decision("allow", "permissions.mode is allow_all", shell=shell)
        return Decision("ask", reason, shell=shell)

    def _guard(self, action: Action) -> str:
        if action.path is None:
            return ""
        kind = self._places.kind(action.path)
        # A link named .env is as secret as a file, wherever it leads.
        if kind == "secret" or (Path(action.name).name != action.path.name and is_secret_path(action.name)):
            return f"{action.name} may hold secrets"
        if kind in ("personal", "system"):
            return f"{action.path} is outside the project"
        as_named = self._places.kind(Path(os.path.normpath(self._places.project / action.name)))
        if "protected" in (kind, as_named) and action.effect is not Effect.READ:
            return f"other programs run what {action.name} says"
        return ""
