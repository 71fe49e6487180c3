"""A turn that changes code: write each job, check, then retry with something changed until it passes."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence

from omni.config.bundled import prompt
from omni.core.checks import CheckRun
from omni.core.messages import AssistantMessage
from omni.core.text import count
from omni.engine import Step, Stop
from omni.strategies.guided import briefs, refactors
from omni.strategies.guided.jobs import Job, plan
from omni.strategies.guided.merging import Unusable
from omni.strategies.guided.suspects import suspects
from omni.strategies.guided.trials import Trials, calls_for
from omni.strategies.guided.writer import Writer
from omni.workspace.code.outline import Definition

TRIES_FOR_USABLE_CODE = 3
FADING = 0.62  # how much less likely a place is after each attempt at it has failed
Key = tuple[str, str, str]


class Attempts:
    def __init__(self, writer: Writer, trials: Trials, recent: Sequence[Job]) -> None:
        self._writer, self._trials, self._recent = writer, trials, recent
        self._turn, self._task, self._project, self._policy = writer.turn, writer.task, writer.project, writer.policy
        self.done: list[Job] = []  # the jobs whose code is in the project
        self._tries: Counter[Key] = Counter()
        self._originals: dict[Key, Definition | None] = {}
        self._complaints: dict[Key, str] = {}
        self._seen: set[tuple[str, str]] = set()
        self._summary: list[str] = []
        self._missing: list[str] = []

    async def run(self) -> AsyncIterator[Step]:
        trials = self._trials
        await trials.begin()
        jobs = plan(self._task, self._project)
        async for step in self._spelled_out(jobs):
            yield step
        if self._summary:
            trials.keep(await trials.check())
        is_failing = trials.best and not trials.best.passed and not self._is_slow
        if is_failing or not (self._summary or self._missing):
            async for step in self._search(jobs):
                yield step
        if self._is_slow:
            trials.best = await trials.check_patiently()
        trials.settle()
        yield self._ending()

    @property
    def _is_slow(self) -> bool:
        """The check has never had time to finish, so nothing says that the work so far is wrong."""
        best, first = self._trials.best, self._trials.baseline
        return bool(self._summary and best and first and best.timed_out and first.timed_out)

    @property
    def _may_go_on(self) -> bool:
        return self._tries.total() < self._policy.attempts and not self._turn.refusal

    async def _spelled_out(self, jobs: list[Job]) -> AsyncIterator[Step]:
        for old, new in self._task.renames if self._policy.mechanical_edits else ():
            texts = refactors.renamed(old, new, self._task, self._project)
            if isinstance(texts, str):
                self._missing.append(texts)
            else:
                yield self._writing(f"Renaming `{old}` to `{new}`.", texts)
                self._note_if_written(f"Renamed `{old}` to `{new}` in {count(len(texts), 'file')}.")
        for job in jobs:
            text = None
            while text is None and self._tries[job.key] < TRIES_FOR_USABLE_CODE and self._may_go_on:
                text = await self._attempt(job, None)
            if text is not None:
                async for step in self._apply(job, text):
                    yield step
            if job not in self.done:
                self._missing.append(f"The model wrote nothing usable for `{job.title}`.")

    async def _search(self, jobs: list[Job]) -> AsyncIterator[Step]:
        """Each round takes the likeliest place that is left, and keeps its change only if the check says so."""
        trials = self._trials
        weights = self._weights(jobs)
        while weights and self._may_go_on:
            job = max(weights, key=lambda job: weights[job] * FADING ** self._tries[job.key])
            if (text := await self._attempt(job, trials.best)) is None:
                continue
            summary, done = list(self._summary), list(self.done)
            async for step in self._apply(job, text):
                yield step
            run = await trials.check()
            if job in self.done and (not run or run.passed or trials.is_better(run)):
                trials.keep(run)
                if not run or run.passed:
                    return
                weights = self._weights(jobs)
            else:
                trials.back_to_best()
                self._summary, self.done = summary, done

    def _weights(self, jobs: list[Job]) -> dict[Job, float]:
        failures = self._trials.best.failures if self._trials.best else ()
        found = suspects(self._task, failures, self._project)
        own = {job.key: job for job in (*jobs, *self._recent)}
        scale = 0.35 if jobs else 1
        weights = {own.get(one.key) or Job.changing(one): score * scale for one, score in list(found.items())[:12]}
        blamed = {
            one.key for f in failures for x in f.frames[-1:] if (one := self._project.outline(x.path).at(x.line - 1))
        }
        for job in jobs:
            weights[job] = weights.get(job, 0) + 1 + (job.key in blamed) + 2 * (job not in self.done)
        for job in self._recent:
            weights[job] = weights.get(job, 0) + 1
        if len(jobs) == 1 and not self._task.is_bug:  # the request named its place: the rest is a last resort
            weights[jobs[0]] *= 4
        return weights

    async def _attempt(self, job: Job, run: CheckRun | None) -> str | None:
        """The file's new text, unless the reply is of no use or has been tried already."""
        project, number = self._project, self._tries[job.key]
        self._tries[job.key] += 1
        current = project.current(job.key)
        original = self._originals.setdefault(job.key, current)
        trouble = briefs.evidence(run, project) if run and not run.passed else ""
        # Retries take turns: mend the last version in the light of its failure, then start afresh without it.
        afresh = job in self.done and number % 3 != 1
        target = original if afresh else current
        if afresh and run:
            trouble = briefs.expectation(run, project)
        if complaint := self._complaints.pop(job.key, ""):
            trouble += f"\n{prompt('guided/complaint', complaint=complaint)}"
        around = briefs.surroundings(job, self.done, self._task, project, self._policy.context_characters)
        brief = briefs.brief(job, target, around, self._task, project, trouble.strip(), mends=not afresh and bool(run))
        temperature = self._policy.retry_temperature if number else 0
        try:
            text = await self._writer.write(job, brief, temperature, self._tries.total())
        except Unusable as error:
            self._complaints[job.key] = str(error)
            return None
        self._seen.add((job.path, _essence(project.texts.get(job.path, ""))))
        if (job.path, _essence(text)) in self._seen:
            return None
        self._seen.add((job.path, _essence(text)))
        return text

    async def _apply(self, job: Job, text: str) -> AsyncIterator[Step]:
        verb = "Added" if job.is_new else "Changed"
        yield self._writing(f"{'Writing' if job.is_new else 'Changing'} `{job.title}`.", {job.path: text})
        where = f"`{job.title}`" + (f" in {job.path}" if job.title != job.path else "")
        if self._note_if_written(f"{verb} {where}.") and job not in self.done:
            self.done.append(job)
            if (
                job.is_new
                and self._policy.mechanical_edits
                and (texts := refactors.exported(job, self._task, self._project))
            ):
                yield self._writing(f"Exporting `{job.name}`.", texts)
                self._note_if_written(f"Exported it from {', '.join(texts)}.")

    def _writing(self, text: str, texts: dict[str, str]) -> Step:
        return Step(AssistantMessage(text, calls=calls_for(texts, self._project)), led=True)

    def _note_if_written(self, sentence: str) -> bool:
        written = self._trials.catch_up()
        if written and sentence not in self._summary:
            self._summary.append(sentence)
        return written

    def _ending(self) -> Step:
        """Says what the files and the check show. The model's own account is never asked for."""
        best, stop = self._trials.best, None
        said = self._summary if self._turn.work else ["Nothing was changed."]
        if self._turn.refusal:
            stop = Stop("blocked", self._turn.refusal)
        elif best and not best.passed:
            stop = Stop("unfinished", f"The check still fails after {count(self._tries.total(), 'attempt')}.")
        elif not self._turn.work or (self._missing and not (best and self._trials.was_fixed)):
            advice = "The model found nothing to change. Name the file or the function, and say what should differ."
            stop = Stop("unfinished", " ".join(self._missing) or advice)
        elif self._trials.was_fixed:
            said = [*said, "The check failed before, and passes now."]
        else:
            said = [*said, "The tests still pass, but none shows that this works." if best else "No test was run."]
        return Step(AssistantMessage(" ".join(said)), led=True, stop=stop)


def _essence(text: str) -> str:
    """Code that differs only in its blank lines and comments is the same attempt."""
    lines = (line.partition("  # ")[0].rstrip() for line in text.split("\n"))
    return "\n".join(line for line in lines if line and not line.lstrip().startswith(("# ", "// ")))
