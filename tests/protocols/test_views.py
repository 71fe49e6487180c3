import re
from pathlib import Path

import pytest

from omni.core.errors import ConfigError
from omni.core.events import ProtocolStep
from omni.protocols.mermaid import activity_view, state_view
from omni.protocols.progress import Progress
from omni.protocols.reading import read_protocol
from tests.protocols.writing import BRANCHES, CHAIN, choice, looping, option, optional, parsed, step

ROOT = Path(__file__).resolve().parents[2]
DIAMOND = (
    step("cut-up", ["task", optional("hint")], "top base", applies=["knife"]),
    step("left", "top", "l", applies=["jam", "toast"]),
    step("right", "base", "r"),
    step("glue", "l r top", "result"),
)


def drawn(*steps, **keys):
    return [line[2:] for line in activity_view(parsed(*steps, **keys)).split("\n")[2:]]


def arrows(*steps, **keys):
    return [line for line in drawn(*steps, **keys) if "-->" in line]


def test_the_example_in_the_docs_is_valid_and_draws_as_shown():
    blocks = dict(re.findall(r"(?ms)^```(\w+)\n(.*?)\n```$", (ROOT / "docs/protocols.md").read_text("utf-8")))
    reading = read_protocol(blocks["markdown"])
    assert reading.faults == [] and activity_view(reading.protocol) == blocks["mermaid"]


def test_a_fork_and_a_join_without_the_edge_that_they_imply():
    assert drawn(*DIAMOND, inputs=["task", optional("hint")]) == [
        'state "cut-up" as cut_up',
        "note right of cut_up : applies skill knife",
        'state "left" as left',
        "note right of left : applies skills jam, toast",
        'state "right" as right',
        'state "glue" as glue',
        "state cut_up_fork <<fork>>",
        "state glue_join <<join>>",
        "[*] --> cut_up : requires task — optionally hint",
        "cut_up --> cut_up_fork",
        "cut_up_fork --> left : top",
        "cut_up_fork --> right : base",
        "left --> glue_join : l",
        "right --> glue_join : r",
        "glue --> [*] : produces result",
        "glue_join --> glue",
    ]


def test_exclusive_branches_merge_with_no_join():
    assert arrows(*BRANCHES) == [
        "[*] --> sort : requires task",
        "sort --> size",
        "size --> toss : It is small.",
        "size --> roll : It is big.",
        "toss --> tell : tossed",
        "roll --> tell : rolled",
        "tell --> [*] : produces result",
    ]


def test_an_outcome_that_ends_the_run_has_a_tidy_label():
    outcomes = choice("the-verdict", option("a", "yes", when="Fine;\n  truly."), b="no")
    outputs = [{"group": "the-verdict", "one_of": ["yes", "no"]}]
    assert arrows(step("judge", "task", outcomes=outcomes), outputs=outputs)[1:] == [
        "judge --> the_verdict",
        "the_verdict --> [*] : Fine, truly. — produces yes",
        "the_verdict --> [*] : It is b. — produces no",
    ]


@pytest.mark.parametrize(("keys", "label"), [({}, "errors"), ({"when": "Wrong; again"}, "Wrong, again")])
def test_a_loop_comes_last(keys, label):
    assert drawn(*looping(**keys))[-1] == f"judge --> write : {label}"


def test_several_entries_each_list_their_own_inputs():
    steps = step("a", "task", "x"), step("b", [optional("hint")], "y"), step("c", "x y", "result")
    assert arrows(*steps, inputs=["task", optional("hint")])[:2] == ["[*] --> a : requires task", "[*] --> b : start"]


def test_a_composite_holds_its_steps():
    assert drawn(step("both", steps=CHAIN[:2]), CHAIN[2])[:6] == [
        'state "both" as both {',
        '  state "first" as first',
        '  state "second" as second',
        "  [*] --> first",
        "}",
        'state "third" as third',
    ]


def test_a_title_cannot_end_its_state():
    assert drawn(step("a", "task", "result", title='Say "hi"\nnow'))[0] == 'state "Say #quot;hi#quot; now" as a'


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        ((step("sort", "task", outcomes=choice("toss", small="pebble", big="boulder")), *BRANCHES[1:]), "toss"),
        ((step("a", "task", "x"), step("b-join", "task", "y"), step("b", "x y", "result")), "b-join"),
    ],
)
def test_two_states_with_one_id_are_an_error(steps, name):
    with pytest.raises(ConfigError, match=f"`{name}`. Rename"):
        drawn(*steps)


def test_the_state_view_adds_each_steps_state():
    protocol = parsed(step("at-first", steps=CHAIN[:2]), CHAIN[2])
    progress = Progress(protocol, {})
    progress.apply(ProtocolStep("first", "first", "complete"))
    progress.apply(ProtocolStep("second", "second", "active"))
    added = [
        "%% status: half way",
        "classDef complete fill:#1a7f37,color:#fff",
        "classDef active fill:#bf8700,color:#fff",
        "classDef pending fill:#57606a,color:#fff",
        *("class at_first active", "class first complete", "class second active", "class third pending"),
    ]
    assert state_view(protocol, "half\nway", progress.rows()) == "\n  ".join([activity_view(protocol), *added])
    progress.apply(ProtocolStep("second", "second", "failed"))
    failed = state_view(protocol, "", progress.rows())
    assert "classDef failed" in failed and "class at_first failed" in failed and "skipped" not in failed
