"""The permission step: whether a call runs, needs approval, or is refused."""

import copy
import os
from pathlib import Path
from typing import Literal

from msgspec import Struct

from omni.config.settings import PermissionSettings
from omni.core.events import Mode
from omni.core.messages import Json
from omni.core.rules import Limits
from omni.core.system import joined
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
    arguments: Json = {}


class Decision(Struct, frozen=True):
    """A `guarded` question is asked in every mode, and no standing approval answers it."""

    verdict: Literal["allow", "ask", "deny"]
    reason: str
    guarded: bool = False
    shell: Verdict | None = None
    once: bool = False  # no standing approval would answer it next time


class Gate:
    def __init__(
        self, places: Places, mode: Mode, settings: PermissionSettings, approvals: Approvals, sandbox: Sandbox
    ) -> None:
        self.approvals, self.sandbox = approvals, sandbox
        self.limits: dict[str, Limits] = {}  # by whose they are
        self._places, self._settings = places, settings
        self._mode = [mode]  # one cell, shared with every narrowed copy

    @property
    def mode(self) -> Mode:
        return self._mode[0]

    @mode.setter
    def mode(self, mode: Mode) -> None:
        self._mode[0] = mode

    def narrowed(self, owner: str, limits: Limits) -> "Gate":
        """A child's gate. It follows this one's mode and approvals, so it can never allow more."""
        child = copy.copy(self)
        child.limits = self.limits | {owner: limits}
        return child

    def may_search(self, name: str) -> bool:
        """Whether a search may look in a file that its call did not name."""
        rules = (limits.rules_for("read_file") for limits in self.limits.values())
        return not is_secret_path(name) and all(one.ruling(name) == "allow" for one in rules if one)

    def decide(self, action: Action) -> Decision:
        decision = self._by_effect(action)
        for owner, limits in self.limits.items() if decision.verdict != "deny" and not action.is_approved else ():
            from omni.safety.limits import judged

            ruling, about = judged(limits, action, decision.shell, self._places.project)
            if ruling == "deny":
                return Decision("deny", f"the rules of {owner} do not allow {about}", shell=decision.shell)
            if ruling == "ask" and decision.verdict == "allow":
                decision = Decision("ask", f"the rules of {owner} say so, for {about}", shell=decision.shell, once=True)
        return decision

    def _by_effect(self, action: Action) -> Decision:
        if action.effect is Effect.DELEGATE:
            return Decision("allow", "each call of the agent's is judged in its turn")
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
            return self._by_mode(action, "the tool of an MCP server or a plugin can do anything", None)
        if action.effect is Effect.REMEMBER:
            return self._remembering(action)
        if guard := self._guard(action):
            return Decision("ask", guard, guarded=True)
        if action.effect is Effect.READ:
            return Decision("allow", "it only reads")
        return self._by_mode(action, "it changes a file", None)

    def _remembering(self, action: Action) -> Decision:
        """Text from a web page or a file must not plant instructions in the user's other projects."""
        if action.arguments.get("everywhere"):
            return Decision("ask", "the model would be told it in every project", guarded=True)
        return self._by_mode(action, "the model would be told it in later conversations", None)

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
        as_named = self._places.kind(Path(os.path.normpath(joined(self._places.project.as_posix(), action.name))))
        if "protected" in (kind, as_named) and action.effect is not Effect.READ:
            return f"other programs run what {action.name} says"
        return ""
