"""`omni improve`: find what costs most, try a few changes, and promote only what held-out tasks confirm."""

import random
from collections.abc import Sequence
from typing import get_args

import msgspec
from msgspec.structs import replace

from omni.core.errors import ConfigError, OmniError, ProviderError
from omni.core.policy import Policy, Strategy
from omni.core.text import count, one_line
from omni.improve import gate
from omni.improve.proposals import Proposer, Trouble, costliest, described
from omni.improve.tasks import Task, drawn
from omni.improve.trials import Bench, Result
from omni.session.policies import fall_since
from omni.store.index import Index
from omni.store.journal import Entry, Journal, Verdict, in_force, standing

CHOOSING_SHARE = 0.35  # of the tasks; the others only ever confirm
FEWEST_HELD_OUT = 10
HEATS = ((4, 2), (10, 1), (18, 1))  # after this many tasks, this many candidates go on
CLEAR_LEAD, SLIGHT_LEAD = 3, 2  # in tasks: enough to stop choosing early, and enough at the end
RETRIAL_SEEDS = 1000


def _chooses(task: Task) -> bool:
    """A recorded task's own turn is among the failures that proposals are made from, so it cannot confirm them."""
    return task.kind == "recorded" or drawn(task.name, "split") < CHOOSING_SHARE


class Improver:
    def __init__(self, bench: Bench, tasks: Sequence[Task]) -> None:
        self._bench, self._tell, self._journal = bench, bench.tell, Journal(bench.setup.paths.journal)
        self._choosing = [task for task in tasks if _chooses(task)]
        self._held_out = [task for task in tasks if task not in self._choosing]
        if len(self._held_out) < FEWEST_HELD_OUT or not self._choosing:
            raise ConfigError(f"{count(len(tasks), 'task')} cannot prove a gain. Give at least 20.")
        self._configured = bench.setup.settings.policy
        self.verdicts: list[Entry] = []

    @property
    def _entries(self) -> list[Entry]:
        return self._journal.entries(self._bench.model.label)

    async def run(self, generations: int) -> None:
        """Raises `Spent` when the budget ends it. What was run is kept, so the next run goes on from there."""
        entries = self._entries
        self._standing, promotion = standing(entries), in_force(entries, self._configured, self._bench.model.digest)
        self._current = promotion.as_policy if promotion else self._configured
        self._strategy = await self._bench.strategy(self._current)
        if promotion and (fall := await fall_since(self._bench.setup, promotion, entries, catch_up=True)):
            self._tell(f"{fall} Trying it again against the one before.")
            await self._retry(promotion)
            return
        for _ in range(generations):
            if not (candidates := await self._candidates()):
                self._tell("There is nothing new to try.")
                return
            if (winner := await self._race(candidates)) and await self._confirm(*winner):
                return

    async def _candidates(self) -> list[Policy]:
        """One whose confirmation was stopped goes on alone."""
        latest = {one.policy: one for one in self._entries if one.against == self._current.as_text}
        if stopped := [one.as_policy for one in latest.values() if one.verdict == "incomplete"]:
            return stopped[-1:]
        troubles = await self._troubles()
        for one in troubles[:3]:
            self._tell(f"Costs {one.seconds:,.0f} s: {one.kind}, such as: {one_line(one.examples[-1], 100)}")
        may_use_text = self._bench.setup.settings.enable_react_fallback
        takes_tools = self._bench.model.native_tools
        possible = {"full": takes_tools, "lean": takes_tools, "text": may_use_text}
        strategies = [one for one in get_args(Strategy) if possible.get(one, True) or one == self._strategy]
        entries = self._entries
        chance = random.Random(sum(one.verdict != "incomplete" for one in entries))
        ask, fair = self._bench.ask, min(HEATS[1][0], len(self._choosing))
        return await Proposer(self._current, self._strategy, strategies, troubles, entries, ask, chance, fair).propose()

    async def _troubles(self) -> list[Trouble]:
        """From real turns under this strategy, and from the current policy's own trials."""
        paths = self._bench.setup.paths
        real = await Index(paths.database, paths.traces).outcomes(self._bench.model.label)
        turns = [
            (one.seconds, one.examples)
            for one in real[-500:]
            if one.succeeded is False and one.strategy == self._strategy
        ]
        for task in self._choosing[: HEATS[-1][0]]:
            if not (result := await self._trial(task, self._current, 0, "current ")).solved:
                wrong = {"wrong": f"It ended as done, but had not done this: {task.request}"}
                turns.append((result.seconds, result.troubles | (wrong if result.status == "done" else {})))
            if len(turns) >= HEATS[0][0] and task in self._choosing[HEATS[0][0] - 1 :]:
                break
        return costliest(turns)

    async def _race(self, candidates: list[Policy]) -> tuple[Policy, int] | None:
        """The winner, with its lead. Trials are slow, so a candidate stops once it cannot catch up in its heat."""
        results: dict[Policy, list[tuple[Result, Result]]] = {one: [] for one in candidates}
        for one in candidates:
            self._tell(f"Candidate {one.id}: {described(one, self._current)}")

        def margin(policy: Policy) -> int:
            return sum(new.solved - old.solved for old, new in results[policy] if gate.is_sound((old, new)))

        for size, places in HEATS:
            tasks, best = self._choosing[:size], 0
            open_to_win = [not (await self._trial(task, self._current, 0, "current ")).solved for task in tasks]
            for one in candidates:
                while (ran := len(results[one])) < len(tasks) and margin(one) + sum(open_to_win[ran:]) >= best:
                    results[one].append(await self._pair(tasks[ran], self._current, one, 0))
                best = max(best, margin(one))
            ranked = sorted(
                candidates, key=lambda one: -margin(one)
            )  # a tie goes to the likelier, which is the earlier
            finishers = [one for one in ranked if len(results[one]) == len(tasks)]
            least = SLIGHT_LEAD if len(tasks) == len(self._choosing[: HEATS[-1][0]]) else 0
            candidates = [one for one in finishers[:places] if margin(one) >= least]
            for one in (one for one in ranked if one not in candidates):
                old, new = (sum(pair[side].solved for pair in results[one]) for side in (0, 1))
                why = f"It solved {new} of {count(len(results[one]), 'task')} while choosing, against {old}."
                outrun = ["Another candidate did at least as well."] * (margin(one) >= least)
                self._record("dropped", one, (why, *outrun), results[one], margin=margin(one))
            if not candidates or (len(candidates) == 1 and margin(candidates[0]) >= CLEAR_LEAD):
                break
        return (candidates[0], margin(candidates[0])) if candidates else None

    async def _confirm(self, candidate: Policy, margin: int) -> bool:
        tried = (one.policy for one in self._entries if one.was_confirming and one.against == self._current.as_text)
        earlier = list(dict.fromkeys([*tried, candidate.as_text])).index(candidate.as_text)
        self._tell(f"Confirming {candidate.id} on {count(len(self._held_out), 'held-out task')}.")
        pairs: list[tuple[Result, Result]] = []
        try:
            judgement = await self._judged(self._current, candidate, pairs, gate.allowance(earlier), 0)
        except BaseException as error:
            why = str(error) if isinstance(error, OmniError) else "It was stopped."
            self._record(
                "incomplete", candidate, (f"After {count(len(pairs), 'pair')} of trials: {why}",), pairs, margin, True
            )
            raise
        self._record(
            "promoted" if judgement.promotes else "rejected", candidate, judgement.reasons, pairs, margin, True
        )
        return judgement.promotes

    async def _retry(self, promotion: Entry) -> None:
        """It must prove its gain again, with seeds that it has never had."""
        before = msgspec.json.decode(promotion.against, type=Policy)
        seed = RETRIAL_SEEDS * (1 + sum(one.verdict == "kept" for one in self._entries))
        pairs: list[tuple[Result, Result]] = []
        self._strategy = await self._bench.strategy(before)
        judgement = await self._judged(before, self._current, pairs, gate.allowance(0), seed)
        reasons = ("Real results fell under it.", *judgement.reasons)
        self._record("kept" if judgement.promotes else "rolled back", self._current, reasons, pairs, against=before)

    async def _judged(
        self, old: Policy, new: Policy, pairs: list[tuple[Result, Result]], allowed: float, seed: int
    ) -> gate.Judgement:
        while not (judgement := gate.judge(pairs, len(self._held_out), allowed)):
            rounds, position = divmod(len(pairs), len(self._held_out))
            pairs.append(await self._pair(self._held_out[position], old, new, seed + rounds))
        if judgement.lacks_evidence:
            raise ProviderError(f"{judgement.reasons[0]} Check the model's server, and run it again.")
        return judgement

    async def _pair(self, task: Task, old: Policy, new: Policy, seed: int) -> tuple[Result, Result]:
        return await self._trial(task, old, seed, "current "), await self._trial(task, new, seed, new.id)

    async def _trial(self, task: Task, policy: Policy, seed: int, label: str) -> Result:
        return await self._bench.run(task, replace(policy, strategy=policy.strategy or self._strategy), seed, label)

    def _record(
        self,
        verdict: Verdict,
        policy: Policy,
        reasons: tuple[str, ...],
        pairs: Sequence[tuple[Result, Result]],
        margin: int = 0,
        was_confirming: bool = False,
        against: Policy | None = None,
    ) -> None:
        entry = Entry(
            verdict=verdict,
            model=self._bench.model.label,
            model_digest=self._bench.model.digest,
            policy=policy.as_text,
            against=(against or self._current).as_text,
            configured=self._configured.id,
            change=described(policy, against or self._current),
            reasons=reasons,
            trials=tuple(one.hash for pair in pairs for one in pair),
            margin=margin,
            was_confirming=was_confirming,
        )
        self._journal.add(entry, unless_changed_from=self._standing if verdict == "promoted" else None)
        self.verdicts.append(entry)
