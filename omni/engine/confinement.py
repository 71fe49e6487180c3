"""The executor's sandbox step."""

from collections.abc import Awaitable, Callable

from omni.config.bundled import prompt
from omni.core.errors import ToolError
from omni.core.events import Notice, Permission, Question
from omni.core.messages import ToolCall, new_id
from omni.core.system import Launch
from omni.core.text import encodable
from omni.engine.approval import NO, YES
from omni.engine.turn import Turn
from omni.safety.gate import Decision
from omni.safety.sandbox.sandbox import Confined, Sandbox

MAX_NAMES = 10


class Confiner:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._has_warned = False

    async def run(
        self, turn: Turn, call: ToolCall, decision: Decision, run: Callable[[Launch | None], Awaitable[str]]
    ) -> str:
        """A guarded command was approved for the very thing that the sandbox would stop, so it runs outside."""
        shell = decision.shell
        if decision.guarded or (shell and not self._sandbox.mechanism):
            self._sandbox.survey()  # nothing will hide the secrets, so they must be known in order to be redacted
        if decision.guarded or not shell:
            return await run(None)
        only_reads = shell.kind == "read-only"
        writes = not only_reads and turn.engine.executor.gate.mode != "plan"  # where only --check can be
        if not (confined := self._sandbox.confine(writes=writes, uses_git=shell.uses_git, only_reads=only_reads)):
            if not self._has_warned:
                turn.emit(Notice(f"The sandbox is {self._sandbox.describe()}.", "warning"))
            self._has_warned = True
            return await run(None)
        output, ok = "", True
        try:
            output = await run(confined.launch)
        except ToolError as error:
            output, ok = str(error), False
        finally:
            restored = self._restore(turn, confined)
        why = "" if ok and "Read-only file system" not in output else self._sandbox.obstacle(confined, output)
        if why and not ok and not call.by_harness and await self._may_leave(turn, call, why):
            return await run(None)
        output = "\n".join(filter(None, [output, why and prompt("sandbox/blocked", why=why), restored]))
        if not ok or restored:
            raise ToolError(output)
        return output

    def _restore(self, turn: Turn, confined: Confined) -> str:
        if not (restoration := self._sandbox.restore(confined)):
            return ""
        told = []
        if names := _listed(restoration.restored):
            kept = encodable(f" Its version is in {restoration.kept_in}.") if restoration.kept_in else ""
            turn.emit(Notice(f"A command changed {names}, which is protected, so that was undone.{kept}", "warning"))
            told.append(prompt("sandbox/restored", names=names))
        if names := _listed(restoration.failed):
            text = f"A command changed {names}, which is protected, and that could not be undone. Look at it."
            turn.emit(Notice(text, "error"))
            told.append(prompt("sandbox/not-restored", names=names))
        return "\n".join(told)

    async def _may_leave(self, turn: Turn, call: ToolCall, why: str) -> bool:
        if turn.engine.executor.gate.mode == "plan":
            return False
        title, reason = "It failed. Run it again, outside the sandbox?", f"the sandbox may be the cause: {why}"
        answer = await turn.ask_user(
            Question(new_id(), title, (YES, NO), reason, call.arguments["command"], call=call.id)
        )
        if answer:
            turn.emit(
                Permission(call.id, call.name, answer.choice == "y", "you were asked to let it leave the sandbox")
            )
        return bool(answer and answer.choice == "y")


def _listed(names: list[str]) -> str:
    return encodable(", ".join(names[:MAX_NAMES]) + f" and {len(names) - MAX_NAMES:,} more" * (len(names) > MAX_NAMES))
