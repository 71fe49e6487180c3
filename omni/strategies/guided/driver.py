"""The driver: it plays one script for each request, a step at a time, through the ordinary loop."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable

from omni.core.events import Waiting
from omni.core.messages import AssistantMessage, ToolCall, ToolMessage, new_id
from omni.core.policy import Policy
from omni.core.text import clip
from omni.engine import Hook, Step, Stop, Turn
from omni.strategies.guided.answers import answer, likeliest_places
from omni.strategies.guided.attempts import Attempts
from omni.strategies.guided.briefs import fenced
from omni.strategies.guided.jobs import Job, named_files, obstacle
from omni.strategies.guided.task import Task
from omni.strategies.guided.trials import Checker, Trials
from omni.strategies.guided.writer import Writer
from omni.workspace.code.map import ProjectMap

_RUN = re.compile(r"(?i)\W*(?:please )?run (?:`(?P<command>[^`]+)`|(?:the |all )*tests?)\W*")
_FOLLOWS_UP = re.compile(
    r"(?i)\W*(?:now|also|and|no|but|then|instead|actually)\b|.*\b(?:too|as well|also)\b|.{0,25}\b(?:it|that)\b"
)


class GuidedDriver(Hook):
    name = "guided"

    def __init__(self, policy: Policy, checker: Checker, instructions: str, may_read: Callable[[str], bool]) -> None:
        self._policy, self._checker, self._instructions, self._may_read = policy, checker, instructions, may_read
        self._script: AsyncGenerator[Step, None] | None = None
        self._request = ""
        self._trials: Trials | None = None

    def next_request(self, turn: Turn) -> None:
        """Its prompts are its own, and small whatever the length of the conversation."""

    async def step(self, turn: Turn) -> Step:
        if self._request != turn.aim:  # the user has added to it
            await self._drop_script()
        if not self._script or not (step := await anext(self._script, None)):
            self._script, self._request = self._play(turn), turn.aim
            step = await anext(self._script)
        return step

    async def after_turn(self, turn: Turn, stop: Stop) -> None:
        await self._drop_script()

    async def _drop_script(self) -> None:
        """However it ends, no attempt that was still on trial is left in the project."""
        if self._script:
            await self._script.aclose()
        if self._trials:
            self._trials.settle()
        self._script = self._trials = None

    async def _play(self, turn: Turn) -> AsyncGenerator[Step, None]:
        if (
            not turn.job
            and (asked := _RUN.fullmatch(turn.aim))
            and (command := asked["command"] or self._checker.command(turn))
        ):
            yield Step(AssistantMessage("", calls=(ToolCall(new_id(), "bash", {"command": command}),)), led=True)
            output = next(one.output for one in reversed(turn.history.messages) if isinstance(one, ToolMessage))
            yield Step(AssistantMessage(fenced("", clip(output, 4000))), led=True)
            return
        turn.emit(Waiting("Looking through the project"))
        task = Task(turn.aim, self._checker.given)
        project = await asyncio.to_thread(self._survey, turn, task)
        # With a check that must pass, a request is work unless it reads as a question.
        is_work = task.is_change or (self._checker.given and not task.is_question)
        is_work = turn.job == "change" if turn.job else is_work
        if turn.job == "locate":
            yield likeliest_places(task, turn.failures, project)
            return
        executor, instructions = turn.engine.executor, "\n\n".join([self._instructions, *turn.guidance]).strip()
        if not is_work or executor.gate.mode == "plan" or not executor.tools.keys() & {"edit", "write_file"}:
            yield await answer(turn, task, project, instructions)
            return
        if reason := obstacle(task, project):
            yield Step(AssistantMessage("Nothing was changed."), led=True, stop=Stop("unfinished", reason))
            return
        self._trials = Trials(turn, self._checker, project)
        recent = _last_changed(turn, project) if _FOLLOWS_UP.match(task.text) else []
        writer = Writer(turn, self._policy, task, project, instructions)
        async for step in Attempts(writer, self._trials, recent).run():
            yield step

    def _survey(self, turn: Turn, task: Task) -> ProjectMap:
        project = ProjectMap(turn.engine.executor.context.workspace, self._may_read)
        project.bring_in(task.text, named_files(task, project)[0])
        return project


def _last_changed(turn: Turn, project: ProjectMap) -> list[Job]:
    """What "it" means in a follow-up: the last edit that is still in its file."""
    messages = reversed(turn.history.messages[-40:])
    for call in (call for one in messages if isinstance(one, AssistantMessage) for call in one.calls):
        path, written = call.arguments.get("path", ""), call.arguments.get("new_text") or call.arguments.get("content")
        text = project.texts.get(path, "")
        if written and written in text:
            first = text.count("\n", 0, text.index(written))
            lines = range(first, first + written.count("\n") + 1)
            places = [one for line in lines if (one := project.outline(path).at(line))]
            if places := [one for one in places if one.kind in ("function", "text")]:
                return [Job.changing(max(places, key=places.count))]
    return []
