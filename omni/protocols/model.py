"""What a PROTOCOL.md comes to."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

Evidence = Literal["passes", "fails", "absent"]  # what a step's command did; a project may have no check
Leading = Literal["answer", "locate", "change", "skip"]  # a step's work under the guided strategy
DEFAULT_LOOPS = 3


class Fault(Struct, frozen=True, order=True):
    line: int
    rule: str  # V1 to V12, "shape", or "warning" for what leaves the file valid
    problem: str  # with the fix

    def __str__(self) -> str:
        return f"line {self.line}: {self.rule}: {self.problem}"


class Need(Struct, frozen=True):
    kind: Literal["required", "optional", "feedback", "any_of"]
    names: tuple[str, ...]
    when: str = ""
    max_loops: int = DEFAULT_LOOPS

    @property
    def is_awaited(self) -> bool:
        return self.kind in ("required", "any_of")


class Option(Struct, frozen=True):
    id: str
    when: str
    yields: tuple[str, ...]
    taken_if: tuple[Evidence, ...] = ()


class Step(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    intent: str
    instructions: str = ""
    steps: tuple["Step", ...] = ()  # of a composite
    needs: tuple[Need, ...] = ()
    yields: tuple[str, ...] = ()
    group: str = ""
    options: tuple[Option, ...] = ()
    applies: tuple[str, ...] = ()
    agent: str = ""
    model: str = ""
    command: str = ""
    runs_check: bool = False
    is_read_only: bool = False
    leading: Leading | None = None
    failure: str = ""  # why the run does not count as done, if it comes through this step

    @property
    def uses_model(self) -> bool:
        return self.model != "none"

    @property
    def is_mechanical(self) -> bool:
        """Under the guided strategy, no model writes what it yields."""
        return not self.uses_model or self.leading in ("locate", "skip")

    @property
    def has_evidence(self) -> bool:
        return bool(self.command) or self.runs_check

    @property
    def needed(self) -> list[str]:
        return list(dict.fromkeys(name for need in self.needs for name in need.names))

    def made(self, option: Option | None) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.yields, *(option.yields if option else ()))))

    def walk(self, depth: int = 0) -> Iterator[tuple["Step", int]]:
        yield self, depth
        for step in self.steps:
            yield from step.walk(depth + 1)


class Guard(Struct, frozen=True):
    """An invariant or a corruption mode."""

    id: str
    text: str
    detail: str = ""
    command: str = ""


class Contract(Struct, frozen=True):
    required: tuple[str, ...]
    optional: tuple[str, ...]
    plain_outputs: tuple[str, ...]
    groups: dict[str, tuple[str, ...]]
    defaults: dict[str, str]  # the command that supplies an input which was not given
    commands: dict[str, str]  # the command that must accept an artifact

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*self.required, *self.optional)

    @property
    def outputs(self) -> tuple[str, ...]:
        return (*self.plain_outputs, *(name for members in self.groups.values() for name in members))


class Protocol(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    intent: str
    contract: Contract
    steps: tuple[Step, ...]
    invariants: tuple[Guard, ...] = ()
    corruption_modes: tuple[Guard, ...] = ()

    @property
    def outline(self) -> list[tuple[Step, int]]:
        """Every step with its depth, in the file's order."""
        return [one for step in self.steps for one in step.walk()]

    @property
    def leaves(self) -> list[Step]:
        return [step for step, _ in self.outline if not step.steps]
