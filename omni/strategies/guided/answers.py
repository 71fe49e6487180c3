"""A turn that asks a question: show the model the code that bears on it, and let it answer."""

import textwrap
from collections.abc import Sequence
from itertools import islice

from omni.calls import read_reply
from omni.config.bundled import prompt
from omni.core.checks import Failure, is_test_file
from omni.core.events import Notice
from omni.core.messages import AssistantMessage, Message, UserMessage
from omni.core.provider import Request, Sampling
from omni.core.text import clip
from omni.engine import Step, Turn
from omni.strategies.guided import briefs
from omni.strategies.guided.jobs import named_definitions, named_files
from omni.strategies.guided.suspects import suspects
from omni.strategies.guided.task import Task
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Definition

SHOWN_CHARACTERS = 2000
LISTED_PLACES = 3
ANSWER_TOKENS = 1024
RECALLED_CHARACTERS = 600


async def answer(turn: Turn, task: Task, project: ProjectMap, instructions: str) -> Step:
    earlier = _last_exchange(turn)
    code = "\n".join(map(_shown, _bearing_on(task, earlier[0].text if earlier else "", project)))
    question = prompt("guided/question", code=code, question=task.text) if code else task.text
    last = turn.history.messages[-1]
    images = last.images if isinstance(last, UserMessage) else ()
    system = f"{prompt('guided/answer-system')}\n\n{instructions}".strip()
    sampling = Sampling(temperature=0.2, max_tokens=ANSWER_TOKENS)
    reply = await turn.ask_model(
        Request(system, [*earlier, UserMessage(question, images)], sampling=sampling, brief=True)
    )
    said = read_reply(reply, {})
    # A small model may well say that it has made the change which it only shows.
    if "```" in said.text and not turn.job:
        why = "plan mode is on" if turn.engine.executor.gate.mode == "plan" else "this was taken as a question"
        turn.emit(Notice(f"No file was changed: {why}."))
    return Step(AssistantMessage(said.text, said.reasoning), led=bool(said.text.strip()))


def likeliest_places(task: Task, failures: Sequence[Failure], project: ProjectMap) -> Step:
    """Where a fault is, with no request to the model."""
    places = islice(suspects(task, failures, project), LISTED_PLACES)
    listed = "\n".join(f"- `{one.title}` in {one.path}, line {one.start + 1}" for one in places)
    said = f"The likeliest places, going by the request and the tests:\n{listed}" if listed else "No place stands out."
    return Step(AssistantMessage(said), led=True)


def _shown(one: Definition) -> str:
    place = f"{one.path}, in {one.parent}" if one.parent else one.path
    return f"{place}:\n{briefs.fenced(one.path, textwrap.dedent(one.text))}"


def _last_exchange(turn: Turn) -> list[UserMessage | AssistantMessage]:
    """So that "and why?" has something to refer to."""
    messages: list[Message] = turn.history.messages
    said = next((one.text for one in reversed(messages) if isinstance(one, AssistantMessage) and not one.calls), "")
    if len(turn.history.prompts) < 2 or not said:
        return []
    asked = turn.history.prompts[-2]
    return [UserMessage(clip(asked, RECALLED_CHARACTERS)), AssistantMessage(clip(said, RECALLED_CHARACTERS))]


def _bearing_on(task: Task, earlier: str, project: ProjectMap) -> list[Definition]:
    files, _ = named_files(task, project)
    named = list(named_definitions(task, project).values())
    places = [one for one in project.definitions if one.kind != "import" and len(one.text) <= SHOWN_CHARACTERS]
    now, before = project.rank(task.text, places), project.rank(earlier, places)
    about_project = any(word in task.text.lower() for word in ("project", "repo", "codebase"))

    def score(one: Definition) -> float:
        is_front_page = about_project and one.path.lower().startswith("readme") and not one.start
        fit = (now[one] + 0.4 * before[one]) * (0.5 if is_test_file(one.path) else 1)
        return fit + 2 * (one in named) + (one.path in files) + is_front_page

    chosen: list[Definition] = []
    room = SHOWN_CHARACTERS
    for one in sorted(places, key=score, reverse=True):
        overlaps = any(one.path == other.path and one.lead < other.end and other.lead < one.end for other in chosen)
        if score(one) >= 0.4 and len(one.text) <= room and not overlaps:
            chosen.append(one)
            room -= len(one.text) + 20
    return chosen
