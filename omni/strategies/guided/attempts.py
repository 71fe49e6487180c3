"""A turn that changes code: write each job, check, then retry with something changed until it passes."""

from collections.abc import AsyncIterator, Sequence
from itertools import islice

from omni.core.checks import Failure
from omni.core.events import Waiting
from omni.core.messages import AssistantMessage
from omni.core.text import count
from omni.engine import Step, Stop
from omni.strategies.guided import refactors
from omni.strategies.guided.drafts import Drafts
from omni.strategies.guided.jobs import Job, plan
from omni.strategies.guided.slips import stubs, variants
from omni.strategies.guided.suspects import suspects
from omni.strategies.guided.trials import Trials, calls_for
from omni.strategies.guided.writer import Writer
from omni.workspace.code.outline import Definition
from omni.workspace.code.syntax import syntax_error

FADING = 0.62  # how much less likely a place is after each attempt at it has failed
SEARCHED_PLACES = 12
SLIP_PLACES = 8
MAX_SLIPS = 400


class Attempts:
    def __init__(self, writer: Writer, trials: Trials, recent: Sequence[Job]) -> None:
        self._writer, self._trials, self._recent = writer, trials, recent
        self._turn, self._task, self._project, self._policy = writer.turn, writer.task, writer.project, writer.policy
        self.done: list[Job] = []  # the jobs whose code is in the project
        self._drafts = Drafts(writer)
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
            for job in jobs:
                self._drafts.judged(job, trials.best)
        elif not jobs and not self._missing:
            async for step in self._quick_fix():
                yield step
        is_failing = trials.best and not trials.best.passed and not self._is_slow
        if is_failing or not (self._summary or self._missing):
            async for step in self._search(jobs):
                yield step
        if self._is_slow:
            await trials.check_patiently()
        await trials.complete_baseline()
        trials.settle()
        yield self._ending()

    @property
    def _is_slow(self) -> bool:
        """The check has never had time to finish, so nothing says that the work so far is wrong."""
        best, first = self._trials.best, self._trials.baseline
        return bool(self._summary and best and first and best.timed_out and first.timed_out)

    @property
    def _failures(self) -> Sequence[Failure]:
        return self._trials.best.failures if self._trials.best else ()

    @property
    def _may_go_on(self) -> bool:
        return self._drafts.tries.total() < self._policy.attempts and not self._turn.refusal

    async def _spelled_out(self, jobs: list[Job]) -> AsyncIterator[Step]:
        for old, new in self._task.renames if self._policy.mechanical_edits else ():
            texts = refactors.renamed(old, new, self._task, self._project)
            if isinstance(texts, str):
                self._missing.append(texts)
            else:
                async for step in self._rename(old, new, texts):
                    yield step
        for job in jobs:
            if self._may_go_on and (text := await self._drafts.best(job, self.done)) is not None:
                async for step in self._apply(job, text):
                    yield step
            if job not in self.done:
                self._missing.append(f"The model wrote nothing usable for `{job.title}`.")

    async def _rename(self, old: str, new: str, texts: dict[str, str]) -> AsyncIterator[Step]:
        """In all of its files or in none, since half a rename breaks the project."""
        start = len(self._turn.changes)
        yield self._writing(f"Renaming `{old}` to `{new}`.", texts)
        if left := sorted(texts.keys() - {change.path for change in self._turn.changes[start:]}):
            self._turn.revert(self._turn.changes[start:])
            self._trials.catch_up()
            self._missing.append(f"`{old}` was not renamed, as {left[0]} could not be changed.")
        else:
            self._note_if_written(f"Renamed `{old}` to `{new}` in {count(len(texts), 'file')}.")

    async def _quick_fix(self) -> AsyncIterator[Step]:
        """The model goes first: a fix that it proposes and the tests confirm rests on more than the tests alone."""
        if not (self._policy.slip_seconds and self._trials.can_try_quickly):
            return
        async for step in self._search([], once=True):
            yield step
        if not self._summary and not self._turn.refusal:
            async for step in self._undo_a_slip():
                yield step

    async def _undo_a_slip(self) -> AsyncIterator[Step]:
        trials, deadline = self._trials, self._turn.seconds + self._policy.slip_seconds
        self._turn.emit(Waiting("Trying the usual one-line slips against the check"))
        places = dict(islice(suspects(self._task, self._failures, self._project).items(), SLIP_PLACES))
        for place, text in islice(variants(places, self._failures, self._project), MAX_SLIPS):
            if self._turn.seconds > deadline:
                return
            if syntax_error(place.path, text) or (passes := await trials.passes_with(place.path, text)) is False:
                continue
            if passes and not await self._a_stub_passes(place):
                yield self._writing(f"Changing `{place.title}`.", {place.path: text})
                said = f"Changed one line of `{place.title}` in {place.path}, found by trying common slips."
                if self._note_if_written(f"{said} Only the tests vouch for it, so read it."):
                    trials.keep(await trials.check())
            return

    async def _a_stub_passes(self, place: Definition) -> bool:
        for text in stubs(place, self._project):
            if await self._trials.passes_with(place.path, text):
                return True
        return False

    async def _search(self, jobs: list[Job], *, once: bool = False) -> AsyncIterator[Step]:
        """Each round takes the likeliest place that is left, and keeps its change only if the check says so.

        With `once` there is one round, and only a change that passes is kept.
        """
        trials = self._trials
        weights = self._weights(jobs)
        while weights and self._may_go_on and not (once and self._drafts.tries):
            job = max(weights, key=lambda job: weights[job] * FADING ** self._drafts.tries[job.key])
            failing = trials.best if trials.best and not trials.best.passed else None
            drafting = self._drafts.next(job, self.done, failing) if failing else self._drafts.best(job, self.done)
            if (text := await drafting) is None:
                continue
            summary, done = list(self._summary), list(self.done)
            async for step in self._apply(job, text):
                yield step
            run = await trials.check()
            self._drafts.judged(job, run)
            if job in self.done and (not run or run.passed or (trials.is_better(run) and not once)):
                trials.keep(run)
                if not run or run.passed:
                    return
                weights = self._weights(jobs)
            else:
                trials.back_to_best()
                self._summary, self.done = summary, done

    def _weights(self, jobs: list[Job]) -> dict[Job, float]:
        failures = self._failures
        frames = [frame for failure in failures for frame in failure.frames[-1:]]
        blamed = {one.key for frame in frames if (one := self._project.outline(frame.path).at(frame.line - 1))}
        own = {job.key: job for job in (*self._recent, *jobs)}
        weights = {}
        for one, score in islice(suspects(self._task, failures, self._project).items(), SEARCHED_PLACES):
            if jobs:  # the request named its places, so any other is a last resort, unless it calls one or crashed
                score *= 1 if one.key in blamed else 0.05 if any(job.name in one.uses for job in jobs) else 0.001
            weights[own.get(one.key) or Job.changing(one)] = score**2
        for job in own.values():
            weights[job] = 2 + 2 * (job.key in blamed) + 4 * (job not in self.done)
        return weights

    async def _apply(self, job: Job, text: str) -> AsyncIterator[Step]:
        verb = "Added" if job.is_new else "Changed"
        yield self._writing(f"{'Writing' if job.is_new else 'Changing'} `{job.title}`.", {job.path: text})
        where = f"`{job.title}`" + (f" in {job.path}" if job.title != job.path else "")
        if self._note_if_written(f"{verb} {where}.") and job not in self.done:
            self.done.append(job)
            may_export = job.is_new and self._policy.mechanical_edits
            if may_export and (texts := refactors.exported(job, self._task, self._project)):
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
        elif best and not best.passed and not self._drafts.tries.total():
            advice = "Name the function to change. The guided strategy reads only Python, JavaScript and TypeScript."
            stop = Stop("unfinished", f"The check fails, and no place to change was found. {advice}")
        elif best and not best.passed:
            stop = Stop("unfinished", f"The check still fails after {count(self._drafts.tries.total(), 'attempt')}.")
        elif self._trials.gave_up:
            stop = Stop("unfinished", "The change broke tests that passed before, so it was taken back.")
        elif not self._turn.work or (self._missing and not (best and self._trials.was_fixed)):
            advice = "The model found nothing to change. Name the file or the function, and say what should differ."
            stop = Stop("unfinished", " ".join(self._missing) or advice)
        elif self._trials.was_fixed:
            said = [*said, "The check failed before, and passes now."]
        else:
            said = [*said, "The tests still pass, but none shows that this works." if best else "No test was run."]
        return Step(AssistantMessage(" ".join(said)), led=True, stop=stop)
