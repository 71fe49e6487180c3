import json

import pytest

from omni.steering.checks.detect import detect_check
from omni.workspace.project import Workspace

CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
FUNCTION = "def test_a(): pass\n"


def package(script):
    return {"package.json": json.dumps({"scripts": {"test": script}})}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"app.py": "", "pytest.ini": ""}, None),
        ({"Makefile": "\ufefftest: all\r\n\t./t\r\n", "test_a.py": CASE}, "make test"),
        ({"Makefile": ".PHONY: test\ntest := 1\ncheck:\n\t./t\n"}, "make check"),
        ({"justfile": "test *args:\n  ./t\n"}, "just test"),
        (package("jest"), "npm test"),
        (package("jest") | {"bun.lock": ""}, "bun run test"),
        (package("vitest") | {"pnpm-lock.yaml": ""}, "CI=true pnpm test"),
        (package("jest --watchAll"), 'CI=true PATH="$PWD/node_modules/.bin:$PATH" sh -c jest'),
        (package('echo "Error: no test specified" && exit 1'), None),
        (package(3), None),
        ({"package.json": "{", "a.test.js": "require('node:test')"}, "node --test"),
        ({"a.spec.js": "require('node:test')"}, "node --test a.spec.js"),
        ({"tests/test_a.py": FUNCTION}, "python3 -m pytest -q"),
        ({"test_a.py": CASE, "pytest.ini": "", ".venv/bin/python": ""}, ".venv/bin/python -m pytest -q"),
        ({"test_a.py": FUNCTION, "uv.lock": "", "poetry.lock": ""}, "python3 -m pytest -q"),
        ({"tests/test_a.py": CASE, "tests/__init__.py": ""}, "python3 -m unittest"),
        ({"tests/test_a.py": CASE, "src/a.py": ""}, "PYTHONPATH=src python3 -m unittest discover -s tests"),
        ({"a_test.py": CASE}, "python3 -m unittest discover -p '*_test.py'"),
        ({"node_modules/x/test_a.py": CASE}, None),
        ({"Cargo.toml": "", "src/lib.rs": "#[test]\nfn a() {}"}, "cargo test --no-fail-fast"),
        ({"Cargo.toml": "", "src/lib.rs": ""}, None),
        ({"go.mod": "", "a_test.go": ""}, "go test ./..."),
        ({"pom.xml": "", "src/test/ATest.java": ""}, "mvn -B -q test"),
        ({"build.gradle": "", "gradlew": "", "src/test/ATest.java": ""}, "./gradlew test"),
    ],
)
def test_detects(tmp_path, files, command):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    assert detect_check(Workspace(tmp_path)) == command


@pytest.mark.parametrize(
    ("changed", "command"), [([], "python3 -m unittest"), (["b.js"], "npm test"), (["a.py"], "python3 -m unittest")]
)
def test_of_two_languages_that_of_the_change_or_else_the_larger_wins(tmp_path, changed, command):
    for name, text in (package("jest") | {"a.py": "", "test_a.py": CASE, "b.js": ""}).items():
        (tmp_path / name).write_text(text)
    assert detect_check(Workspace(tmp_path), changed) == command
