"""The one path to a side effect: validate, permit, sandbox, run, clip."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import groupby

import msgspec

from omni.config.bundled import prompt
from omni.core.errors import OmniError, ToolError
from omni.core.events import HarnessCall, ToolDenied, ToolOutput, ToolResult, ToolStart
from omni.core.messages import Image, ToolCall
from omni.core.system import Launch
from omni.core.text import clip, encodable
from omni.core.tool import Effect
from omni.engine.approval import Petition, Refused, permit
from omni.engine.confinement import Confiner
from omni.engine.tenure import current_tenure
from omni.engine.toolbox import Toolbox
from omni.engine.turn import Turn
from omni.safety.gate import Gate
from omni.tools import ToolContext

MAX_RESULT_BYTES = 64 * 1024
MIN_RESULT_BYTES = 600
RECORDED_BYTES = 1024  # of a result that only the harness reads


class Executor:
    def __init__(self, toolbox: Toolbox, context: ToolContext, gate: Gate) -> None:
        self.toolbox, self.tools, self.context, self.gate = toolbox, toolbox.tools, context, gate
        self.room = MAX_RESULT_BYTES  # for the results of the next step, which a small window lowers
        self._share = MAX_RESULT_BYTES
        # Held around each side effect. Children share it, so that every change is put down to the call that made it.
        self.alone = asyncio.Lock()
        self._confiner = Confiner(gate.sandbox)

    async def run_all(self, turn: Turn, calls: Sequence[ToolCall]) -> list[ToolResult]:
        """Neighbouring reads run together, and so do agents. Anything else waits for all before it, and runs alone."""
        results: list[ToolResult] = []
        self._share = min(max(int(self.room / max(len(calls) / 2, 1)), MIN_RESULT_BYTES), MAX_RESULT_BYTES)
        for effect, group in groupby(calls, self._effect):
            batch = list(group)
            if effect in (Effect.READ, Effect.DELEGATE) and len(batch) > 1:
                results += await self._run_together(turn, batch)
            else:
                results += [await self.run(turn, call) for call in batch]
        return results

    async def run_own(self, turn: Turn, call: ToolCall, *, approved: bool, room: int, stdin: str) -> ToolResult | None:
        """A call of the harness's, on the same path. `None` if it was refused."""
        try:
            result = await self._result(turn, call, approved, room, stdin)
        except Refused:
            return None
        turn.emit(HarnessCall(call.name, call.arguments, result.ok, self._clip(result.output, RECORDED_BYTES)))
        return result

    def would_run(self, call: ToolCall) -> bool:
        return call.name in self.tools and self._validate(call, self.context).judge(self.gate)[1].verdict == "allow"

    def _clip(self, text: str, limit: int) -> str:
        """Half of a secret would not be recognised later."""
        return clip(self.context.redactor.text(text), limit)

    def _effect(self, call: ToolCall) -> Effect | None:
        return self.tools[call.name].effect if call.name in self.tools else None

    async def _run_together(self, turn: Turn, calls: list[ToolCall]) -> list[ToolResult]:
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self.run(turn, call)) for call in calls]
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return [task.result() for task in tasks]

    async def run(self, turn: Turn, call: ToolCall, *, approved: bool = False) -> ToolResult:
        """A call that the user is shown."""
        try:
            result = await self._result(turn, call, approved, self._share)
        except Refused as refusal:
            turn.refusal = refusal.blocks or turn.refusal
            turn.emit(ToolDenied(call.id, call.name, encodable(refusal.reason)))
            result = ToolResult(call.id, call.name, False, encodable(str(refusal)))
        turn.emit(result)
        return result

    async def _result(self, turn: Turn, call: ToolCall, approved: bool, room: int, stdin: str = "") -> ToolResult:
        """With no `room`, the result is for the harness alone."""
        changes_things = self._effect(call) in (Effect.WRITE, Effect.EXECUTE, Effect.EXTERNAL)
        async with (current_tenure.get() or self.alone) if changes_things else nullcontext():
            return await self._outcome(turn, call, approved, room, stdin)

    async def _outcome(self, turn: Turn, call: ToolCall, approved: bool, room: int, stdin: str) -> ToolResult:
        images: list[Image] = []
        context = (
            self._context_for(turn, call, images, room) if room else msgspec.structs.replace(self.context, stdin=stdin)
        )
        ok = False
        try:
            output, ok = await self._attempt(turn, self._validate(call, context, approved)), True
        except ToolError as error:
            output = str(error)
        except OSError as error:
            output = f"{error.strerror or error}: {error.filename}" if error.filename else str(error.strerror or error)
        except (OmniError, Refused):
            raise
        except Exception as error:  # a tool's own bug is a failed call, not a failed turn
            output = f"{call.name} failed: {error!r}"
        if not room:
            output = clip(output, MAX_RESULT_BYTES)
        elif len(output.encode(errors="replace")) > context.room:
            output = f"{self._clip(output, context.room - 100)}\n{prompt('window/clipped')}"
        result = ToolResult(call.id, call.name, ok, encodable(output), tuple(images))
        for hook in turn.engine.hooks:
            result = await hook.after_call(turn, call, result)
        return result

    def _context_for(self, turn: Turn, call: ToolCall, images: list[Image], room: int) -> ToolContext:
        return msgspec.structs.replace(
            self.context,
            room=max(room, MIN_RESULT_BYTES),
            attach=None if turn.engine.provider.info.images is False else images.append,
            show=lambda text: turn.emit(ToolOutput(call.id, text)),
            ask=turn.ask_user,
            call_id=call.id,
        )

    async def _attempt(self, turn: Turn, petition: Petition) -> str:
        call, context = petition.call, petition.context
        decision, diff = await permit(turn, self.gate, petition)
        only_reads = petition.tool.effect is Effect.READ or bool(decision.shell and decision.shell.kind == "read-only")
        for hook in turn.engine.hooks:
            await hook.before_call(turn, call, only_reads)
        if not call.by_harness:
            turn.emit(ToolStart(call.id, call.name, call.arguments, self._clip(diff, MAX_RESULT_BYTES), call.by_user))

        async def run(launch: Launch | None) -> str:
            return await petition.tool.run(petition.arguments, msgspec.structs.replace(context, launch=launch))

        return await self._confiner.run(turn, call, decision, run)

    def _validate(self, call: ToolCall, context: ToolContext, approved: bool = False) -> Petition:
        if call.problem:
            raise ToolError(call.problem)
        if not (tool := self.tools.get(call.name)):
            raise ToolError(f"There is no tool {call.name} here.")
        try:
            return Petition(call, tool, msgspec.convert(call.arguments, tool.arguments), context, approved)
        except msgspec.ValidationError as error:
            raise ToolError(f"{error}. Correct the arguments and call {call.name} again.") from None
