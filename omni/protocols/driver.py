"""One run of a protocol, as one turn. The main model is not asked, and sees the outputs afterwards."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from omni.core import events as ev
from omni.core.commands import RunProtocol
from omni.core.errors import StorageError, UsageError
from omni.core.files import write_atomically
from omni.core.messages import AssistantMessage
from omni.core.text import clip, encodable
from omni.engine import Step, Stop, Turn
from omni.protocols.commands import Halt, insist
from omni.protocols.inputs import gather
from omni.protocols.model import Protocol
from omni.protocols.progress import Progress, replayed
from omni.protocols.reading import valid_protocol
from omni.protocols.steps import Crew, Steps
from omni.store.trace import new_session_id

SHOWN_OUTPUT_BYTES = 6000


class Means(Struct, frozen=True):
    crew: Crew
    at_once: int
    outputs: Path  # the folder that holds a folder for each run


class ProtocolDriver:
    name = "protocol"

    def __init__(self, order: RunProtocol, means: Means, earlier: Sequence[ev.Event]) -> None:
        """`earlier` are the events of the run to resume, if it is one. Raises `OmniError` if it cannot run."""
        library = means.crew.library
        if not (file := library.protocols.get(order.name)):
            raise UsageError(f"There is no protocol {order.name!r}. There are: {', '.join(library.protocols)}.")
        self._order, self._means, self._earlier, self._file = order, means, earlier, file
        self.protocol: Protocol = valid_protocol(file.body, file.path)
        for step in self.protocol.leaves:
            if step.agent and step.agent not in library.agents:
                raise UsageError(
                    f"The step `{step.id}` names the agent `{step.agent}`. `omni agents` lists no such one."
                )

    def next_request(self, turn: Turn) -> None:
        """It sends none."""

    async def step(self, turn: Turn) -> Step:
        try:
            progress = await self._begin(turn)
        except Halt as halt:
            return Step(AssistantMessage("Nothing was run."), led=True, stop=halt.stop)
        steps = Steps(turn, progress, self._file, self._means.crew)
        files: dict[str, str] = {}
        try:
            await self._run(steps)
            if broken := progress.broken_contract():
                stop = Stop("unfinished", broken)
            else:
                files = self._save(turn, progress)
                stop = await steps.verdict()
        except Halt as halt:
            resume = f"/protocol resume, or `omni protocol run {self._file.name} --continue`,"
            stop = Stop(halt.stop.status, f"{halt.stop.reason}\n{resume} goes on from there.")
        finally:
            turn.emit(ev.ProtocolEnd(self._file.name, progress.rows(), files))
        return Step(AssistantMessage(_report(progress, files, steps.caveats)), led=True, stop=stop)

    async def _begin(self, turn: Turn) -> Progress:
        protocol, order = self.protocol, self._order
        progress = replayed(self._earlier, protocol)
        progress.reopen()
        kept = {name: text for name, text in progress.inputs.items() if name in protocol.contract.inputs}
        progress.inputs = await gather(turn, protocol, order.text, kept | order.inputs)
        for name, text in progress.inputs.items():
            if (command := protocol.contract.commands.get(name)) and name not in kept:
                await insist(turn, f"The input `{name}` is not valid", command, text)
        turn.emit(ev.ProtocolStart(self._file.name, self._file.body, progress.inputs, bool(self._earlier)))
        return progress

    async def _run(self, steps: Steps) -> None:
        """After a failure nothing new starts, and what is running may finish, so that it need not be done again."""
        progress = steps.progress
        running: set[asyncio.Task[None]] = set()
        halts: list[BaseException] = []
        try:
            while True:
                while unreachable := progress.unreachable():
                    steps.mark(unreachable[0], "skipped")
                for step in [] if halts else progress.ready()[: self._means.at_once - len(running)]:
                    running.add(steps.start(step))
                if running:
                    for task in (await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED))[0]:
                        running.remove(task)
                        halts += filter(None, [task.exception()])
                elif halts or not steps.loop():
                    break
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
        if halts:
            raise halts[0]
        if not steps.has_kept_invariants:
            await steps.keep_invariants()

    def _save(self, turn: Turn, progress: Progress) -> dict[str, str]:
        folder, redactor = (
            self._means.outputs / f"{new_session_id()}-{self.protocol.name}",
            turn.engine.executor.context.redactor,
        )
        try:
            for name, text in progress.outputs.items():
                write_atomically(folder / f"{name}.md", f"{redactor.text(text)}\n".encode(), new_mode=0o600)
        except OSError as error:
            raise StorageError(f"Cannot write {folder}: {error.strerror}. Fix that, then /protocol resume.") from error
        return {name: encodable(str(folder / f"{name}.md")) for name in progress.outputs}


def _report(progress: Progress, files: dict[str, str], caveats: Sequence[str]) -> str:
    if not files:
        return f"{progress.protocol.name} stopped before its end, so it has no outputs."
    outputs = [f"## {name}\n\n{clip(text, SHOWN_OUTPUT_BYTES)}" for name, text in progress.outputs.items()]
    return "\n\n".join([*outputs, *caveats])
