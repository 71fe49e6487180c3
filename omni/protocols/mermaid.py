"""The format's two diagrams. Their order and spacing are fixed by the format."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

from omni.core.errors import ConfigError
from omni.core.events import StepRow
from omni.protocols.graph import Edge, Graph, Producer
from omni.protocols.model import Protocol, Step

_COLOURS = {"complete": "#1a7f37", "active": "#bf8700", "pending": "#57606a"}
_OWN_COLOURS = {"skipped": "#8c959f", "failed": "#cf222e"}  # the format has none for these
NO_RUN = "baseline — no run in progress"


def activity_view(protocol: Protocol) -> str:
    """Raises `ConfigError` if two states would have one id."""
    return "\n  ".join(["stateDiagram-v2", *_Diagram(Graph(protocol)).lines()])


def state_view(protocol: Protocol, status: str, rows: Sequence[StepRow]) -> str:
    colours = _COLOURS | {state: one for state, one in _OWN_COLOURS.items() if any(r.state == state for r in rows)}
    lines = [activity_view(protocol), f"%% status: {_label(status)}"]
    lines += [f"classDef {state} fill:{colour},color:#fff" for state, colour in colours.items()]
    return "\n  ".join([*lines, *(f"class {_id(row.id)} {row.state}" for row in rows)])


def _id(name: str) -> str:
    return name.replace("-", "_")


def _label(text: str) -> str:
    return " ".join(text.split()).replace(";", ",")


class _Diagram:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._protocol = graph, graph.protocol
        plain = [edge for edge in graph.direct_edges if not edge.source.option]
        leaving = Counter(edge.source.step for edge in plain)
        self._forks = [name for name in graph.steps if leaving[name] > 1]
        self._joins = [name for name in graph.steps if self._must_wait([e.source for e in plain if e.target == name])]
        ids = Counter(step.id for step, _ in self._protocol.outline)
        ids.update(step.group for step in graph.steps.values() if step.group)
        ids.update([*(f"{name}-fork" for name in self._forks), *(f"{name}-join" for name in self._joins)])
        if repeated := [name for name, uses in ids.items() if uses > 1]:
            raise ConfigError(f"The diagram would have two states named `{repeated[0]}`. Rename that step or group.")

    def _must_wait(self, sources: list[Producer]) -> bool:
        return not all(self._graph.are_exclusive(*pair) for pair in combinations(sources, 2))

    def lines(self) -> Iterator[str]:
        yield f"%% protocol: {self._protocol.name} — derived from the canonical model"
        yield from self._states(self._protocol.steps)
        yield from (f"state {_id(name)}_fork <<fork>>" for name in self._forks)
        yield from (f"state {_id(name)}_join <<join>>" for name in self._joins)
        yield from (f"[*] --> {_id(step.id)} : {self._requirements(step)}" for step in self._graph.entries)
        for step in self._graph.steps.values():
            yield from self._ways_on(step)
        yield from (f"{_id(name)}_join --> {_id(name)}" for name in self._joins)
        for loop in self._graph.loops:
            yield f"{_id(loop.source)} --> {_id(loop.target)} : {_label(loop.need.when) or loop.need.names[0]}"

    def _states(self, steps: Sequence[Step]) -> Iterator[str]:
        for step in steps:
            title = " ".join(step.title.replace('"', "#quot;").splitlines())  # or it would end the state early
            yield f'state "{title}" as {_id(step.id)}' + " {" * bool(step.steps)
            if step.steps:
                inside = {one.id for one in step.steps}
                led = {edge.target for edge in self._graph.direct_edges if edge.source.step in inside}
                firsts = (f"[*] --> {_id(one.id)}" for one in step.steps if one.id not in led)
                yield from (f"  {line}" for line in (*self._states(step.steps), *firsts))
                yield "}"
            if skills := step.applies:
                yield f"note right of {_id(step.id)} : applies skill{'s' * (len(skills) > 1)} {', '.join(skills)}"
            if step.group:
                yield f"state {_id(step.group)} <<choice>>"

    def _requirements(self, entry: Step) -> str:
        contract = self._protocol.contract
        if len(self._graph.entries) == 1:
            optional = f" — optionally {', '.join(contract.optional)}" * bool(contract.optional)
            return f"requires {', '.join(contract.required)}{optional}"
        own = [name for name in entry.needed if name in contract.required]
        return f"requires {', '.join(own)}" if own else "start"

    def _ways_on(self, step: Step) -> Iterator[str]:
        here, choice = _id(step.id), _id(step.group)
        start = f"{here}_fork" if step.id in self._forks else here
        if start != here:
            yield f"{here} --> {start}"
        yield from (f"{start} --> {to} : {', '.join(edge.products)}" for edge, to in self._edges(Producer(step.id)))
        if choice:
            yield f"{here} --> {choice}"
        for option in step.options:
            yield from (
                f"{choice} --> {to} : {_label(option.when)}" for _, to in self._edges(Producer(step.id, option))
            )
            if outputs := self._outputs(option.yields):
                yield f"{choice} --> [*] : {_label(option.when)} — produces {outputs}"
        if outputs := self._outputs(step.yields):
            yield f"{here} --> [*] : produces {outputs}"

    def _edges(self, source: Producer) -> Iterator[tuple[Edge, str]]:
        leaving = (edge for edge in self._graph.direct_edges if edge.source == source)
        return ((edge, _id(edge.target) + "_join" * (edge.target in self._joins)) for edge in leaving)

    def _outputs(self, names: Sequence[str]) -> str:
        return ", ".join(name for name in names if name in self._protocol.contract.outputs)
