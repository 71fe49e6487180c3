"""Doing one step of a run: its model, then its command, then the commands that guard the result."""

import asyncio
from collections.abc import Callable

from msgspec import Struct

from omni.config.bundled import prompt
from omni.core import events as ev
from omni.core.errors import OmniError
from omni.core.text import count, fenced
from omni.definitions.kinds import Definition, Library
from omni.engine import Stop, Turn
from omni.engine.tenure import Tenure, tenure_of
from omni.protocols.commands import Halt, insist, refusal, run_command
from omni.protocols.model import Evidence, Option, Step
from omni.protocols.progress import Progress
from omni.protocols.replies import Delivery
from omni.protocols.worker import Given, Worker, agent_for
from omni.steering.check import Check
from omni.steering.checks.failures import excerpt
from omni.subagents.child import MakeEngine


class Crew(Struct, frozen=True):
    library: Library
    make: MakeEngine
    strict_check: Callable[[], Check]
    check: Check  # the conversation's own


class Steps:
    def __init__(self, turn: Turn, progress: Progress, file: Definition, crew: Crew) -> None:
        self.progress, self._turn, self._file, self._crew = progress, turn, file, crew
        self.caveats: list[str] = []
        self._remarks: list[str] = []  # what the user has typed since the run began
        self.has_kept_invariants = False
        self._is_checked = False  # the check has passed, and nothing can have changed since
        self._tell()

    def mark(self, step: Step, state: ev.ProtocolStepState, delivery: Delivery | None = None, reason: str = "") -> None:
        outcome = delivery.option.id if delivery and delivery.option else ""
        self._tell(ev.ProtocolStep(step.id, step.title, state, outcome, delivery.products if delivery else {}, reason))

    def start(self, step: Step) -> "asyncio.Task[None]":
        """The task raises `Halt` if the step fails."""
        while self._turn.engine.steering:
            self._remarks.append(self._turn.engine.steering.popleft())
            self._turn.emit(ev.TurnSteer(self._remarks[-1]))
        products = self.progress.given_to(step)
        self.mark(step, "active")
        return asyncio.create_task(self._do(step, products))

    def loop(self) -> bool:
        """Sends the run back, if a step has asked for that. Raises `Halt` at the cap."""
        if not (due := self.progress.due_loops()):
            return False
        step, names = self.progress.graph.steps[due[0].target], tuple({one.need.names[0]: 1 for one in due})
        rounds = [(self.progress.looped[step.id, one.need.names[0]] + 1, one.need) for one in due]
        number, need = max(rounds, key=lambda one: one[0] - one[1].max_loops)
        if number > need.max_loops:
            sent = f"`{need.names[0]}` has sent the run back to `{step.id}` {count(need.max_loops, 'time')}"
            raise Halt("unfinished", f"{sent}, which is its x-max-loops.")
        self._tell(ev.ProtocolLoop(step.id, step.title, names, number, need.max_loops))
        return True

    async def keep_invariants(self) -> None:
        for one in self.progress.protocol.invariants:
            if one.command:
                await insist(self._turn, f"The invariant `{one.id}` does not hold", one.command)
        self.has_kept_invariants = True

    async def verdict(self) -> Stop:
        """Of a run that has kept its contract."""
        for step in self.progress.protocol.leaves:
            if step.failure and self.progress.state(step.id) == "complete":
                return Stop("unfinished", step.failure)
        return Stop("done") if self._is_checked else await self._crew.check.verdict(self._turn)

    def _tell(self, event: ev.Event | None = None) -> None:
        if event:
            self.progress.apply(event)
            self._turn.emit(event)
        self._turn.emit(ev.ProtocolProgress(self._file.name, self.progress.rows()))

    async def _do(self, step: Step, products: dict[str, str]) -> None:
        try:
            async with tenure_of(self._turn.engine.executor.alone) as tenure:
                delivery = await self._deliver(step, products, tenure)
                for name, text in delivery.products.items():
                    if command := self.progress.protocol.contract.commands.get(name):
                        await insist(self._turn, f"The output `{name}` is not valid", command, text)
                if tenure.is_kept and (step.uses_model or step.command):
                    self._is_checked &= step.runs_check
                    await self.keep_invariants()
        except OmniError as error:
            self.mark(step, "failed", reason=str(error))
            status = error.stop.status if isinstance(error, Halt) else "error"
            raise Halt(status, f"The step `{step.id}` failed. {error}") from None
        except asyncio.CancelledError:
            self.mark(step, "failed", reason="Interrupted.")
            raise
        self.mark(step, "complete", delivery)

    async def _deliver(self, step: Step, products: dict[str, str], tenure: Tenure) -> Delivery:
        account = ""
        if step.uses_model:
            account, delivery = await self._work(step, products)
            if delivery and not step.has_evidence:
                return delivery
        if not step.has_evidence:
            headed = [f"### {name}\n\n{text}" for name, text in products.items()]
            text = "\n\n".join(headed if len(headed) > 1 else products.values()) or step.intent
            return Delivery(None, dict.fromkeys(step.yields, text))
        await tenure.keep()
        evidence, output = await self._evidence(step, "\n\n".join([account] if account else products.values()))
        option = _option_for(step, evidence)
        if not option and (step.options or evidence != "passes"):
            raise Halt("unfinished", output)
        return Delivery(option, dict.fromkeys(step.made(option), f"{account}\n\n{output}".strip()))

    async def _work(self, step: Step, products: dict[str, str]) -> tuple[str, Delivery | None]:
        progress, library = self.progress, self._crew.library
        if missing := [name for name in step.applies if name not in library.skills]:
            self._turn.emit(ev.Notice(f"`{step.id}` goes on without the skill {', '.join(missing)}.", "warning"))
        graph = progress.graph
        evidence = [
            name for name in products if any(graph.steps[p.step].is_mechanical for p in graph.others(name, step))
        ]
        products = products | ({"user-remarks": "\n".join(self._remarks)} if self._remarks else {})
        given = Given(products, [*progress.inputs, "user-remarks"], evidence)
        agent = agent_for(step, progress.protocol, self._file, library)
        worker = Worker(agent, self._turn, step, given)
        worker.guards_tests = any(one.runs_check for one in progress.protocol.leaves)
        self._turn.emit(ev.Waiting(step.title))
        end = await worker.run(self._crew.make, ev.step_call(step.id), prompt("protocols/task", intent=step.intent), [])
        for name in worker.unseen:
            self.caveats.append(
                f"`{step.id}` saw only the start and the end of `{name}`: it is too long for the model."
            )
            self._turn.emit(ev.Notice(self.caveats[-1], "warning"))
        if end.status != "done":
            raise Halt(end.status, end.reason)
        return end.answer, worker.delivery

    async def _evidence(self, step: Step, stdin: str) -> tuple[Evidence, str]:
        """What the command did, and an account of that."""
        turn, check = self._turn, self._crew.strict_check()
        if step.command:
            passed, output = await run_command(turn, step.command, stdin)
            return _said(step.command, passed, output)
        if not (command := check.command(turn)):
            return "absent", "No test was run: none was found. --check names the command."
        if not (run := await check.run(turn)):
            raise refusal(command)
        self._is_checked = run.passed
        return _said(
            command, run.passed, run.output[-500:].strip() if run.passed else excerpt(run.output, run.failures)
        )


def _said(command: str, passed: bool, output: str) -> tuple[Evidence, str]:
    evidence: Evidence = "passes" if passed else "fails"
    return evidence, f"`{command}` {evidence}." + f"\n\n{fenced(output)}" * bool(output)


def _option_for(step: Step, evidence: Evidence) -> Option | None:
    """With no `x-if`, the first option is for a pass and the second for a failure."""
    if step.options and not any(option.taken_if for option in step.options):
        return {"passes": step.options[0], "fails": step.options[1]}.get(evidence)
    return next((option for option in step.options if evidence in option.taken_if), None)
