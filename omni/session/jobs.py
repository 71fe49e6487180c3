"""What the user has submitted, done in order: turns, slash commands and shell lines."""

import asyncio
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from omni.config.bundled import prompt
from omni.core.commands import RunProtocol, Submit
from omni.core.errors import OmniError, ToolError
from omni.core.events import (
    CommandOutput,
    Notice,
    SessionIdle,
    ToolResult,
    TurnEnd,
)
from omni.core.lines import is_shell
from omni.core.messages import Image, ToolCall, new_id
from omni.core.text import encodable, one_line
from omni.engine import run_turn
from omni.session import slash
from omni.session.attachments import MAX_IMAGES
from omni.tools.bash import MAX_SECONDS
from omni.tools.images import as_image

if TYPE_CHECKING:
    from omni.session.session import Session


class Jobs:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._jobs: deque[Submit | RunProtocol] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._asides: set[asyncio.Task[None]] = set()
        self._in_turn = self._interrupted = False

    async def close(self) -> None:
        self.interrupt()
        await asyncio.gather(*filter(None, [self._worker, *self._asides]), return_exceptions=True)

    def submit(self, job: Submit | RunProtocol) -> None:
        if isinstance(job, RunProtocol) or not self._in_turn:
            self._queue(job)
        elif not self._interrupted and job.literal and not (job.agent or job.images):
            self._session.engine.steering.append(job.text)
        elif not (job.literal or is_shell(job.text)) and slash.runs_during_a_turn(self._session, job.text):
            aside = asyncio.create_task(self._run_command(job.text))
            self._asides.add(aside)
            aside.add_done_callback(self._asides.discard)
        else:
            self._queue(job)

    def _queue(self, job: Submit | RunProtocol) -> None:
        self._jobs.append(job)
        self._start_worker()

    def _start_worker(self) -> None:
        if not self._worker:
            self._worker = asyncio.create_task(self._do(self._jobs.popleft()))
            self._worker.add_done_callback(self._job_ended)

    def _job_ended(self, worker: asyncio.Task[None]) -> None:
        self._worker, self._in_turn, self._interrupted = None, False, False
        if not worker.cancelled() and (error := worker.exception()):
            self._session.emit(Notice(f"Omni failed: {error!r}. Please report this.", "error"))
        while self._session.engine.steering:
            self._session.emit(
                Notice(f"Not sent, since the turn ended: {one_line(self._session.engine.steering.popleft(), 200)}")
            )
        if self._jobs:
            self._start_worker()
        else:
            self._session.emit(SessionIdle())

    def interrupt(self) -> None:
        self._jobs.clear()
        if self._worker and not self._interrupted:  # a second cancel would cut short the tidying up after the first
            self._interrupted = True
            self._worker.cancel()

    async def _do(self, job: Submit | RunProtocol) -> None:
        if isinstance(job, RunProtocol):
            await self._run_protocol(job)
        elif not job.literal:
            await (self._run_shell if is_shell(job.text) else self._run_command)(job.text)
        elif job.agent and job.agent not in self._session.library.agents:
            known = ", ".join(self._session.library.agents) or "none"
            self._session.emit(TurnEnd("error", encodable(f"There is no agent {job.agent!r}. There are: {known}.")))
        elif fault := self._fault_in(job.images):
            self._session.emit(TurnEnd("error", fault))
        elif job.text.strip() or job.images:
            self._in_turn = True
            engine = self._session.parts.for_agent(job.agent) if job.agent else self._session.engine
            await run_turn(engine, job.text, job.images)

    def _fault_in(self, images: Sequence[Image]) -> str:
        if images and (model := self._session.engine.provider.info).images is False:
            return f"{model.name} does not take images. Use /model to pick one that does."
        if len(images) > MAX_IMAGES:
            return f"A prompt takes {MAX_IMAGES} images at most. Send fewer."
        try:
            labelled = all(as_image(one.data) == one for one in images)
        except ToolError as error:
            return str(error)
        return "" if labelled else "An image's media type is not that of its data. Correct it."

    async def _run_protocol(self, order: RunProtocol) -> None:
        try:
            engine = self._session.parts.for_protocol(order)
        except OmniError as error:
            self._session.emit(TurnEnd("error", encodable(str(error))))
            return
        named = (f"{name}={one_line(text, 200)}" for name, text in order.inputs.items())
        self._in_turn = True
        await run_turn(engine, " ".join(filter(None, [f"/{order.name}", order.text, *named])))

    async def _run_shell(self, line: str) -> None:
        command, turn = line[1:].strip(), self._session.outside_the_agent()
        call = ToolCall(new_id(), "bash", {"command": command, "timeout": MAX_SECONDS}, by_user=True)
        try:
            result = await self._session.engine.executor.run(turn, call, approved=self._session.attended)
        except asyncio.CancelledError:
            self._session.emit(ToolResult(call.id, call.name, False, "Interrupted."))
            raise
        turn.note(prompt("system/user-ran", command=command, text=result.output))

    async def _run_command(self, line: str) -> None:
        try:
            if output := await slash.run(self._session, line):
                self._session.emit(CommandOutput(encodable(output)))
        except OmniError as error:
            self._session.emit(Notice(encodable(str(error)), "error"))
