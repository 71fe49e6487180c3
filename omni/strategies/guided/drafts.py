"""Asking for a job's code, each time in a different way. Asked the same way, a small model gives the same code."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from omni.config.bundled import prompt
from omni.core.checks import CheckRun
from omni.core.messages import AssistantMessage, UserMessage
from omni.core.provider import Sampling
from omni.strategies.guided import briefs
from omni.strategies.guided.facts import facts
from omni.strategies.guided.jobs import Job
from omni.strategies.guided.replies import Unusable
from omni.strategies.guided.review import doubts
from omni.strategies.guided.writer import Writer
from omni.workspace.code.outline import Definition, Outline

TRIES_FOR_USABLE_CODE = 6
Key = tuple[str, str, str]
# The sections of prompts/guided.md that fresh attempts close with, in turn.
_WAYS = {
    "stub": ("complete", "plan", "plainly", "plan"),
    "new": ("create", "plan-new"),
    "fault": ("fix", "diagnose", "plan", "plainly"),
    "change": ("change", "plan-change", "change", "plainly"),
}


class _Thread(Struct):
    """One job's attempts. The code and the facts stay as they first were, so the server has read them already."""

    target: Definition | None
    known: str
    starts: int = 0
    is_mending: bool = False
    brief: str = ""
    code: str = ""  # of the last reply
    fault: str = ""  # what was wrong with it


class Drafts:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._task, self._project = writer, writer.task, writer.project
        self.tries: Counter[Key] = Counter()
        self._threads: dict[Key, _Thread] = {}
        self._seen: set[tuple[str, str]] = set()

    async def best(self, job: Job, done: Sequence[Job]) -> str | None:
        """For when no test can judge: the first draft that raises no doubt, or else the one that raises fewest."""
        drafts: list[tuple[int, str]] = []
        for _ in range(TRIES_FOR_USABLE_CODE):
            if (text := await self.next(job, done, None)) is not None:
                thread, new = self._threads[job.key], Outline(job.path, text).find(job.name, job.parent)
                is_reviewed = new and new.kind != "text" and self._writer.policy.reviews
                found = doubts(job, thread.target, new, done, self._task, self._project) if new and is_reviewed else []
                drafts.append((len(found), text))
                thread.fault = " ".join(found).strip()
                if not found:
                    break
            if self.tries.total() >= self._writer.policy.attempts:
                break
        return min(drafts, key=lambda draft: draft[0])[1] if drafts else None

    async def next(self, job: Job, done: Sequence[Job], run: CheckRun | None) -> str | None:
        """The file's new text, unless the reply is of no use or has been tried already. `run` is the failing check."""
        policy, number = self._writer.policy, self.tries[job.key]
        if not number:
            known = facts(job, done, self._task, self._project, policy.context_characters)
            self._threads[job.key] = _Thread(self._project.current(job.key), known)
        thread = self._threads[job.key]
        self.tries[job.key] += 1
        exchange = self._exchange(job, thread, run)
        thread.code = thread.fault = ""
        sampling = Sampling(policy.retry_temperature if number else policy.temperature or 0, seed=self.tries.total())
        try:
            thread.code = await self._writer.ask(job, exchange, sampling)
            text = self._writer.merged(job, thread.code)
        except Unusable as error:
            thread.fault = f"{error}."
            return None
        self._seen.add((job.path, _essence(self._project.texts.get(job.path, ""))))
        if (job.path, _essence(text)) in self._seen:
            return None
        self._seen.add((job.path, _essence(text)))
        return text

    def judged(self, job: Job, run: CheckRun | None) -> None:
        """Only a crash is worth mending. Told of a wrong value, a small model writes the same code again."""
        crashed = run and run.failures and not any("assert" in one.message.lower() for one in run.failures)
        if run and crashed and (thread := self._threads.get(job.key)):
            thread.fault = briefs.evidence(run, self._project)

    def _exchange(self, job: Job, thread: _Thread, run: CheckRun | None) -> list[UserMessage | AssistantMessage]:
        """A draft is mended once. After that the job starts afresh, since a model clings to what it sees."""
        thread.is_mending = bool(thread.code and thread.fault and not thread.is_mending)
        if thread.is_mending:
            mend = prompt("guided/mend", fault=thread.fault, name=job.name or job.path)
            return [
                UserMessage(thread.brief),
                AssistantMessage(briefs.fenced(job.path, thread.code.strip("\n"))),
                UserMessage(mend),
            ]
        is_stub = bool(thread.target and thread.target.is_stub)
        is_fault = self._task.is_bug and not is_stub
        ways = _WAYS["new" if not thread.target else "stub" if is_stub else "fault" if is_fault else "change"]
        hint = ""
        if run and (is_fault or thread.starts % 3 != 2):
            hint = (briefs.evidence if is_fault else briefs.expectation)(run, self._project)
        way = ways[thread.starts % len(ways)]
        thread.starts += 1
        thread.brief = briefs.brief(job, thread.target, thread.known, self._task, self._project, hint, way)
        return [UserMessage(thread.brief)]


def _essence(text: str) -> str:
    """Code that differs only in its blank lines and trailing spaces is the same attempt."""
    return "\n".join(line.rstrip() for line in text.split("\n") if line.strip())
