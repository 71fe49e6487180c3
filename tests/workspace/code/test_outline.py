from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omni.workspace.code.outline import Outline
from omni.workspace.code.syntax import syntax_error


def test_python():
    text = "import os\nclass A:\n    x = 1\n"
    text += '    # Why.\n    @d\n    def f(self, a: int, b=X, *c):\n        """Doc."""\n        pass\n'
    file = Outline("a.py", text)
    method = file.at(5)
    assert [one.kind for one in file.definitions] == ["import", "class", "variable", "function"]
    assert (method.title, method.parameters, method.purpose) == ("A.f", ("a", "b", "c"), "Doc.")
    assert (method.lead, method.start, method.head) == (3, 4, 5) and method.is_stub


def test_scripts():
    text = "const b = require('b');\nexport const f = x => x;\n"
    text += "exports.g = function (a = 1, { b }, ...c) {};\ntype T = 1;\n"
    found = [(one.kind, one.name, one.parameters) for one in Outline("a.ts", text).definitions[1:]]
    assert found == [("function", "f", ("x",)), ("function", "g", ("a", "b", "c")), ("variable", "T", ())]


PIECES = ("def f(a)", "class A", ":", "\n", "    ", "{", "}", "function g()", "x = ", "1", ";", "@d", "#", '"""', "\r")


@pytest.mark.parametrize("path", ["a.py", "a.js", "a.tsx", "a.txt"])
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=30).map("".join))
def test_definitions_of_any_text_are_its_own_lines_and_never_overlap(path, text):
    file = Outline(path, text)
    assert all(one.text in text and one.signature.startswith(one.name) for one in file.definitions)
    assert all(one.end <= other.lead for one, other in pairwise(file.members("")))


@pytest.mark.parametrize(
    ("path", "sound", "broken"),
    [("a.py", "x = 1", " x = 1"), ("a.ts", "let x: T;", "let x: = ;"), ("a.json", "{}", "{"), ("a.toml", "a=1", "a=")],
)
def test_syntax_errors(path, sound, broken):
    assert not syntax_error(path, sound) and syntax_error(path, broken)


def test_a_class_that_is_assigned_has_its_methods():
    file = Outline("a.js", "exports.Bus = class {\n  on(name) {}\n};\n")
    assert [(one.kind, one.title) for one in file.definitions] == [("class", "Bus"), ("function", "Bus.on")]
