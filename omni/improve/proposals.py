"""From what goes wrong to a few changes of policy that might help."""

import random
import re
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from omni.config.bundled import prompt
from omni.core.policy import MAX_ADVICE, MAX_ADVICE_CHARACTERS, Policy, Strategy
from omni.core.provider import Sampling
from omni.core.text import one_line, printable
from omni.store.journal import Entry

CANDIDATES = 4
TOURNAMENT = 3
_NOT_THE_POLICYS = ("retry", "end:error", "end:interrupted", "end:blocked")
_ADVICE = {
    "check": "check",
    "wrong": "wrong",
    "signal:stuck": "check",
    "signal:repeat": "repeat",
    "signal:stopped_early": "act",
    "signal:invented_work": "act",
    "signal:empty": "act",
    "signal:runaway": "brief",
    "signal:cut_off": "brief",
    "end:unfinished": "brief",
    "tool:edit": "edit",
    "tool:multi_edit": "edit",
    "tool:read_file": "paths",
}


class Trouble(Struct):
    kind: str
    seconds: float = 0  # of the turns that it spoilt
    examples: list[str] = []


def costliest(turns: Iterable[tuple[float, Mapping[str, str]]]) -> list[Trouble]:
    """From each failed turn's seconds, and its example of each kind of trouble."""
    found: dict[str, Trouble] = {}
    for seconds, examples in turns:
        for kind, example in examples.items():
            if kind not in _NOT_THE_POLICYS:
                trouble = found.setdefault(kind, Trouble(kind))
                trouble.seconds += seconds
                trouble.examples.append(example)
    return sorted(found.values(), key=lambda one: -one.seconds)


def described(policy: Policy, against: Policy) -> str:
    new, old = msgspec.to_builtins(policy), msgspec.to_builtins(against)
    parts = [f"{name} {msgspec.json.encode(value).decode()}" for name, value in new.items() if value != old[name]]
    return ", ".join(parts) or "no change"


class Proposer(Struct, frozen=True):
    current: Policy
    strategy: Strategy  # that it comes to
    strategies: Sequence[Strategy]  # that this model may be given
    troubles: Sequence[Trouble]
    earlier: Sequence[Entry]  # the verdicts on this model
    ask: Callable[[str, Sampling], Awaitable[str]]
    chance: random.Random
    fair_trial: int  # tasks: one that was crowded out sooner, without losing, may be proposed again

    async def propose(self) -> list[Policy]:
        """Settings first, since they change most; then one prompt, evolved from the best that have been tried."""
        chosen = list(dict.fromkeys(filter(self._is_new, self._settings())))[: CANDIDATES - 1]
        async for variant in self._variants():
            if self._is_new(variant) and variant not in chosen:
                chosen.append(variant)
            if len(chosen) == CANDIDATES:
                break
        return chosen

    def _is_new(self, policy: Policy) -> bool:
        text, current = policy.as_text, self.current.as_text
        for entry in self.earlier:
            had_its_chance = entry.margin < 0 or len(entry.trials) >= 2 * self.fair_trial or entry.verdict == "rejected"
            has_failed = entry.verdict in ("dropped", "rejected") and entry.against == current and had_its_chance
            if entry.policy == text and (has_failed or entry.verdict in ("rolled back", "quarantined")):
                return False
        return policy != self.current

    def _settings(self) -> Iterator[Policy]:
        """Those that answer the costliest trouble come first."""
        now = self.current
        for trouble in self.troubles:
            if self.strategy != "guided":
                lower = self.strategies[self.strategies.index(self.strategy) + 1 :]
                yield from (replace(now, strategy=one) for one in reversed(lower))
                yield replace(now, temperature=0.2)
                if trouble.kind in ("signal:runaway", "end:unfinished"):
                    yield replace(now, reply_tokens=1024)
            elif trouble.kind == "wrong":
                yield replace(now, context_characters=min(max(now.context_characters * 2, 900), 8000))
                yield replace(now, reviews=True, mechanical_edits=True)
            else:
                yield from (replace(now, retry_temperature=value) for value in (0.6, 1.0))
                yield replace(now, context_characters=min(max(now.context_characters * 2, 900), 8000))
                yield replace(now, slip_seconds=min(max(now.slip_seconds * 2, 20), 80))
                yield replace(now, attempts=min(max(now.attempts * 2, 30), 120))
                yield replace(now, mechanical_edits=True)
        position = self.strategies.index(self.strategy)
        if self.troubles and position:
            yield replace(now, strategy=self.strategies[position - 1])  # it may be getting more help than it needs

    async def _variants(self) -> AsyncIterator[Policy]:
        if not self.troubles:
            return
        parent, mate = self._parent(), self._parent()
        if parent != mate:
            yield _advised(parent, *mate.advice)
        if line := await self._reflection(parent):
            yield _advised(parent, line)
        for trouble in self.troubles:
            if key := _ADVICE.get(trouble.kind):
                yield _advised(parent, prompt(f"advice/{key}"))
        for line in parent.advice:
            yield replace(parent, advice=tuple(one for one in parent.advice if one != line))

    def _parent(self) -> Policy:
        """The best of a few, among the current policy and those that were no worse than it."""
        margins = Counter({self.current: 0})
        for entry in self.earlier:
            if entry.verdict in ("dropped", "rejected") and entry.against == self.current.as_text and entry.margin > 0:
                margins[entry.as_policy] = entry.margin
        for entry in self.earlier:
            if entry.verdict == "quarantined" and entry.as_policy != self.current:
                margins.pop(entry.as_policy, None)
        return max(self.chance.choices(list(margins), k=TOURNAMENT), key=margins.__getitem__)

    async def _reflection(self, parent: Policy) -> str:
        """The model reads some of its own failures, and writes itself one rule."""
        examples = [one_line(self.chance.choice(trouble.examples), 300) for trouble in self.troubles[:4]]
        listed = {"failures": examples, "rules": list(parent.advice) or ["none yet"]}
        asked = prompt(
            "advice/reflect", **{name: "\n".join(f"- {one}" for one in items) for name, items in listed.items()}
        )
        said = await self.ask(asked, Sampling(temperature=0.8, seed=self.chance.randrange(10**6), max_tokens=60))
        sentence = re.match(r"""[\s"'*-]*(?:Rule: *)?["']?([^\n]{15,}?\.)(?=["'*]|\s|$)""", printable(said))
        return sentence[1] if sentence and len(sentence[1]) <= MAX_ADVICE_CHARACTERS else ""


def _advised(policy: Policy, *lines: str) -> Policy:
    return replace(policy, advice=tuple(dict.fromkeys([*policy.advice, *lines]))[-MAX_ADVICE:])
