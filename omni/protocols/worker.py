"""The child engine of one step: what it is told, and holding it to what it must yield."""

import re
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from omni.config.bundled import prompt
from omni.core.events import Notice
from omni.core.messages import ToolCall
from omni.core.text import clip
from omni.core.tool import Effect
from omni.definitions.kinds import Agent, Definition, Library
from omni.engine import Stop, Turn
from omni.protocols.model import Guard, Leading, Protocol, Step
from omni.protocols.replies import Delivery, Undelivered, asked_for, asked_outcome, delivery_in, without_outcome
from omni.steering.budgets import StepBudget
from omni.steering.check import weakened
from omni.subagents.child import Child

SECOND_CHANCES = 2
BYTES_A_TOKEN_OF_WINDOW = 1.5  # so the products take about half of it
LED_BYTES = 9000  # of products, for a model that is led
LED_NOTE_BYTES = 600
_READERS = ("read_file", "glob", "grep")
_CHANGES_CODE = r"(?i)\s*(?:fix|repair|mend|implement|refactor|rename|change|edit|patch)\b"


def agent_for(step: Step, protocol: Protocol, file: Definition, library: Library) -> Agent:
    base = library.agents.get(step.agent) or Agent(name="", description="", body="", path=file.path, origin=file.origin)
    around = [one.instructions for one, _ in protocol.outline if step in (inner for inner, _ in one.walk())]
    parts = [
        base.body,
        prompt("protocols/step", protocol=protocol.intent, title=step.title, intent=step.intent),
        *around,
        _guards("invariants", protocol.invariants),
        _guards("corruption-modes", protocol.corruption_modes),
    ]
    readers = tuple(filter(base.limits.has, _READERS))
    return replace(
        base,
        name=step.id,
        body="\n\n".join(filter(None, parts)),
        limits=replace(base.limits, tools=readers) if step.is_read_only else base.limits,
        model=step.model or base.model,
        model_is_optional=base.model_is_optional and not step.model,
        kept_tasks=0,
        skills=tuple(dict.fromkeys((*base.skills, *step.applies))),
    )


def _guards(kind: str, guards: tuple[Guard, ...]) -> str:
    listed = "\n".join(f"- {one.text} {' '.join(one.detail.split())}".rstrip() for one in guards)
    return listed and prompt(f"protocols/{kind}", items=listed)


class Given(Struct, frozen=True):
    """What a step starts with."""

    products: dict[str, str]
    inputs: Collection[str]  # which of them are in the user's own words
    evidence: Collection[str]  # and which the harness made

    def request(self, step: Step) -> str:
        """For the guided strategy, which gathers its own evidence, and takes each name in a request as its subject."""
        said = [text for name, text in self.products.items() if name in self.inputs]
        notes = [text for name, text in self.products.items() if name not in (*self.inputs, *self.evidence)]
        return "\n\n".join([*(said or [step.intent]), *(clip(text, LED_NOTE_BYTES) for text in notes)])


class Worker(Child):
    def __init__(self, agent: Agent, parent: Turn, step: Step, given: Given) -> None:
        super().__init__(agent, parent, {})
        self._step, self._given = step, given
        self.guards_tests = False
        self.delivery: Delivery | None = None
        self.unseen: list[str] = []  # the products of which it was shown only a part
        self._chances, self._kept, self._told = SECOND_CHANCES, "", ""

    async def before_turn(self, turn: Turn) -> Stop | None:
        step, is_led = self._step, turn.is_led
        leading = _leading(step)
        if is_led and leading == "skip":
            turn.answer = prompt("protocols/skipped")
            self.delivery = Delivery(
                option := next(iter(step.options), None), dict.fromkeys(step.made(option), turn.answer)
            )
            return Stop("done")
        room = int(turn.engine.provider.info.window * BYTES_A_TOKEN_OF_WINDOW)
        shown = _fitted(self._given.products, min(room, LED_BYTES) if is_led else room)
        self._told = "\n\n".join(
            [*(prompt("protocols/product", name=k, text=v) for k, v in shown.items()), asked_for(step)]
        )
        turn.note(self._told)
        # These are for the guided strategy, which may also take over in the middle of the step.
        turn.request = "\n".join([self._given.request(step), step.instructions])  # which may ask for tests to change
        turn.failures = self._parent.failures
        turn.job = "answer" if leading == "skip" else leading
        turn.aim = self._given.request(step) if leading in ("change", "locate") else self._told
        if not is_led or turn.job == "answer":
            self.unseen = [name for name, text in shown.items() if text != self._given.products[name]]
        return None

    async def before_request(self, turn: Turn) -> Stop | None:
        """The limit on steps is for the whole run."""
        for hook in self._parent.engine.hooks:
            if isinstance(hook, StepBudget) and (stop := await hook.before_request(self._parent)):
                return stop
        self._parent.steps += 1
        return await super().before_request(turn)

    async def before_call(self, turn: Turn, call: ToolCall, only_reads: bool) -> None:
        """Steps read side by side. The first to change anything has the project to itself until it ends."""
        await super().before_call(turn, call, only_reads)
        if not only_reads and turn.engine.executor.tools[call.name].effect in (
            Effect.WRITE,
            Effect.EXECUTE,
            Effect.EXTERNAL,
        ):
            await self.tenure.keep()

    async def before_finish(self, turn: Turn) -> Stop | None:
        if turn.is_idle and self.guards_tests and (what := weakened(turn)):
            return self._restore_tests(turn, what)
        if not turn.is_idle or self._step.has_evidence or turn.refusal:
            return None
        try:
            reply = turn.answer if not self._kept else f"{self._kept}\n\n{_as_outcome(turn.answer)}"
            self.delivery = delivery_in(reply, self._step)
        except Undelivered as lack:
            if not self._chances:
                return Stop("unfinished", f"Its reply does not keep the contract: {lack}.")
            self._ask_again(turn, lack, reply)
        return None

    def _restore_tests(self, turn: Turn, what: str) -> Stop | None:
        """At once, since a later step or a resumed run would take the weakened tests for the real ones."""
        turn.revert(turn.changes)
        if not self._chances:
            return Stop("unfinished", f"It weakened the tests, so its changes were taken back. {what}")
        self._chances -= 1
        turn.emit(Notice(f"Took its changes back. {what}", "warning"))
        turn.note(prompt("protocols/weakened", what=what))
        return None

    def _ask_again(self, turn: Turn, lack: Undelivered, reply: str) -> None:
        self._chances -= 1
        self._kept = without_outcome(reply) * lack.is_outcome
        wanted = (
            prompt("protocols/only-outcome", ask=asked_outcome(self._step)) if self._kept else asked_for(self._step)
        )
        turn.emit(Notice(f"Asking again, as the reply does not keep the contract: {lack}."))
        turn.note(again := prompt("protocols/again", lack=lack, ask=wanted))
        turn.job, turn.aim = (
            "answer",
            f"{clip(self._kept, LED_BYTES)}\n\n{wanted}" if self._kept else f"{self._told}\n{again}",
        )


def _as_outcome(reply: str) -> str:
    """Asked for the outcome alone, a model may well give the bare word."""
    return reply if without_outcome(reply) != reply.strip() else f"OUTCOME: {reply.strip()}"


def _leading(step: Step) -> Leading:
    return step.leading or ("change" if re.match(_CHANGES_CODE, step.title) and not step.is_read_only else "answer")


def _fitted(products: dict[str, str], room: int) -> dict[str, str]:
    """Short ones stay whole, and long ones share what is left."""
    fitted = {}
    for number, name in enumerate(sorted(products, key=lambda name: len(products[name]))):
        fitted[name] = clip(products[name], max(room // (len(products) - number), LED_NOTE_BYTES))
        room -= len(fitted[name].encode())
    return {name: fitted[name] for name in products}
