"""The one path to a side effect: validate, permit, sandbox, run, clip."""

import asyncio
from collections.abc import Mapping, Sequence
from itertools import groupby

import msgspec

from omni.core.errors import OmniError, ToolError
from omni.core.events import HarnessCall, ToolDenied, ToolOutput, ToolResult, ToolStart
from omni.core.launch import Launch
from omni.core.messages import ToolCall
from omni.core.text import clip, encodable
from omni.core.tool import Effect
from omni.engine.approval import Petition, Refused, permit
from omni.engine.confinement import Confiner
from omni.engine.turn import Turn
from omni.safety.gate import Gate
from omni.tools import AnyTool, ToolContext

MAX_RESULT_BYTES = 64 * 1024
RECORDED_BYTES = 1024  # of a result that only the harness reads


class Executor:
    def __init__(self, tools: Mapping[str, AnyTool], context: ToolContext, gate: Gate) -> None:
        self.tools, self.context, self.gate = tools, context, gate
        self._confiner = Confiner(gate.sandbox)
        self.specs = {name: tool.spec for name, tool in tools.items()}

    async def run_all(self, turn: Turn, calls: Sequence[ToolCall]) -> list[ToolResult]:
        """Neighbouring reads run together. Anything else waits for all before it, and runs alone."""
        results: list[ToolResult] = []
        for are_reads, group in groupby(calls, self._is_read):
            batch = list(group)
            if are_reads and len(batch) > 1:
                results += await self._run_together(turn, batch)
            else:
                results += [await self._run(turn, call) for call in batch]
        return results

    async def run_own(self, turn: Turn, call: ToolCall, *, approved: bool) -> ToolResult | None:
        """A call of the harness's, on the same path. `None` if it was refused."""
        try:
            result = await self._result(turn, call, approved)
        except Refused:
            return None
        turn.emit(HarnessCall(call.name, call.arguments, result.ok, clip(result.output, RECORDED_BYTES)))
        return result

    def would_run(self, call: ToolCall) -> bool:
        return self._validate(call).judge(self.gate)[1].verdict == "allow"

    def _is_read(self, call: ToolCall) -> bool:
        return call.name in self.tools and self.tools[call.name].effect is Effect.READ

    async def _run_together(self, turn: Turn, calls: list[ToolCall]) -> list[ToolResult]:
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._run(turn, call)) for call in calls]
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return [task.result() for task in tasks]

    async def _run(self, turn: Turn, call: ToolCall) -> ToolResult:
        try:
            result = await self._result(turn, call, approved=False)
        except Refused as refusal:
            turn.refusal = refusal.blocks or turn.refusal
            turn.emit(ToolDenied(call.id, call.name, encodable(refusal.reason)))
            result = ToolResult(call.id, call.name, False, encodable(str(refusal)))
        turn.emit(result)
        return result

    async def _result(self, turn: Turn, call: ToolCall, approved: bool) -> ToolResult:
        ok = False
        try:
            output, ok = await self._attempt(turn, call, approved), True
        except ToolError as error:
            output = str(error)
        except OSError as error:
            output = f"{error.strerror or error}: {error.filename}" if error.filename else str(error.strerror or error)
        except (OmniError, Refused):
            raise
        except Exception as error:  # a tool's own bug is a failed call, not a failed turn
            output = f"{call.name} failed: {error!r}"
        result = ToolResult(call.id, call.name, ok, clip(output, MAX_RESULT_BYTES))
        for hook in turn.engine.hooks:
            result = await hook.after_call(turn, call, result)
        return result

    async def _attempt(self, turn: Turn, call: ToolCall, approved: bool) -> str:
        petition = self._validate(call, approved)
        decision, diff = await permit(turn, self.gate, petition)
        only_reads = petition.tool.effect is Effect.READ or bool(decision.shell and decision.shell.kind == "read-only")
        for hook in turn.engine.hooks:
            await hook.before_call(turn, call, only_reads)
        context = self.context
        if not call.by_harness:
            turn.emit(ToolStart(call.id, call.name, call.arguments, clip(diff, MAX_RESULT_BYTES)))
            context = msgspec.structs.replace(context, show=lambda text: turn.emit(ToolOutput(call.id, text)))

        async def run(launch: Launch | None) -> str:
            return await petition.tool.run(petition.arguments, msgspec.structs.replace(context, launch=launch))

        return await self._confiner.run(turn, call, decision, run)

    def _validate(self, call: ToolCall, approved: bool = False) -> Petition:
        if call.problem:
            raise ToolError(call.problem)
        tool = self.tools[call.name]
        try:
            return Petition(call, tool, msgspec.convert(call.arguments, tool.arguments), self.context, approved)
        except msgspec.ValidationError as error:
            raise ToolError(f"{error}. Correct the arguments and call {call.name} again.") from None
