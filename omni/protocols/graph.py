"""The order that needs and yields put the steps in."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct

from omni.protocols.model import Need, Option, Protocol, Step

Branches = Mapping[str, set[str]]  # for each step with outcomes, the options that something descends from


class Producer(Struct, frozen=True):
    step: str
    option: Option | None = None


class Edge(Struct, frozen=True):
    source: Producer
    target: str
    products: tuple[str, ...]


class Loop(Struct, frozen=True):
    source: str
    target: str
    need: Need


class Graph:
    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.steps = {step.id: step for step in protocol.leaves}
        self.producers: defaultdict[str, list[Producer]] = defaultdict(list)
        for step in self.steps.values():
            for option in (None, *step.options):
                for name in dict.fromkeys(option.yields if option else step.yields):
                    self.producers[name].append(Producer(step.id, option))
        carried: defaultdict[tuple[Producer, str], set[str]] = defaultdict(set)
        self.loops: list[Loop] = []
        for step in self.steps.values():
            for need in step.needs:
                for name, source in ((each, one) for each in need.names for one in self.others(each, step)):
                    if need.kind == "feedback":
                        self.loops.append(Loop(source.step, step.id, need))
                    else:
                        carried[source, step.id].add(name)
        position = {name: number for number, name in enumerate(self.steps)}
        edges = (Edge(source, target, tuple(sorted(names))) for (source, target), names in carried.items())
        self.edges = sorted(edges, key=lambda edge: (position[edge.source.step], position[edge.target]))
        self.loops.sort(key=lambda loop: (position[loop.source], position[loop.target]))
        self.before: dict[str, set[str]] = {name: set() for name in self.steps}
        for edge in self.edges:
            self.before[edge.target].add(edge.source.step)

    def others(self, name: str, step: Step) -> list[Producer]:
        """A step may well yield a new version of an input that it needs."""
        return [one for one in self.producers.get(name, ()) if one.step != step.id]

    @cached_property
    def cycle(self) -> list[str]:
        """If there is one, nothing below means anything."""
        try:
            TopologicalSorter({name: sorted(before) for name, before in self.before.items()}).prepare()
        except CycleError as error:
            return list(error.args[1])
        return []

    @cached_property
    def order(self) -> list[str]:
        return list(TopologicalSorter(self.before).static_order())

    @cached_property
    def downstream(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {name: set() for name in self.steps}
        for name in reversed(self.order):
            for earlier in self.before[name]:
                found[earlier] |= {name, *found[name]}
        return found

    @cached_property
    def direct_edges(self) -> list[Edge]:
        """Without those that a longer path implies."""
        return [one for one in self.edges if not self.downstream[one.source.step] & self.before[one.target]]

    @cached_property
    def entries(self) -> list[Step]:
        contract = self.protocol.contract
        work = self.producers.keys() - {*contract.inputs, *contract.outputs}
        return [
            step
            for step in self.steps.values()
            if not any(need.is_awaited and work.intersection(need.names) for need in step.needs)
        ]

    def are_exclusive(self, one: Producer, other: Producer) -> bool:
        mine, theirs = self._branches_of(one), self._branches_of(other)
        return any(len(mine[step] | theirs[step]) > 1 for step in mine.keys() & theirs.keys())

    def _branches_of(self, producer: Producer) -> Branches:
        own = {producer.step: {producer.option.id}} if producer.option else {}
        return {**self._branches[producer.step], **own}

    @cached_property
    def _branches(self) -> dict[str, Branches]:
        arriving = defaultdict(list)
        for edge in self.edges:
            arriving[edge.target].append(edge.source)
        found: dict[str, Branches] = {}
        for name in self.order:
            merged: defaultdict[str, set[str]] = defaultdict(set)
            found[name] = merged
            for source in arriving[name]:
                for step, options in found[source.step].items():
                    merged[step] |= options
                if source.option:
                    merged[source.step].add(source.option.id)
        return found


def reached(starts: Iterable[str], links: Iterable[tuple[str, str]]) -> set[str]:
    following = defaultdict(set)
    for here, there in links:
        following[here].add(there)
    found = fresh = set(starts)
    while fresh := {there for here in fresh for there in following[here]} - found:
        found |= fresh
    return found
