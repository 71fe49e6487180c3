import json

import pytest
import yaml

from omni.protocols.reading import read_protocol
from tests.protocols.writing import (
    BRANCHES,
    CHAIN,
    any_of,
    choice,
    feedback,
    looping,
    option,
    optional,
    parsed,
    protocol,
    step,
)

FIRST, SECOND, THIRD = CHAIN
GOOD = protocol(*CHAIN)
VERDICT = [{"group": "verdict", "one_of": ["yes", "no"]}]


def has_fault(text, rule, place, *words):
    """The fault is on the last line that holds `place`."""
    line = text[: text.rindex(place)].count("\n") + 1
    reading = read_protocol(text)
    assert reading.protocol is None
    return any(
        (one.rule, one.line) == (rule, line) and all(word in one.problem for word in words) for one in reading.faults
    )


def with_second(**keys):
    return protocol(FIRST, step("second", **{"needs": "draft", "yields": "proof", **keys}), THIRD)


def deciding(*options, **keys):
    return with_second(yields="", outcomes=choice("pick", *options), **keys)


def ending_in(outcomes, outputs=VERDICT, yields=""):
    return protocol(FIRST, SECOND, step("third", "proof", yields, outcomes=outcomes), outputs=outputs)


def named(cases):
    return [pytest.param(*case, id=f"{number}") for number, case in enumerate(cases)]


@pytest.mark.parametrize("steps", [CHAIN, BRANCHES, looping()])
def test_a_valid_file_has_no_fault(steps):
    reading = read_protocol(protocol(*steps))
    assert reading.faults == [] and [one.id for one in reading.protocol.leaves] == [one["id"] for one in steps]


SHAPES = [
    ("Only prose.", "Only", "no front matter"),
    ("---\nname: job\n", "---", "never ends"),
    (GOOD.replace("name: job", "name: My Job"), "My Job", "small letters"),
    (GOOD.replace("name: job", f"name: {'a' * 65}"), "name:", "up to 64"),
    (GOOD.replace("name: job", "name: job\nname: work"), "name:", "Keep one"),
    (GOOD.replace("name: job", "name: job\ncolour: red"), "colour", "start it with `x-`"),
    (GOOD.replace("name: job", "name: job\nmetadata: free"), "metadata", "a set of keys"),
    (GOOD.replace("description:", "descripton:"), "descripton", "Did you mean `description`"),
    (GOOD.replace("A job.", "a" * 1025), "description", "Shorten it to 1,024"),
    (GOOD.replace("A job.", "Use when: asked"), "description", "single quotes"),
    (GOOD.replace("A job.", "&all A job."), "description", "aliases and tags"),
    (GOOD.replace("A job.", "*all"), "description", "aliases and tags"),
    (GOOD.replace("A job.", "!!python/name:os.getcwd ''"), "description", "aliases and tags"),
    (GOOD.replace("name: job", "name: job\n<<: {a: b}"), "<<", "plain text"),
    (GOOD.replace("name: job", f"name: job\nx-deep: {'[' * 20}{']' * 20}"), "x-deep", "20"),
    (GOOD.replace("name: job", f"name: job\nx-long: {'a' * 32_000}"), "---\nname", "Move text to the body"),
    (GOOD.replace('spec: "1"', "spec: 1"), "spec", 'must be "1"'),
    (GOOD.replace("Get it done.", "a" * 141), "  intent:", "Shorten it to 140"),
    (GOOD.replace("  intent: Get it done.\n", ""), "protocol:", "no `intent`. Add it"),
    (protocol(*CHAIN, outputs=[]), "postcondition", "1 or more"),
    (protocol(*CHAIN, outputs=[{"group": "g", "one_of": ["result"]}]), "postcondition", "2 or more"),
    (protocol(*CHAIN, invariants=[{"id": "calm", "rule": "a" * 201}]), "invariants", "Shorten it to 200"),
    (protocol(*CHAIN, contract={"x-defaults": {"tusk": "date"}}), "tusk", "Correct the name"),
    (protocol(*CHAIN, contract={"x-commands": {"draft": "true"}}), "x-commands", "Correct the name"),
    (protocol(*(step(f"s{n}", "task", "result") for n in range(101))), "  steps:", "Split the protocol"),
]
STEP_SHAPES = [
    (with_second(title="a" * 81), "Shorten it to 80"),
    (with_second(title=" "), "Write something"),
    (with_second(applies="jam"), "a list"),
    (with_second(applies=[]), "leave it out"),
    (with_second(needs=[{"ref": "draft"}]), "no `optional`"),
    (with_second(needs=[{"ref": "draft", "optional": False}]), "must be true"),
    (with_second(needs=[any_of("draft")]), "2 or more"),
    (with_second(needs=[feedback("draft", x_max_loops=21)]), "from 1 to 20"),
    (with_second(needs=[feedback("draft", x_max_loops=0)]), "from 1 to 20"),
    (with_second(steps=[step("a"), step("b")]), "Move it to one of those steps"),
    (with_second(x_guided="think"), '"locate"'),
    (with_second(x_read_only="yes"), "true or false"),
    (with_second(x_command="true", x_check=True), "Keep one"),
    (with_second(x_read_only=True, x_guided="change"), "Keep one"),
    (deciding(option("a", "proof")), "2 or more"),
    (deciding(option("a", "proof"), option("b", "proof"), x_model="none"), "`x-command` or `x-check`"),
    (deciding(option("a", "proof", x_if="fails"), option("b", "proof", x_if="fails"), x_check=True), "same `x-if`"),
    (deciding(option("a", "proof", x_if="fails"), option("b", "proof"), x_check=True), "give each option"),
]


@pytest.mark.parametrize(
    ("text", "place", "fix"), named([*SHAPES, *((text, '"id": "second"', fix) for text, fix in STEP_SHAPES)])
)
def test_a_fault_of_shape_has_its_line_and_its_fix(text, place, fix):
    assert has_fault(text, "shape", place, fix)


TWIN = step("twin", "draft", "result")
RULES = [
    ("V1", protocol(*CHAIN, invariants=[{"id": "second", "rule": "Calm."}]), '"id": "second"', "Rename one"),
    ("V1", protocol(*CHAIN, THIRD), '"id": "third"', "Rename one"),
    ("V1", ending_in(choice("verdict", first="yes", b="no")), '"id": "third"', "Rename one"),
    ("V2", with_second(yields="proof task"), '"id": "second"', "Rename the yield"),
    ("V3", with_second(needs="drafts"), "drafts", "Did you mean `draft`"),
    ("V3", with_second(needs=["draft", optional("luck")]), "luck", "add it to the precondition"),
    ("V4", protocol(step("first", "task proof", "draft"), SECOND, THIRD), '"id": "first"', "feedback: true"),
    ("V4", with_second(needs="draft proof"), '"id": "second"', "Remove the need"),
    ("V5", protocol(FIRST, SECOND, step("third", ["proof", feedback("draft")], "result")), "feedback", "ordinary"),
    ("V5", with_second(needs=["draft", feedback("result")]), "feedback", "Loop on a work product"),
    ("V6", GOOD.replace("## Step: second", "## Notes"), '"id": "second"', "Add a `## Step: second`"),
    ("V7", protocol(*CHAIN, more="## Step: secnd\n"), "secnd", "Did you mean `second`"),
    ("V7", protocol(*CHAIN, more="## Step: first\n"), "## Step: first", "Join the two"),
    ("V7", protocol(*CHAIN, more="## Invariant: first\n"), "## Invariant", "Declare it"),
    ("V8", ending_in(choice("verdict", a="yes", b="no", c="")), '"id": "third"', "Add to it"),
    ("V8", ending_in(choice("verdict", a="yes", b="no", c="no")), '"id": "third"', "Give each its own"),
    ("V9", protocol(*CHAIN, TWIN), '"id": "twin"', "different options"),
    ("V10", protocol(FIRST, SECOND, step("third", [any_of("draft", "proof")], "result")), "any_of", "one by one"),
    ("V11", with_second(yields="proof scrap"), "scrap", "No step needs `scrap`"),
    ("V11", protocol(*CHAIN, step("idle", "task")), '"id": "idle"', "leads to no output"),
    ("V12", protocol(*CHAIN, inputs="task spare"), "spare", "Remove it"),
    ("V12", protocol(*CHAIN, inputs=[optional("task")]), "precondition", "plain name"),
    ("V12", protocol(step("first", [optional("task")], "draft"), SECOND, THIRD), "precondition", "optional: true"),
    ("V12", protocol(*CHAIN, outputs="result bonus"), "bonus", "Add it to one"),
    ("V12", protocol(*CHAIN, outputs=["result", *VERDICT]), "verdict", "Add them"),
    ("V12", ending_in(choice("other", a="yes", b="no")), '"id": "third"', "to the postcondition"),
    ("V12", ending_in(choice("verdict", a="yes no", b="no")), '"id": "third"', "exactly one"),
    ("V12", ending_in(choice("verdict", a="yes", b="nil")), "postcondition", "Add an option"),
    ("V12", ending_in(choice("verdict", a="yes", b="no"), yields="yes"), '"id": "third"', "from an option"),
]


@pytest.mark.parametrize(("rule", "text", "place", "fix"), named(RULES))
def test_a_broken_rule_has_its_line_and_its_fix(rule, text, place, fix):
    assert has_fault(text, rule, place, fix)


def test_every_fault_is_reported_at_once_in_the_files_order():
    text = protocol(
        step("first", "task", "draft task", colour="red"),
        step("second", ["draft", "ghost", feedback("result")], "proof scrap"),
        step("third", [any_of("draft", "proof")], outcomes=choice("verdict", a="yes", b="yes no")),
        step("fourth", "draft", "result"),
        step("fifth", "draft", "result"),
        outputs=["result", *VERDICT],
        invariants=[{"id": "a", "rule": "Calm."}],
    ).replace("## Step: fifth", "## Step: sixth")
    faults = read_protocol(text).faults
    assert {one.rule for one in faults} == {"shape", *(f"V{n}" for n in range(1, 13) if n != 4)}
    assert [one.line for one in faults] == sorted(one.line for one in faults)


def test_a_cycle_hides_the_rules_that_rest_on_an_order():
    text = protocol(step("first", "task proof", "draft scrap"), SECOND, THIRD, outputs="result bonus")
    assert [one.rule for one in read_protocol(text).faults] == ["V4"]


def test_lines_are_right_in_block_style_and_after_blank_lines():
    text = "\n\n" + GOOD.replace('["draft"], "yields"', '[\n        "draft",\n        "ghost"\n      ], "yields"')
    text = text.replace("---\n## Step", "---\n\n\n## Step") + "## Step: nobody\n\n\n"
    assert has_fault(text, "V3", "ghost") and has_fault(text, "V7", "nobody")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (protocol(step("only", "task", "result")), "From 3 to 7"),
        (with_second(x_comand="true"), "Did you mean `x-command`"),
    ],
    ids=["short", "misspelt"],
)
def test_a_warning_leaves_the_file_valid(text, advice):
    reading = read_protocol(text)
    [fault] = reading.faults
    assert reading.protocol and fault.rule == "warning" and advice in fault.problem


@pytest.mark.parametrize(
    "text",
    [
        with_second(x_mechanics={"any": ["thing"]}).replace("name: job", "name: job\nmetadata: {any: [1]}\nx-own: 1"),
        with_second(applies=["jam"]).replace("## Step: second", "## Notes"),
        protocol(step("first", "", "draft"), SECOND, THIRD, inputs=[]),
        protocol(step("first", "", "draft"), SECOND, step("third", "proof task", "task"), outputs="task"),
        protocol(BRANCHES[0], step("toss", "pebble", "result"), step("roll", "boulder", "result")),
        f"---\n{json.dumps(yaml.safe_load(GOOD.split('---')[1]))}\n---{GOOD.split('---')[2]}",
    ],
    ids=["own keys", "a skill alone", "no input", "an input revised", "exclusive producers", "json"],
)
def test_what_the_format_allows(text):
    assert read_protocol(text).faults == []


def test_a_section_runs_to_the_next_heading_of_its_level_outside_code():
    kept = "### Detail\n````md\n```\n## Step: ghost\n```\n````\nThe end."
    assert parsed(*CHAIN, more=f"{kept}\n## Notes\nFree prose.").leaves[2].instructions == f"How to third.\n{kept}"
