"""From a file's text to a protocol, or to all of its faults."""

from typing import get_args

from msgspec import Struct

from omni.core.errors import ConfigError
from omni.core.text import count
from omni.definitions.frontmatter import Invalid, parse
from omni.protocols.model import DEFAULT_LOOPS, Contract, Evidence, Fault, Guard, Leading, Need, Option, Protocol, Step
from omni.protocols.rules import Lines, broken_rules
from omni.protocols.sections import Section, sections_of
from omni.protocols.shape import Findings, Value

MAX_STEPS = 100
MAX_LOOPS = 20
MAX_DEPTH = 20  # of the YAML, which leaves room for six composites inside each other
MAX_COMMAND = 2000
_LEAF_KEYS = (
    *("needs", "yields", "outcomes", "applies"),
    *("x-agent", "x-model", "x-command", "x-check", "x-read-only", "x-guided", "x-fails"),
)


class Reading(Struct, frozen=True):
    protocol: Protocol | None  # if it is valid
    faults: list[Fault]  # with the warnings


def read_protocol(text: str) -> Reading:
    """`text` has LF line ends."""
    try:
        document = parse(text, depth=MAX_DEPTH, mends_prose=False)
    except Invalid as error:
        return Reading(None, [Fault(error.line, "shape", str(error))])
    if document.head is None:
        return Reading(None, [Fault(1, "shape", "There is no front matter. Put it first, between two lines of `---`.")])
    findings = Findings(document)
    sections = sections_of(document.body, text.rstrip().count("\n") - document.body.count("\n") + 1)
    reader = _Reader(sections)
    protocol = reader.protocol(Value(document.values, (), findings))
    faults = sorted({*findings.faults, *(broken_rules(protocol, sections, reader.lines) if findings.is_whole else ())})
    return Reading(protocol if all(one.rule == "warning" for one in faults) else None, faults)


def valid_protocol(text: str, place: object) -> Protocol:
    """Raises `ConfigError`, with every fault."""
    reading = read_protocol(text)
    if not reading.protocol:
        faults = [f"{place}, {fault}" for fault in reading.faults if fault.rule != "warning"]
        raise ConfigError("\n".join([f"The protocol has {count(len(faults), 'fault')}:", *faults]))
    return reading.protocol


class _Reader:
    def __init__(self, sections: list[Section]) -> None:
        self._prose = {(one.kind, one.id): "\n".join(one.lines).strip() for one in sections}
        self.lines = Lines()

    def protocol(self, top: Value) -> Protocol:
        top.has(("name", "description", "protocol"), ("metadata",))
        top["metadata"].entries()
        own = top["protocol"]
        own.has(("spec", "intent", "contract", "steps"), ("invariants", "corruption_modes"))
        own["spec"].one_of("1")
        protocol = Protocol(
            name=top["name"].name(),
            description=top["description"].text(1024),
            intent=own["intent"].text(140),
            contract=self._contract(own["contract"]),
            steps=own["steps"].each(self._step),
            invariants=own["invariants"].each(lambda one: self._guard(one, "Invariant", "rule", "x-command")),
            corruption_modes=own["corruption_modes"].each(lambda one: self._guard(one, "Corruption", "signal")),
        )
        if len(protocol.outline) > MAX_STEPS:
            own["steps"].fault(f"There are over {MAX_STEPS} steps. Split the protocol.")
        elif protocol.steps and not 3 <= len(protocol.steps) <= 7:
            advice = f"It has {count(len(protocol.steps), 'top-level step')}. From 3 to 7 read best."
            own["steps"].fault(advice, "warning", breaks=False)
        return protocol

    def _contract(self, value: Value) -> Contract:
        value.has(("precondition", "postcondition"), ("x-defaults", "x-commands"))
        before, after = value["precondition"].each(self._input, 0), value["postcondition"].each(self._output)
        self.lines.places |= {key: value[key].line for key in ("precondition", "postcondition")}
        contract = Contract(
            required=tuple(name for name, is_optional in before if not is_optional),
            optional=tuple(name for name, is_optional in before if is_optional),
            plain_outputs=tuple(name for name, members in after if members is None),
            groups={name: members for name, members in after if members is not None},
            defaults={name: one.text(MAX_COMMAND) for name, one in value["x-defaults"].entries().items()},
            commands={name: one.text(MAX_COMMAND) for name, one in value["x-commands"].entries().items()},
        )
        for key, known in (("x-defaults", contract.inputs), ("x-commands", (*contract.inputs, *contract.outputs))):
            for name, one in value[key].entries().items():
                if name not in known:
                    one.fault(f"{one.label} is not one of {', '.join(known)}. Correct the name.", breaks=False)
        return contract

    def _input(self, value: Value) -> tuple[str, bool]:
        if is_optional := isinstance(value.raw, dict):
            value.has(("ref", "optional"))
            value["optional"].one_of(True)
        name = (value["ref"] if is_optional else value).name()
        self.lines.places[f"precondition {name}"] = value.line
        return name, is_optional

    def _output(self, value: Value) -> tuple[str, tuple[str, ...] | None]:
        if is_group := isinstance(value.raw, dict):
            value.has(("group", "one_of"))
        name = (value["group"] if is_group else value).name()
        self.lines.places[f"postcondition {name}"] = value.line
        return name, value["one_of"].names(2) if is_group else None

    def _id(self, value: Value) -> str:
        self.lines.ids.append((name := value["id"].name(), value["id"].line))
        self.lines.places.setdefault(name, value["id"].line)
        return name

    def _guard(self, value: Value, kind: str, key: str, *extras: str) -> Guard:
        value.has(("id", key), extras)
        command = value["x-command"].text(MAX_COMMAND) if extras else ""
        return Guard(name := self._id(value), value[key].text(200), self._prose.get((kind, name), ""), command)

    def _step(self, value: Value) -> Step:
        name, title, intent = self._id(value), value["title"].text(80), value["intent"].text(140)
        instructions = self._prose.get(("Step", name), "")
        if value["steps"].is_given:
            value.has(("id", "title", "intent", "steps"), _LEAF_KEYS)
            for key in _LEAF_KEYS:
                if value[key].is_given:
                    value[key].fault(f"A step with `steps` cannot have `{key}`. Move it to one of those steps.")
            steps = value["steps"].each(self._step, 2)
            return Step(id=name, title=title, intent=intent, instructions=instructions, steps=steps)
        value.has(("id", "title", "intent"), (*_LEAF_KEYS, "steps"))
        outcomes = value["outcomes"]
        outcomes.has(("group", "one_of"))
        step = Step(
            id=name,
            title=title,
            intent=intent,
            instructions=instructions,
            needs=value["needs"].each(lambda one: self._need(one, name)),
            yields=self._yields(value, name),
            group=outcomes["group"].name(),
            options=outcomes["one_of"].each(lambda one: self._option(one, name), 2),
            applies=value["applies"].names(),
            agent=value["x-agent"].text(200),
            model=value["x-model"].text(200),
            command=value["x-command"].text(MAX_COMMAND),
            runs_check=value["x-check"].flag(),
            is_read_only=value["x-read-only"].flag(),
            leading=value["x-guided"].one_of(*get_args(Leading)),
            failure=value["x-fails"].text(200),
        )
        if problem := _contradiction(step):
            value["id"].fault(problem, breaks=False)
        return step

    def _yields(self, value: Value, step: str, rule: str = "shape") -> tuple[str, ...]:
        def name(one: Value) -> str:
            self.lines.places.setdefault(f"{step} yields {(found := one.name())}", one.line)
            return found

        return value["yields"].each(name, 1, rule)

    def _need(self, value: Value, step: str) -> Need:
        if not isinstance(value.raw, dict):
            need = Need("required", (value.name(),))
        elif value["any_of"].is_given:
            value.has(("any_of",))
            need = Need("any_of", value["any_of"].names(2))
        elif value["feedback"].is_given:
            value.has(("ref", "feedback"), ("when", "x-max-loops"))
            value["feedback"].one_of(True)
            most = value["x-max-loops"].number(MAX_LOOPS, DEFAULT_LOOPS)
            need = Need("feedback", (value["ref"].name(),), value["when"].text(140), most)
        else:
            value.has(("ref", "optional"), ("feedback", "any_of"))
            value["optional"].one_of(True)
            need = Need("optional", (value["ref"].name(),))
        self.lines.places |= {f"{step} needs {name}": value.line for name in need.names}
        return need

    def _option(self, value: Value, step: str) -> Option:
        value.has(("id", "when", "yields"), ("x-if",))
        given, kinds = value["x-if"], get_args(Evidence)
        taken_if = given.each(lambda one: one.one_of(*kinds)) if isinstance(given.raw, list) else [given.one_of(*kinds)]
        yields = self._yields(value, step, "V8")
        return Option(self._id(value), value["when"].text(140), yields, tuple(filter(None, taken_if)))


def _contradiction(step: Step) -> str:
    """Among its `x-` keys."""
    routed = [evidence for option in step.options for evidence in {*option.taken_if}]
    if step.command and step.runs_check:
        return "The step has both `x-command` and `x-check`. Keep one."
    if step.is_read_only and step.leading == "change":
        return "The step has both `x-read-only` and `x-guided: change`. Keep one."
    if not step.has_evidence:
        if routed or (step.options and not step.uses_model):
            return "Nothing decides this step's outcome by `x-if`. Give the step `x-command` or `x-check`."
        return ""
    if len(routed) != len({*routed}):
        return "Two options have the same `x-if`. Leave each result to one option."
    if (routed or len(step.options) > 2) and not all(option.taken_if for option in step.options):
        return "A command decides this step, so give each option an `x-if`: passes, fails or absent."
    return ""
