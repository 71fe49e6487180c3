"""The format's twelve rules."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

from msgspec import Struct

from omni.definitions.fields import nearest
from omni.protocols.graph import Graph, Producer, reached
from omni.protocols.model import Fault, Protocol, Step
from omni.protocols.sections import Section

MAX_MISNAMED = 100  # that are reported, since each is compared with every known name
Broken = Iterator[tuple[str, str, str]]  # the rule, the place and the problem


class Lines(Struct):
    """Where things stand in the file. A place is an id, or words such as "locate needs bug"."""

    ids: list[tuple[str, int]] = []
    places: dict[str, int] = {}


def broken_rules(protocol: Protocol, sections: Sequence[Section], lines: Lines) -> list[Fault]:
    faults = [*_repeated_ids(lines), *islice(_anchors(protocol, sections), MAX_MISNAMED)]
    broken = [*_unexplained(protocol, sections)]
    if len({step.id for step in protocol.leaves}) == len(protocol.leaves):  # or there is no telling which is meant
        graph = Graph(protocol)
        broken += [*islice(_names(graph), MAX_MISNAMED), *_cycles(graph), *_shared_outputs(protocol)]
        if not graph.cycle:
            broken += [*_loops(graph), *_races(graph), *_loose_ends(graph), *_inputs(protocol), *_outputs(protocol)]
    return faults + [Fault(lines.places.get(place, 1), rule, problem) for rule, place, problem in broken]


def _repeated_ids(lines: Lines) -> Iterator[Fault]:
    first: dict[str, int] = {}
    for name, line in sorted(lines.ids, key=lambda one: one[1]):
        if name in first:
            yield Fault(line, "V1", f"The id `{name}` is used on line {first[name]} too. Rename one.")
        first.setdefault(name, line)


def _anchors(protocol: Protocol, sections: Sequence[Section]) -> Iterator[Fault]:
    ids = {
        "Step": {step.id for step, _ in protocol.outline},
        "Invariant": {one.id for one in protocol.invariants},
        "Corruption": {one.id for one in protocol.corruption_modes},
    }
    first: dict[str, int] = {}
    for one in sections:
        heading = f"`## {one.kind}: {one.id[:70]}`"
        if one.id not in ids[one.kind]:
            fix = _guess(one.id, ids[one.kind]) or "Declare it, or reword the heading."
            yield Fault(one.line, "V7", f"{heading} names nothing in the front matter. {fix}")
        elif first.setdefault(heading, one.line) != one.line:
            yield Fault(one.line, "V7", f"{heading} is on line {first[heading]} too. Join the two.")


def _unexplained(protocol: Protocol, sections: Sequence[Section]) -> Broken:
    explained = {one.id for one in sections if one.kind == "Step"}
    for step in protocol.leaves:
        if not step.applies and step.id not in explained:
            yield "V6", step.id, f"`{step.id}` has no instructions. Add a `## Step: {step.id}` section, or `applies`."


def _names(graph: Graph) -> Broken:
    contract = graph.protocol.contract
    known = {*graph.producers, *contract.inputs}
    for name in {*contract.inputs} - {*contract.outputs}:
        for one in graph.producers.get(name, ()):
            fix = "Rename the yield, or add it to the postcondition."
            yield "V2", f"{one.step} yields {name}", f"`{one.step}` yields the input `{name}`. {fix}"
    for step in graph.steps.values():
        for name in {*step.needed} - known:
            fix = _guess(name, known) or "Yield it from a step, or add it to the precondition."
            yield "V3", f"{step.id} needs {name}", f"`{step.id}` needs `{name}`, which nothing yields. {fix}"


def _cycles(graph: Graph) -> Broken:
    fix = "Mark the need that points back with `feedback: true`."
    if cycle := graph.cycle:
        yield "V4", cycle[0], f"These steps wait for each other: {' → '.join(cycle)}. {fix}"
    for step in graph.steps.values():
        for name in (name for need in step.needs if need.kind == "required" for name in need.names):
            if name in graph.producers and not graph.others(name, step) and name not in graph.protocol.contract.inputs:
                yield "V4", f"{step.id} needs {name}", f"`{step.id}` waits for its own `{name}`. Remove the need."


def _loops(graph: Graph) -> Broken:
    contract = graph.protocol.contract
    for step in graph.steps.values():
        for name in (need.names[0] for need in step.needs if need.kind == "feedback"):
            place = f"{step.id} needs {name}"
            if name in (*contract.inputs, *contract.outputs):
                yield "V5", place, f"The feedback `{name}` is in the contract. Loop on a work product instead."
            for one in graph.producers.get(name, ()):
                if one.step not in graph.downstream[step.id]:
                    problem = f"The feedback `{name}` comes from `{one.step}`, which is not downstream of `{step.id}`."
                    yield "V5", place, f"{problem} Make it an ordinary need, or yield it later."


def _shared_outputs(protocol: Protocol) -> Broken:
    for step in protocol.leaves:
        owners: dict[str, str] = {}
        for option, name in ((one, each) for one in step.options for each in one.yields):
            if name in protocol.contract.outputs and owners.setdefault(name, option.id) != option.id:
                problem = f"The options `{owners[name]}` and `{option.id}` both yield the output `{name}`."
                yield "V8", option.id, f"{problem} Give each its own, or move it to the step's `yields`."


def _races(graph: Graph) -> Broken:
    def clash(pairs: Iterator[tuple[Producer, Producer]]) -> tuple[str, str] | None:
        return next(((one.step, other.step) for one, other in pairs if not graph.are_exclusive(one, other)), None)

    for name in graph.protocol.contract.outputs:
        if both := clash(combinations(graph.producers.get(name, ()), 2)):
            fix = "Keep one, or put them behind different options of one group."
            yield "V9", f"{both[1]} yields {name}", f"`{both[0]}` and `{both[1]}` can both yield `{name}`. {fix}"
    for step in graph.steps.values():
        for need in (need for need in step.needs if need.kind == "any_of"):
            sides = combinations(filter(None, map(graph.producers.get, dict.fromkeys(need.names))), 2)
            if both := clash(pair for one, other in sides for pair in product(one, other)):
                problem = f"More than one of this `any_of` can exist, from `{both[0]}` and `{both[1]}`."
                fix = "Need them one by one, or put them behind different options of one group."
                yield "V10", f"{step.id} needs {need.names[0]}", f"{problem} {fix}"


def _loose_ends(graph: Graph) -> Broken:
    contract = graph.protocol.contract
    links = [(edge.source.step, edge.target) for edge in graph.edges]
    links += [(loop.source, loop.target) for loop in graph.loops]
    exits = (one.step for name in contract.outputs for one in graph.producers.get(name, ()))
    for name in graph.steps.keys() - reached((step.id for step in graph.entries), links):
        yield "V11", name, f"No entry step leads to `{name}`. Let it need an input, or what an earlier step yields."
    for name in graph.steps.keys() - reached(exits, ((there, here) for here, there in links)):
        yield "V11", name, f"`{name}` leads to no output. Let a later step need what it yields, or remove it."
    used = {*contract.inputs, *contract.outputs, *(name for step in graph.steps.values() for name in step.needed)}
    for name in graph.producers.keys() - used:
        fix = "Need it in a step, add it to the postcondition, or remove it."
        yield "V11", f"{graph.producers[name][0].step} yields {name}", f"No step needs `{name}`. {fix}"


def _inputs(protocol: Protocol) -> Broken:
    needs = [need for step in protocol.leaves for need in step.needs]
    awaited = {name for need in needs if need.is_awaited for name in need.names}
    welcome = {name for need in needs if need.kind == "optional" for name in need.names}
    for name in protocol.contract.inputs:
        place = f"precondition {name}"
        if name not in awaited | welcome:
            yield "V12", place, f"No step needs the input `{name}`. Remove it, or need it in a step."
        elif name in awaited and name in protocol.contract.optional:
            yield "V12", place, f"The input `{name}` is optional, but a step requires it. Write it as a plain name."
        elif name not in awaited and name in protocol.contract.required:
            yield "V12", place, f"No step requires the input `{name}`. Write it as {{ref: {name}, optional: true}}."


def _outputs(protocol: Protocol) -> Broken:
    contract, leaves = protocol.contract, protocol.leaves
    for name in {*contract.plain_outputs} - {name for step in leaves for name in step.yields}:
        yield "V12", f"postcondition {name}", f"No step has the output `{name}` in its own `yields`. Add it to one."
    for name in contract.groups.keys() - {step.group for step in leaves}:
        yield "V12", f"postcondition {name}", f"No step has outcomes of the group `{name}`. Add them, or remove it."
    for step in leaves:
        for name in {*step.yields} & {*contract.outputs} - {*contract.plain_outputs}:
            fix = "Yield it from an option of that group."
            yield "V12", f"{step.id} yields {name}", f"`{name}` is one of an output group's members. {fix}"
        if step.group in contract.groups:
            yield from _members(step, contract.groups[step.group])
        elif any(name in contract.outputs for option in step.options for name in option.yields):
            fix = f"Add {{group: {step.group}, one_of: [...]}} to the postcondition."
            yield "V12", step.id, f"The group `{step.group}` yields outputs, but is not in the contract. {fix}"


def _members(step: Step, members: Sequence[str]) -> Broken:
    for option in step.options:
        if (number := len({*option.yields} & {*members})) != 1:
            yield "V12", option.id, f"`{option.id}` yields {number} of {', '.join(members)}. Yield exactly one."
    for name in {*members} - {name for option in step.options for name in option.yields}:
        fix = "Add an option that does, or remove it from the group."
        yield "V12", f"postcondition {step.group}", f"No option of `{step.group}` yields `{name}`. {fix}"


def _guess(name: str, known: set[str]) -> str:
    meant = nearest(name[:70], sorted(known))
    return meant and f"Did you mean `{meant}`?"
