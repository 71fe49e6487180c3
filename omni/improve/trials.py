"""One task, one model, one policy, one seed. Results are kept, so a stopped run goes on where it was."""

import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from omni import __version__
from omni.core.commands import Submit
from omni.core.errors import ConfigError, OmniError, ProviderError, StorageError, ToolError
from omni.core.events import SessionIdle
from omni.core.files import append_line
from omni.core.messages import UserMessage
from omni.core.policy import Policy, Strategy
from omni.core.provider import ModelInfo, Request, Sampling
from omni.core.text import after_thinking
from omni.improve.copies import session_in_copy
from omni.improve.judging import fault_in, is_solved
from omni.improve.tasks import Task, files_under
from omni.session.session import Session
from omni.store.outcomes import outcomes
from omni.store.trace import read_trace

MAX_ERRORS_IN_A_ROW = 3


class Result(Struct, frozen=True, kw_only=True):
    key: str
    task: str
    solved: bool
    status: str
    seconds: float
    tokens: int
    cost: float
    troubles: dict[str, str]  # an example of each kind
    session: str
    hash: str  # the last of its trace


class Spent(OmniError):
    """The run's time or money is used up."""


class Budget:
    def __init__(self, seconds: float | None, dollars: float | None) -> None:
        self._deadline = time.monotonic() + seconds if seconds else None
        self.dollars = dollars

    def charge(self, cost: float) -> None:
        if self.dollars is not None:
            self.dollars -= cost

    def require(self, seconds: float) -> None:
        """A trial that was cut short would be no evidence, so none starts that might not fit."""
        if self._deadline and time.monotonic() + seconds > self._deadline:
            raise Spent("The time is used up; --max-time gives more.")
        self.require_money()

    def require_money(self) -> None:
        if self.dollars is not None and self.dollars <= 0:
            raise Spent("The money is used up; --max-cost gives more.")


class Bench:
    """Runs trials of the model of `session`, which stays open for that model's sake and holds no conversation."""

    def __init__(self, session: Session, budget: Budget, task_seconds: float, tell: Callable[[str], None]) -> None:
        self.session, self.setup, self.budget, self.tell = session, session.setup, budget, tell
        self.model: ModelInfo = session.engine.provider.info
        self._seconds, self._path = task_seconds, self.setup.paths.trials / "results.jsonl"
        self._known = _read_results(self._path)
        self._usable: dict[str, bool] = {}
        self._told: set[str] = set()
        self._is_warm, self._errors = False, 0

    def forget(self) -> None:
        self._known = {}

    async def strategy(self, policy: Policy) -> Strategy:
        """The one that real turns would use under this policy, found by the probe if need be."""
        return policy.strategy or await self.session.parts.adapter.suited_strategy(self.session.between_turns())

    async def usable(self, tasks: list[Task]) -> list[Task]:
        """Leaves out those that cannot be judged here, as when Node is not installed."""
        for task in tasks:
            if task.digest not in self._usable:
                fault = await fault_in(self.setup, task)
                self._usable[task.digest] = not fault
                if fault:
                    self.tell(f"Leaving out {task.name}: {fault}")
        if not (found := [task for task in tasks if self._usable[task.digest]]):
            raise ConfigError("No task can be used. `omni eval verify` says why.")
        return found

    async def ask(self, text: str, sampling: Sampling) -> str:
        self.budget.require(0)
        turn = self.session.between_turns()
        request = Request("", [UserMessage(text)], (), sampling, brief=True)
        reply = await turn.ask_aside("Asking the model", request)
        self.budget.charge(turn.cost)
        return after_thinking(reply.text)

    async def run(self, task: Task, policy: Policy, seed: int, label: str) -> Result:
        """`policy` names its strategy, so that no trial steps down or changes the model's profile."""
        options, info = self.setup.options, self.model
        about = (
            __version__,
            info.label,
            info.endpoint,
            info.digest,
            info.window,
            options.think or self.setup.settings.think,
        )
        limits = (self._seconds, options.max_steps, self.setup.settings.steering)
        key = sha256(msgspec.json.encode([about, limits, policy, task.digest, seed])).hexdigest()[:24]
        if not (result := self._known.get(key)):
            self.budget.require(self._seconds)
            if not self._is_warm:  # loading the model must not count against the first task
                self._is_warm = True
                await self.ask("Say ok.", Sampling(max_tokens=1))
            result = await self._trial(task, policy, seed, key)
            self._keep(result)
        if key not in self._told:
            self._told.add(key)
            self.tell(f"{label}  {task.name}: {'solved' if result.solved else 'failed'} in {result.seconds:.0f} s")
        return result

    async def _trial(self, task: Task, policy: Policy, seed: int, key: str) -> Result:
        options = replace(
            self.setup.options,
            model=self.model.label,
            context=self.model.window,
            strategy=None,
            check=None if task.hidden else task.check,
            allow=(),
            seed=seed,
            hidden=(task.folder,) * bool(task.folder),
            max_time=self._seconds,
            max_cost=self.budget.dollars,
        )
        files = task.files | ({} if task.hidden else task.checks)
        async with session_in_copy(self.setup, files, options, policy) as session:
            session.send(Submit(task.request, literal=True))
            async with aclosing(session.events()) as events:
                async for event in events:
                    if isinstance(event, SessionIdle):
                        break
            session.engine.executor.context.shell.close()
            try:
                left = dict(files_under(session.setup.paths.project))
            except (ToolError, OSError):
                left = files
        records = read_trace(trace := session.setup.paths.traces / f"{session.id}.jsonl").records
        if not ((turn := next(iter(outcomes(records)), None)) and turn.status):
            raise StorageError(f"Cannot save a trial to {trace}. Free some space, and run it again.")
        self.budget.charge(turn.cost)
        if turn.status != "done":
            self.budget.require_money()  # if that cut it short, it is no evidence
        return Result(
            key=key,
            task=task.name,
            solved=await is_solved(self.setup, task, left),
            status=turn.status or "error",
            seconds=turn.seconds,
            tokens=turn.tokens,
            cost=turn.cost,
            troubles=turn.examples,
            session=session.id,
            hash=records[-1].hash,
        )

    def _keep(self, result: Result) -> None:
        """An error may be the server's, so it is tried again in a later run."""
        self._errors = self._errors + 1 if result.status == "error" else 0
        if self._errors >= MAX_ERRORS_IN_A_ROW:
            raise ProviderError(f"{self._errors} trials in a row ended in an error: {result.troubles.get('end:error')}")
        self._known[result.key] = result
        if not self._errors:
            try:
                append_line(self._path, msgspec.json.encode(result))
            except OSError as error:
                raise StorageError(f"Cannot save {self._path}: {error.strerror}.") from error


def _read_results(path: Path) -> dict[str, Result]:
    known = {}
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):  # torn by a crash
                result = msgspec.json.decode(line, type=Result)
                known[result.key] = result
    return known
