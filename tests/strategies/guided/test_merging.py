import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni.strategies.guided.jobs import Job
from omni.strategies.guided.merging import merge
from omni.strategies.guided.replies import Unusable
from omni.workspace.code.outline import Outline


def merged(path, text, title, code, **options):
    file = Outline(path, text)
    parent, _, name = title.rpartition(".")
    return merge(file, code, Job.changing(file.find(name, parent)), **{"may_remove": False, **options})[0]


@pytest.mark.parametrize(
    ("path", "text", "title", "code"),
    [
        ("a.py", '# Why.\n@a\n@b(0)\ndef f():\n    """Doc."""\n    return 1\n', "f", "def f():\n    return 2"),
        ("a.py", "@route\n@guard\ndef f():\n    return 1\n", "f", "@route\ndef f():\n    return 2"),
        ("a.py", 'def f():\n    """Doc."""\n    return 1\n', "f", "def f(): return 2"),
        ("a.py", "class A:\n\tdef f(self):\n\t\treturn 1\n", "A.f", "def f(self):\n    return 2"),
        (
            "a.py",
            'class A:\n    def f(self):\n        return 1, """\nx\n"""\n',
            "A.f",
            'def f(self):\n    return 2, """\nx\n"""',
        ),
        (
            "a.py",
            'class A:\n    def f(self):\n        return 1, """\nx\n"""\n',
            "A.f",
            '    def f(self):\n        return 2, """\nx\n"""',
        ),
        (
            "a.py",
            "from b import g\ndef f():\n    return g(1)\n",
            "f",
            "def g(x):\n    return 0\ndef f():\n    return g(2)",
        ),
        ("a.py", "def f(s):\n    return s.text(text=1)\n", "f", "def f(text):\n    return text.text(text=2)"),
        (
            "a.py",
            'class A:\n    def f(self):\n        """Doc."""\n        return 1\n\n    def g(self):\n        return 0\n',
            "A",
            "class A:\n    def f(self):\n        return 2",
        ),
        (
            "a.py",
            "class A:\n    @property\n    def f(self):\n        return 1\n"
            "    @f.setter\n    def f(self, v):\n        g(v)\n",
            "A.f",
            "@property\ndef f(self):\n    return 2",
        ),
        (
            "a.js",
            "/** Doc. */\nexport default function f() {\n  return 1;\n}\n",
            "f",
            "export function f() {\n  return 2;\n}",
        ),
        ("a.js", "exports.f = () => 1;\n", "f", "const f = () => 2;"),
        ("a.js", "class A {\n  static f() {\n    return 1;\n  }\n}\n", "A.f", "function f() {\n  return 2;\n}"),
        (
            "a.js",
            "export default function () {\n  return 1;\n}\n",
            "line 1",
            "export default function () {\n  return 2;\n}",
        ),
        (
            "a.ts",
            "class A {\n  constructor(private n: number) {\n    g(1);\n  }\n}\n",
            "A.constructor",
            "constructor(private n: number) {\n  g(2);\n}",
        ),
    ],
)
def test_only_the_change_itself_is_made(path, text, title, code):
    assert merged(path, text, title, code) == text.replace("1", "2")


@pytest.mark.parametrize(
    ("path", "text", "title", "code"),
    [
        ("a.py", "a = 1; b = 2\n", "a", "a = 3"),
        ("a.js", "const a = 1,\n  b = 2;\n", "a", "const a = 3;"),
        ("a.js", "const a = {\n  f() {},\n  g() {},\n};\n", "a", "const a = { f() {} };"),
        ("a.py", "class A:\n    x: int\n    y: int\n", "A", "class A:\n    z: int"),
        ("a.txt", "apples\npears\n", "line 1", "I do not know.\nSorry."),
    ],
)
def test_a_reply_that_would_lose_something_is_refused(path, text, title, code):
    with pytest.raises(Unusable):
        merged(path, text, title, code)


def test_a_docstring_changes_when_that_is_the_request():
    text = 'def f():\n    """Old."""\n    return 1\n'
    assert merged("a.py", text, "f", text.replace("Old", "New"), redocuments=True) == text.replace("Old", "New")


def test_a_new_line_in_a_short_reply_overwrites_nothing():
    text = "the port is 80\nhost: x\nuser: y\n"
    assert merged("a.txt", text, "line 1", "the port is 90\nzz") == "the port is 90\nzz\nhost: x\nuser: y\n"


FILES = {
    "a.py": 'import os\nX = 1\ndef f(a):\n    """Doc."""\n    return a\nclass C:\n    def m(self):\n        return 1\n',
    "a.ts": "const X = 1;\n\nexport function f(a) {\n  return a;\n}\n\nclass C {\n  m() {\n    return 1;\n  }\n}\n",
}
PIECES = {
    "a.py": [
        *("def f(a):\n    return h(a)", "def f(b): return b", "def m(self):\n    return X", "X = 2", "f = 3", "# note"),
        *(
            "class C:\n    def m(self):\n        return 5",
            "class C: pass",
            "def h(a):\n    return 0",
            "@d",
            "    x",
            "",
        ),
    ],
    "a.ts": [
        *("function f(a) {\n  return h(a);\n}", "const f = (a) => a;", "m() {\n  return X;\n}", "const X = 2;", "// n"),
        *("class C {\n  m() {\n    return 5;\n  }\n}", "class C {}", "function h(a) { return 0; }", "}", ""),
    ],
}


@pytest.mark.parametrize("path", FILES)
@settings(max_examples=200)
@given(data=st.data(), may_remove=st.booleans())
def test_other_definitions_survive_any_reply(path, data, may_remove):
    file = Outline(path, FILES[path])
    target = data.draw(st.sampled_from([one for one in file.definitions if one.kind != "import"]))
    code = "\n".join(data.draw(st.lists(st.sampled_from(PIECES[path]), min_size=1, max_size=3)))
    try:
        text, _ = merge(file, code, Job.changing(target), may_remove=may_remove)
    except Unusable:
        return
    related = {target.name, target.parent} - {""}
    assert all(one.text in text for one in file.definitions if not related & {one.name, one.parent})
