"""How far a run has come, and what may start next. It is folded from events, so a resumed run is built the same way."""

from collections import Counter
from collections.abc import Sequence

from omni.core import events as ev
from omni.protocols.graph import Graph, Loop
from omni.protocols.model import Need, Protocol, Step
from omni.protocols.reading import read_protocol

_SETTLED = ("complete", "skipped")


class Progress:
    def __init__(self, protocol: Protocol, inputs: dict[str, str]) -> None:
        self.protocol, self.inputs, self.graph = protocol, inputs, Graph(protocol)
        self.looped: Counter[tuple[str, str]] = Counter()  # by the step that ran again, and the product that made it
        self._steps: dict[str, ev.ProtocolStep] = {}  # the latest news of each
        self._feedback: dict[str, dict[str, str]] = {}  # by the step that it is for

    def state(self, step: str) -> ev.ProtocolStepState:
        return self._steps[step].state if step in self._steps else "pending"

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.ProtocolStep):
            self._steps[event.step] = event
        elif isinstance(event, ev.ProtocolLoop):
            feedback = {name: text for name in event.products if (text := self.product(name)) is not None}
            for step in (event.step, *self.graph.downstream[event.step]):
                self._steps.pop(step, None)
                self._feedback.pop(step, None)
            self._feedback[event.step] = feedback
            self.looped.update((event.step, name) for name in feedback)

    def product(self, name: str, reader: str = "") -> str | None:
        """What the steps have made of it, or else the input. A `reader` gets only what is upstream of it."""
        makers = (one.step for one in self.graph.producers.get(name, ()) if one.step != reader)
        made = [self._steps[step].products for step in dict.fromkeys(makers) if self.state(step) == "complete"]
        texts = [products[name] for products in made if name in products]
        return "\n\n".join(texts) if texts else self.inputs.get(name)

    def given_to(self, step: Step) -> dict[str, str]:
        forward = (name for need in step.needs if need.kind != "feedback" for name in need.names)
        found = {name: text for name in forward if (text := self.product(name, step.id)) is not None}
        return found | self._feedback.get(step.id, {})

    @property
    def outputs(self) -> dict[str, str]:
        """An input of the same name does not count."""
        made = {name for one in self._steps.values() for name in one.products}
        return {name: self.product(name) or "" for name in self.protocol.contract.outputs if name in made}

    def due_loops(self) -> list[Loop]:
        """Those of one step: the earliest that a later step has sent back."""
        due = [one for one in self.graph.loops if one.need.names[0] in self._products_of(one.source)]
        outermost = max((one.target for one in due), key=lambda step: len(self.graph.downstream[step]), default="")
        return [one for one in due if one.target == outermost]

    def ready(self) -> list[Step]:
        """Once a loop is due, nothing starts that it would discard, unless that is what the feedback leads to."""
        downstream, due = self.graph.downstream, self.due_loops()
        feedback = {one.need.names[0] for one in due}
        readers = {edge.target for edge in self.graph.edges if feedback.intersection(edge.products)}
        doomed = {step for one in due for step in downstream[one.target]}
        doomed -= readers.union(*(downstream[step] for step in readers))
        return [step for step in self._waiting() if step.id not in doomed and self.can_start(step)]

    def can_start(self, step: Step) -> bool:
        return all(self._is_met(need, step) for need in step.needs if need.is_awaited)

    def unreachable(self) -> list[Step]:
        """They wait for something that can no longer come."""
        return [
            step
            for step in self._waiting()
            if any(need.is_awaited and self._is_met(need, step) is False for need in step.needs)
        ]

    def broken_contract(self) -> str:
        contract, outputs = self.protocol.contract, self.outputs
        if missing := [name for name in contract.plain_outputs if name not in outputs]:
            return f"The run ended without the output `{missing[0]}`: the branch that it took does not yield that."
        for group, members in contract.groups.items():
            if (number := len(outputs.keys() & members)) != 1:
                return f"The run ended with {number} outcomes of `{group}`, and must have one of {', '.join(members)}."
        return ""

    def rows(self) -> tuple[ev.StepRow, ...]:
        return tuple(
            ev.StepRow(step.id, step.title, depth, self._state_of(step), tuple(self._products_of(step.id)))
            for step, depth in self.protocol.outline
        )

    def reopen(self) -> None:
        """For a resumed run: what did not finish is done again, and each loop has its rounds anew."""
        self._steps = {step: one for step, one in self._steps.items() if one.state == "complete"}
        self.looped.clear()

    def _waiting(self) -> list[Step]:
        return [step for step in self.graph.steps.values() if step.id not in self._steps]

    def _products_of(self, step: str) -> dict[str, str]:
        return self._steps[step].products if step in self._steps else {}

    def _is_met(self, need: Need, step: Step) -> bool | None:
        """`None` while a step that may yield it has yet to end."""
        if any(self.state(one.step) not in _SETTLED for name in need.names for one in self.graph.others(name, step)):
            return None
        return any(self.product(name, step.id) is not None for name in need.names)

    def _state_of(self, step: Step) -> ev.ProtocolStepState:
        states = {self._state_of(one) for one in step.steps} or {self.state(step.id)}
        if "failed" in states or len(states) == 1:
            return "failed" if "failed" in states else states.pop()
        if states <= {*_SETTLED}:
            return "complete"
        return "active" if states & {"active", "complete"} else "pending"


def replayed(events: Sequence[ev.Event], protocol: Protocol) -> Progress:
    """A run, from its first start. A step that the file has since changed is forgotten, with all that follows it."""
    progress, then = Progress(protocol, {}), {}
    for event in events:
        match event:
            case ev.ProtocolStart():
                old = read_protocol(event.text).protocol
                progress.inputs, then = event.inputs, {step.id: step for step in old.leaves} if old else {}
                progress.reopen()
            case ev.ProtocolStep() if (step := progress.graph.steps.get(event.step)) and step == then.get(step.id):
                if step in progress.unreachable() if event.state == "skipped" else progress.can_start(step):
                    progress.apply(event)
            case ev.ProtocolLoop() if event.step in progress.graph.steps:
                progress.apply(event)
    return progress
