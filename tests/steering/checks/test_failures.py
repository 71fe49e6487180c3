import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni.core.checks import Failure, Frame
from omni.steering.checks.failures import excerpt, parse_failures, without_noise

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")

PYTHON = {
    "lib.py": """\
def down(n):
    return down(n - 1) if n else 1 / 0
def wrap():
    try:
        down(5)
    except ZeroDivisionError as error:
        raise ValueError("bad") from error
""",
    "broken.py": "x = 1\ndef f(:\n",
    "test_load.py": "import broken\n",
    "test_lib.py": """\
import unittest, lib
class T(unittest.TestCase):
    def test_list(self):
        "A docstring."
        self.assertEqual([1, 2], [1, 3])
    def test_chain(self):
        lib.wrap()
    def test_sub(self):
        for i in (0, 1):
            with self.subTest(i=i):
                self.assertEqual(i, 0)
""",
    "ids_test.py": """\
import pytest
@pytest.mark.parametrize("text", ["a - b"])
def test_id(text):
    assert len(text) == 1
""",
}
NODE = {
    "lib.js": "exports.first = (list) => list[0].name;\n",
    "load.test.js": "\nconst x = ;\n",
    "a.test.js": """\
const { describe, it } = require("node:test");
const assert = require("node:assert");
describe("outer", () => describe("inner", () => {
  it("deep # one", () => assert.deepStrictEqual({ a: [1, 2] }, { a: [1, 3] }));
  it("throws", () => require("./lib").first([]));
  it("says why", () => assert.strictEqual(1, 2, "why"));
  it("later", { todo: true }, () => assert.ok(false));
  it("passes", () => {});
}));
""",
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def summary(output, root):
    return {
        failure.name: (failure.message, [f"{frame.path}:{frame.line}" for frame in failure.frames])
        for failure in parse_failures(output, root)
    }


def run(root, files, *command):
    write(root, files)
    env = {"PATH": os.environ["PATH"], "NO_COLOR": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=root, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return summary(done.stdout, root)


def test_unittest(tmp_path):
    assert run(tmp_path, PYTHON, sys.executable, "-m", "unittest") == {
        "test_load": ("SyntaxError: invalid syntax\ndef f(:", ["test_load.py:1", "broken.py:2"]),
        "test_lib.T.test_list": ("AssertionError: Lists differ: [1, 2] != [1, 3]", ["test_lib.py:5"]),
        "test_lib.T.test_sub (i=1)": ("AssertionError: 1 != 0", ["test_lib.py:11"]),
        "test_lib.T.test_chain": (
            "ValueError: bad\nafter ZeroDivisionError: division by zero",
            ["test_lib.py:7", "lib.py:7", "lib.py:5", "lib.py:2"],
        ),
    }


@pytest.mark.parametrize("flag", ["--tb=auto", "-q", "--tb=short"])
def test_pytest(tmp_path, flag):
    found = run(tmp_path, PYTHON, sys.executable, "-m", "pytest", "--continue-on-collection-errors", flag)
    assert found["test_load.py"] == ("SyntaxError: invalid syntax\ndef f(:", ["test_load.py:1", "broken.py:2"])
    assert found["test_lib.py::T::test_chain"][1] == ["test_lib.py:7", "lib.py:7", "lib.py:5", "lib.py:2"]
    assert found["ids_test.py::test_id[a - b]"] == (
        "AssertionError: assert 5 == 1\nwhere 5 = len('a - b')",
        ["ids_test.py:4"],
    )
    assert len(found) == 5


@needs_node
@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_node(tmp_path, reporter):
    assert run(tmp_path, NODE, "node", "--test", f"--test-reporter={reporter}") == {
        "a.test.js > outer > inner > deep # one": (
            "AssertionError\ngot: { a: [ 1, 2 ] }\nexpected: { a: [ 1, 3 ] }",
            ["a.test.js:4"],
        ),
        "a.test.js > outer > inner > throws": (
            "TypeError: Cannot read properties of undefined (reading 'name')",
            ["a.test.js:5", "lib.js:1"],
        ),
        "a.test.js > outer > inner > says why": ("AssertionError: why\ngot: 1\nexpected: 2", ["a.test.js:6"]),
        "load.test.js": ("SyntaxError: Unexpected token ';'", ["load.test.js:2"]),
    }


def test_python_script(tmp_path):
    found = run(tmp_path, PYTHON | {"go.py": "import lib\nlib.down(9)\n"}, sys.executable, "go.py")
    assert found == {"go.py": ("ZeroDivisionError: division by zero", ["go.py:2", "lib.py:2"])}


@needs_node
def test_node_script(tmp_path):
    found = run(tmp_path, {"go.mjs": "import assert from 'assert';\nassert.equal(1, 2);\n"}, "node", "go.mjs")
    assert found == {"go.mjs": ("AssertionError: 1 == 2\ngot: 1\nexpected: 2", ["go.mjs:2"])}


JEST = """\
FAIL src/a.test.js (5.1 s)
  ● sum › adds

    expect(received).toBe(expected) // Object.is equality

    Expected: 3
    Received: 4

    > 4 |   expect(sum(1, 2)).toBe(3);
        |                     ^

      at run (node_modules/x/index.js:1:1)
      at Object.toBe (src/a.test.js:4:21)

Test Suites: 1 failed, 1 total
"""
VITEST = """\
 FAIL  src/a.test.js > sum > adds
AssertionError: expected 4 to be 3 // Object.is equality

- Expected
+ Received

- 3
+ 4

 ❯ src/a.test.js:4:21
      4|   expect(sum(1, 2)).toBe(3)

⎯⎯⎯⎯⎯⎯⎯[1/1]⎯
"""
MOCHA = """\
  sum
    1) adds

  0 passing (4ms)
  1 failing

  1) sum
       adds:

      AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:

4 !== 3

      + expected - actual

      -4
      +3

      at Context.<anonymous> (src/a.test.js:4:12)
      at process.processImmediate (node:internal/timers:483:21)
"""
GO = """\
--- FAIL: TestSum (0.00s)
    --- FAIL: TestSum/small (0.00s)
        a_test.go:4: got 4, want 3
FAIL
FAIL\texample.com/m/src\t0.002s
"""
GO_VERBOSE = "=== RUN   TestSum\n    a_test.go:4: no\n--- FAIL: TestSum (0.00s)\nFAIL\nFAIL\tm/src\t0.1s\n"
GO_BUILD = "# m/src\nsrc/a_test.go:4:2: undefined: Sum\nFAIL\tm/src [build failed]\n"
CARGO = """\
---- tests::adds stdout ----

thread 'tests::adds' (812) panicked at src/lib.rs:4:9:
assertion `left == right` failed
  left: 4
 right: 3
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace

failures:
    tests::adds
"""
RUSTC = """\
error[E0308]: mismatched types
 --> src/lib.rs:4:5
  |
4 |     "x"
  |     ^^^ expected `i32`, found `&str`

error: could not compile `m` (lib) due to 1 previous error
"""
VALUES = "\ngot: 4\nexpected: 3"
SAMPLES = [
    (JEST, "src/a.test.js > sum > adds", "expect(received).toBe(expected)" + VALUES, "src/a.test.js"),
    (VITEST, "src/a.test.js > sum > adds", "AssertionError: expected 4 to be 3" + VALUES, "src/a.test.js"),
    (MOCHA, "sum > adds", "AssertionError" + VALUES, "src/a.test.js"),
    (GO, "example.com/m/src TestSum/small", "got 4, want 3", "src/a_test.go"),
    (GO_VERBOSE, "m/src TestSum", "no", "src/a_test.go"),
    (GO_BUILD, "src/a_test.go: undefined: Sum", "undefined: Sum", "src/a_test.go"),
    (CARGO, "tests::adds", "assertion `left == right` failed\nleft: 4\nright: 3", "src/lib.rs"),
    (
        RUSTC,
        "src/lib.rs: mismatched types",
        "error[E0308]: mismatched types\nexpected `i32`, found `&str`",
        "src/lib.rs",
    ),
]


@pytest.mark.parametrize(("output", "name", "message", "path"), SAMPLES, ids=[sample[1] for sample in SAMPLES])
def test_other_runners(tmp_path, output, name, message, path):
    write(tmp_path, {path: "", "node_modules/x/index.js": ""})
    assert summary(output, tmp_path) == {name: (message, [f"{path}:4"])}


def test_unknown_output_is_excerpted_by_its_errors_and_its_end(tmp_path):
    output = "\n".join(["a.c:1: error: no such type", *(f"step {n}" for n in range(500)), "make: stopped"])
    assert parse_failures(output, tmp_path) == []
    lines = excerpt(output, [], 100).splitlines()
    assert (lines[0], lines[-1]) == ("a.c:1: error: no such type", "make: stopped")


def test_excerpt_counts_what_does_not_fit():
    failures = [Failure(f"t{n}", "boom", (Frame("a.py", 1), Frame("b.py", 2))) for n in range(9)]
    assert excerpt("", failures, 70) == "FAILED t0\nboom\nat a.py:1 > b.py:2\n\n... and 8 more failures"


def test_noise_goes_and_outcomes_stay():
    run = "Ran 3 tests in 0.{0}s <A at 0x7f00aa{0}> 2025-01-02T03:04:{0}Z /tmp/tmpabcdef{0}/x duration_ms: 1.{0}"
    assert without_noise(run.format(11)) == without_noise(run.format(42))
    assert without_noise("a.py:12:3: 1.5 != 2, 3 skipped") == "a.py:12:3: 1.5 != 2, 3 skipped"


LINES = [line for sample in SAMPLES for line in sample[0].splitlines()] + [
    *("FAIL: t (m.T.t)", "-" * 70, "Traceback (most recent call last):", '  File "a\0", line 1', "E   x != y"),
    *("= FAILURES =", "_ t _", "not ok 1 - t", "  error: |-", "  actual:", "    0:", "  exitCode: 1", "# Error: x"),
    *(
        "✖ t (1ms)",
        "✖ failing tests:",
        "  'test failed'",
        "+ actual - expected",
        "The above exception was the direct cause",
    ),
]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=8), max_size=40), st.integers(0, 400))
def test_any_output_gives_short_distinct_failures(tmp_path_factory, lines, limit):
    output = "\n".join(lines)
    failures = parse_failures(output, tmp_path_factory.getbasetemp())
    assert len({failure.name for failure in failures}) == len(failures)
    assert all(0 < len(failure.message) <= 300 and failure.message.count("\n") < 6 for failure in failures)
    assert len(excerpt(output, failures, limit)) <= limit
