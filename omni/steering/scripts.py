"""The user's own hooks: shell commands from the config, each given its event as JSON."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from omni.config.bundled import prompt
from omni.config.settings import HookSettings
from omni.core.errors import ToolError
from omni.core.events import Event, Notice, ToolResult
from omni.core.messages import Json, ToolCall
from omni.core.provider import ModelInfo
from omni.core.text import clip, encodable, one_line, printable
from omni.engine import Hook, Stop, Turn
from omni.tools.shell import Shell

MAX_MESSAGE_BYTES = 8000


class _Outcome(msgspec.Struct, frozen=True):
    ok: bool
    said: str


class Scripts(Hook):
    """They are the user's own programs, so like an MCP server they run outside the sandbox."""

    def __init__(
        self, hooks: Sequence[HookSettings], shell: Shell, about: Json, emit: Callable[[Event], object]
    ) -> None:
        self._hooks, self._shell, self._about, self._emit = hooks, shell, about, emit
        self._starting: asyncio.Task[list[_Outcome]] | None = None
        self._ran: set[str] = set()

    def start(self) -> None:
        """In the background, so that the prompt is usable at once. The first turn waits for it."""
        self._starting = asyncio.create_task(self._run("onSessionStart", {}))

    async def end(self) -> None:
        if self._starting:
            await self._starting
        await self._run("onSessionEnd", {})

    async def before_turn(self, turn: Turn) -> None:
        for outcome in await asyncio.shield(self._starting) if self._starting else ():
            if outcome.ok and outcome.said:
                turn.brief(outcome.said)

    async def before_request(self, turn: Turn) -> Stop | None:
        return await self.before_model(turn, turn.engine.provider.info)

    async def before_model(self, turn: Turn, model: ModelInfo) -> Stop | None:
        event = {"model": model.label, "prompt": turn.request, "step": turn.steps + 1}
        for outcome in await self._run("preModel", event):
            if not outcome.ok:
                turn.note(prompt("steering/hook-stopped", text=outcome.said))
                return Stop("blocked", f"A preModel hook stopped the turn: {outcome.said}")
            if outcome.said and turn.history.awaits_model:  # later, a note would send the model back to work
                turn.brief(outcome.said)
        return None

    async def before_call(self, turn: Turn, call: ToolCall, only_reads: bool) -> None:
        for outcome in await self._run("preToolUse", {"tool": call.name, "arguments": call.arguments}):
            if not outcome.ok:
                raise ToolError(prompt("steering/hook-blocked", text=outcome.said))
        if not call.by_harness:
            self._ran.add(call.id)

    async def after_call(self, turn: Turn, call: ToolCall, result: ToolResult) -> ToolResult:
        if call.id not in self._ran:
            return result
        self._ran.remove(call.id)
        event = {"tool": call.name, "arguments": call.arguments, "ok": result.ok, "output": result.output}
        faults = [one.said for one in await self._run("postToolUse", event) if not one.ok]
        output = "\n".join([result.output, *(prompt("steering/hook-objected", text=said) for said in faults)])
        return msgspec.structs.replace(result, output=output)

    async def after_turn(self, turn: Turn, stop: Stop) -> None:
        if stop.status == "error":
            with suppress(asyncio.CancelledError):  # the turn has yet to record its end
                await self._run("onError", {"message": stop.reason})

    async def _run(self, event: str, fields: Json) -> list[_Outcome]:
        """In order. For an event that a hook can block, the first failure is the last to run."""
        outcomes: list[_Outcome] = []
        for hook in self._hooks:
            if hook.event == event and _matches(hook.match.tool, fields.get("tool")):
                outcomes.append(outcome := await self._one(hook, {"event": event, **self._about, **fields}))
                if not outcome.ok and event.startswith("pre"):
                    break
                if not outcome.ok and event.startswith("on"):
                    self._emit(Notice(f"The {event} hook failed: {outcome.said}", "warning"))
        return outcomes

    async def _one(self, hook: HookSettings, event: Json) -> _Outcome:
        name, seconds = f"`{one_line(hook.command, 60)}`", hook.timeout_ms / 1000
        try:
            finished = await self._shell.run(["bash", "-c", hook.command], seconds, stdin=msgspec.json.encode(event))
        except (OSError, ValueError) as error:
            return _Outcome(False, encodable(f"{name} could not run: {error}"))
        said = clip(printable(finished.output).strip(), MAX_MESSAGE_BYTES)
        if finished.code is None:
            return _Outcome(False, f"{name} did not finish in {seconds:g} s; timeoutMs raises that limit.")
        return _Outcome(not finished.code, said or f"{name} ended with code {finished.code}." * bool(finished.code))


def _matches(pattern: str, tool: str | None) -> bool:
    """A hook on `bash` or `edit` is not escaped through the tool's twin."""
    names = [tool or "", {"start_command": "bash", "multi_edit": "edit"}.get(tool or "", "")]
    return not (pattern and tool) or any(re.fullmatch(pattern, name, re.IGNORECASE) for name in filter(None, names))
