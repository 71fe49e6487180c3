"""Reading requests and replies."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omni.strategies.guided.replies import code_in
from omni.strategies.guided.task import Task


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=25).map("".join)


@pytest.mark.parametrize(
    ("request_", "renames"),
    [
        ("Rename the method `Cart.total()` to `amount`.", [("total", "amount")]),
        ("Rename `a` to `b` and `c` to `d`.", [("a", "b"), ("c", "d")]),
        ("Rename `old` in `lib/x.py` to `new`.", [("old", "new")]),
        ("Rename `über` to `above`.", [("über", "above")]),
        ("Tidy up, but do not rename `a` to `b`.", []),
        ("Rename utils.py to helpers.py.", []),
    ],
)
def test_renames(request_, renames):
    assert Task(request_, None).renames == renames


@pytest.mark.parametrize(
    ("request_", "paths"),
    [
        ("Fix ./src/a.ts, see https://example.test/b.py", ["src/a.ts"]),
        ("Add `load()` to a.py, which reads the rates from rates.json.", ["a.py"]),
        ("Remove the badge from README.md.", ["README.md"]),
        ("Make it use process.env and ignore .csv files.", ["process.env"]),
    ],
)
def test_paths(request_, paths):
    assert Task(request_, None).paths == paths


def test_a_polite_request_for_new_code_is_not_a_bug_report():
    assert not Task("Please add `parse(text)`, which fails on wrong input.", None).is_bug


@given(made_of("rename ", " to ", "`", "a.py", "f(", ")", ".", " ", "$", "\n", "add ", "'", "/"), made_of("(", "*"))
def test_any_request_can_be_read(request_, check):
    task = Task(request_, check)
    assert all(path in task.text for path in task.paths) and all(one.name in task.text for one in task.mentions)


@pytest.mark.parametrize(
    ("reply", "code", "has_ended"),
    [
        ("Here:\n```py\nx = 1\n```\nMore\n```\ny\n```", "x = 1\n", True),
        ("```py\r\nx = 1\r\n``` \r\nMore", "x = 1\n", True),
        ("```py\nx = 1\n", "x = 1\n", False),
        ("<think>```\nno\n```</think>```\nyes\n```", "yes\n", True),
        ("```md\n```sh\nls\n```\n```", "```sh\nls\n```\n", True),
        ("```\ndef f():\n    return 1\nprint(f", "def f():\n    return 1\n", True),
        ("No code.", "", False),
    ],
)
def test_the_code_in_a_reply(reply, code, has_ended):
    assert code_in(reply, "f") == (code, has_ended)


@given(made_of("```", "\n", "py", "def f():", "    ", "print(", "<think>", "</think>"))
def test_code_is_only_ever_taken_from_the_reply(reply):
    assert all(line.strip() in reply for line in code_in(reply, "f")[0].split("\n"))
