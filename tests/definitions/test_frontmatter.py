import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from omni.definitions.frontmatter import Invalid, parse

WORDS = st.text("ab :#'\"*-[]{}é\\", max_size=8)
VALUES = st.recursive(
    st.booleans() | st.integers(0, 999) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
PIECES = st.sampled_from(["---\n", "\n", "description: ", "tools: ", "  ", "\t", "\x85", "\x01", *"a:[]{}'\"*&!|-?#"])


@given(st.dictionaries(st.text("abc", min_size=1), VALUES, min_size=1, max_size=4))
def test_yaml_and_json_come_back_as_written(values):
    as_json = json.dumps(values)
    for head in (as_json, yaml.safe_dump(json.loads(as_json))):
        document = parse(f"---\n{head}\n---\nBody\n---\nMore\n")
        assert (document.values, document.body) == (values, "Body\n---\nMore")


@given(st.lists(PIECES).map("".join))
def test_any_text_is_read_or_refused(head):
    with suppress(Invalid):
        parse(f"---\n{head}\n---\n")


@given(WORDS)
def test_mending_a_description_leaves_the_tools_alone(prose):
    document = parse(f"---\ndescription: Use it: {prose}\\nuser: hi\nuser: 'more'\ntools: Read\n---\n")
    assert document.values["tools"] == "Read" and document.line("tools") == 4
    assert document.values["description"].startswith("Use it:")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("---\na: 1\na: 2\n---", 3, "twice"),
        ('---\n{"a": 1,\n"a": 2}\n---', 3, "twice"),
        ('\n---\n{"a": 1,\n"b"}\n---', 4, "JSON"),
        ("---\na: &x [1]\nb: *x\n---", 2, "aliases"),
        ("---\na: !!str b\n---", 2, "tags"),
        ("---\na: " + "[" * 9000 + "\n---", 2, "deep|depth"),
        ('---\n{"a": ' + "[" * 9000 + "\n---", 1, "deep"),
        ("---\na: " + "b" * 40_000 + "\n---", 1, "over"),
        ("---\na: 1\n", 1, "never ends"),
        ("---\ndescription: a: b\n  tools: Read\n---", 3, "YAML"),
        ("# Title\n---\ntools: Read\n---", 3, "outside"),
    ],
    ids=range(11),
)
def test_a_refusal_names_its_line(text, line, words):
    with pytest.raises(Invalid, match=words) as caught:
        parse(text)
    assert caught.value.line == line
