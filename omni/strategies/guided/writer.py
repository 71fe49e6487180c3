"""One request for code, and what its reply would make of the file."""

import textwrap
from collections.abc import Sequence

from msgspec import Struct

from omni.config.bundled import prompt
from omni.core.messages import AssistantMessage, UserMessage
from omni.core.policy import Policy
from omni.core.provider import Request, Sampling
from omni.core.text import after_thinking
from omni.engine import Turn
from omni.strategies.guided.imports import with_imports
from omni.strategies.guided.jobs import Job
from omni.strategies.guided.merging import merge
from omni.strategies.guided.replies import Unusable, code_in
from omni.strategies.guided.task import Task
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Outline
from omni.workspace.code.syntax import syntax_error
from omni.workspace.instructions import nested_instructions

PREAMBLE_CHARACTERS = 700  # with no fence by then, none is coming
NEW_CODE_CHARACTERS = 1800
NEW_FILE_CHARACTERS = 8000


class Writer(Struct, frozen=True):
    turn: Turn
    policy: Policy
    task: Task
    project: ProjectMap
    instructions: str

    async def ask(self, job: Job, exchange: Sequence[UserMessage | AssistantMessage], sampling: Sampling) -> str:
        """The code in the reply. Raises `Unusable`."""
        file = self.project.outline(job.path)
        target = file.find(job.name, job.parent)
        limit = NEW_CODE_CHARACTERS + 2 * len(target.text if target else "") if job.name else NEW_FILE_CHARACTERS
        known = {one.name for one in self.project.definitions}

        # In Markdown, what looks like the closing fence may yet turn out to open an inner block.
        pauses = ("\n",) if job.path.endswith(".md") else ("\n", "`", "(", " ")

        def enough(text: str) -> bool:
            if "<think>" in text and "</think>" not in text:
                return False
            said = after_thinking(text)
            too_long = len(said) > (limit if "```" in said else PREAMBLE_CHARACTERS)
            return too_long or (text.endswith(pauses) and code_in(said, job.name, known)[1])

        # One short exchange shows the form far better than any instruction, and the server reads it only once.
        example = (UserMessage(prompt("guided/example")), AssistantMessage(prompt("guided/example-reply")))
        workspace = self.turn.engine.executor.context.workspace
        nested = nested_instructions(workspace, workspace.resolve(job.path).parent)
        system = "\n\n".join(filter(None, [prompt("guided/system"), self.instructions, *nested]))
        request = Request(system, [*example, *exchange], sampling=sampling, brief=True)
        reply = await self.turn.ask_aside(f"Writing {job.title}", request, enough)
        code, whole = code_in(reply.text, job.name, known)
        if (reply.cut_off and not whole) or not (code or (file.language and job.name and job.name in reply.text)):
            raise Unusable("The reply must be one short code block")
        return code or textwrap.dedent(reply.text)

    def merged(self, job: Job, code: str) -> str:
        """The file's new text. Raises `Unusable`."""
        file = self.project.outline(job.path)
        text, offered = merge(file, code, job, may_remove=self.task.removes, redocuments=self.task.redocuments)
        if (error := syntax_error(job.path, text)) and not syntax_error(job.path, file.text):
            raise Unusable(f"The code has a syntax error, {error}")
        if not file.language:
            return text
        project = self.project if self.policy.mechanical_edits else None
        return with_imports(file, Outline(job.path, text), offered, project)
