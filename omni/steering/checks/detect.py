"""Finding a project's own test command, from its files alone."""

import json
import os
import re
import shlex
from base64 import urlsafe_b64encode
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from glob import glob
from hashlib import sha256
from pathlib import Path
from posixpath import basename, dirname, splitext

from omni.core.checks import is_test_file
from omni.core.system import PYTHON, VENV_PYTHON
from omni.workspace.project import Workspace

_FILES_READ = 40  # enough to tell a project's style, however large it is
_NOT_OURS = frozenset({"node_modules", "site-packages", "vendor", "third_party", "fixtures", "testdata", "venv"})

_MAKE_RULE = re.compile(r"^([\w.][\w./ \t-]*+)::?+(?!=)", re.M)
_JUST_RECIPE = re.compile(
    r"""^@?([\w-]++)(?: ++(?:\*\w++|[$+]?\w++=(?:"[^"\n]*+"|'[^'\n]*+'|\w++)))*+ *+:(?!=)""", re.M
)

_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_WATCH_FLAG = re.compile(r"(?<!\S)(?:--watch(?:All)?(?:=true)?|--watch-path\S*)(?!\S)")
_WATCH_SHORT = re.compile(r"\b(?:mocha|ava|vitest)\b.*\s-w(?!\S)")
_WATCH_COMMAND = re.compile(r"\bvitest (?:watch|dev)\b")
_WATCHERS = re.compile(r"\b(?:nodemon|chokidar|watchexec|onchange|tsx watch)\b|:watch\b")
_WATCHES_OUTSIDE_CI = re.compile(r"\bvitest\b(?! (?:--)?run)|\b(?:react-scripts|craco|react-app-rewired) test")
_NODE_TEST = re.compile(r"(?:^|/)(?:test/.+|test(?:-[^/]+)?|[^/]+[._-]test)\.[cm]?js$")

_PYTHON_TEST = re.compile(r"(?:test[^/]*|[^/]*_test)\.py")
_PYTEST_STYLE = re.compile(r"^(?:(?:async )?def test|(?:import|from) pytest\b|class Test\w*+(?:\(\))?:)", re.M)
_UNITTEST_STYLE = re.compile(r"TestCase\b|^(?:import|from) unittest\b(?!\.mock| import mock)", re.M)
_PYTEST_SECTIONS = {"pyproject.toml": "[tool.pytest", "setup.cfg": "[tool:pytest]", "tox.ini": "[pytest]"}


class _Project:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.root = workspace.root

    @cached_property
    def files(self) -> list[str]:
        """The project's own files, those nearest the top first."""
        own = (
            name
            for name in self._workspace.files()
            if not any(part in _NOT_OURS or part.startswith(".") for part in name.split("/"))
        )
        return sorted(own, key=lambda name: (name.count("/"), name))

    def has(self, *names: str) -> bool:
        return any(os.path.exists(self.root / name) for name in names)

    def text(self, name: str) -> str:
        return self._workspace.text(name).removeprefix("\ufeff").replace("\r\n", "\n")


def detect_check(workspace: Workspace, changed: Sequence[str] = ()) -> str | None:
    """The command that runs the project's tests, or None if it has none. Runs nothing.

    Of several languages, that of the `changed` files comes first, and then the one with the most files.
    """
    project = _Project(workspace)
    if declared := _make(project) or _just(project):
        return declared
    touched, owned = (Counter(splitext(name)[1] for name in names) for names in (changed, project.files))

    def claim(detector: "_Detector") -> tuple[int, ...]:
        return tuple(sum(counts[ending] for ending in _DETECTORS[detector].split()) for counts in (touched, owned))

    return next(filter(None, (detect(project) for detect in sorted(_DETECTORS, key=claim, reverse=True))), None)


def _make(project: _Project) -> str | None:
    text = next(filter(None, map(project.text, ("GNUmakefile", "makefile", "Makefile"))), "")
    targets = {target for rule in _MAKE_RULE.findall(text) for target in rule.split()}
    return next((f"make {target}" for target in ("test", "check") if target in targets), None)


def _just(project: _Project) -> str | None:
    text = next(filter(None, map(project.text, ("justfile", "Justfile", ".justfile"))), "")
    recipes = _JUST_RECIPE.findall(text)
    return next((f"just {recipe}" for recipe in ("test", "check") if recipe in recipes), None)


def _package_script(project: _Project) -> str | None:
    try:
        package = json.loads(project.text("package.json"))
        script = package["scripts"]["test"].strip()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if not script or "no test specified" in script.lower():
        return None
    declared = str(package.get("packageManager")).partition("@")[0]
    fallback = declared if declared in _LOCK_FILES.values() else "npm"
    manager = next((name for lock, name in _LOCK_FILES.items() if project.has(lock)), fallback)
    return _single_run(manager, script[:1000])


def _single_run(manager: str, script: str) -> str | None:
    """The way to run a test script so that it ends."""
    command = "bun run test" if manager == "bun" else f"{manager} test"  # `bun test` is bun's own runner
    if _WATCHERS.search(script):
        return None
    once = _WATCH_FLAG.sub("", _WATCH_COMMAND.sub("vitest run", script))
    if _WATCH_SHORT.search(once):
        once = re.sub(r"\s-w(?!\S)", "", once)
    if once != script:  # not every runner has a flag that undoes --watch
        return f'CI=true PATH="$PWD/node_modules/.bin:$PATH" sh -c {shlex.quote(once.strip())}'
    if re.search(r"\bng test\b", script) and "--watch" not in script:
        return f"{command}{' --' if manager == 'npm' else ''} --watch=false"
    return f"CI=true {command}" if _WATCHES_OUTSIDE_CI.search(script) else command


def _python(project: _Project) -> str | None:
    candidates = [name for name in project.files if _PYTHON_TEST.fullmatch(basename(name))]
    texts = {name: project.text(name) for name in candidates[:_FILES_READ]}
    cases = [name for name, text in texts.items() if _UNITTEST_STYLE.search(text)]
    # `test_data.py` or `testing.py` may hold a `def test...` that pytest would never collect.
    functions = [name for name, text in texts.items() if is_test_file(name) and _PYTEST_STYLE.search(text)]
    configured = project.has("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py") or any(
        section in project.text(name) for name, section in _PYTEST_SECTIONS.items()
    )
    python = _interpreter(project)
    if functions or (configured and any(name.endswith(".py") and is_test_file(name) for name in project.files)):
        # pytest does not collect `tests.py` unless it is named.
        unseen = functions and all(basename(name) in ("test.py", "tests.py") for name in candidates)
        return f"{python} -m pytest -q" + (f" {shlex.join(functions)}" if unseen else "")
    if not cases:
        return None
    if project.has("manage.py") and "django" in project.text("manage.py"):
        return f"{python} manage.py test"
    source_layout = not project.has("src/__init__.py") and any(
        name.startswith("src/") and name.endswith(".py") for name in project.files
    )
    commands = [f"{python} -m unittest{flags}" for flags in _discovery_flags(project, cases)]
    return " && ".join(f"PYTHONPATH=src {command}" if source_layout else command for command in commands)


def _interpreter(project: _Project) -> str:
    """Never `uv run` without an environment: it would make one, and download into it."""
    for folder in (".venv", "venv"):
        if project.has(f"{folder}/{VENV_PYTHON}"):
            return f"{folder}/{VENV_PYTHON}"
    if project.has("uv.lock") and (folder := os.environ.get("UV_PROJECT_ENVIRONMENT", "")) and project.has(folder):
        return "uv run --no-sync python"
    return "poetry run python" if project.has("poetry.lock") and _has_poetry_environment(project.root) else PYTHON


def _has_poetry_environment(root: Path) -> bool:
    """Poetry keeps environments in its cache, each named with a hash of the project's path."""
    digest = urlsafe_b64encode(sha256(os.fsencode(os.path.realpath(root))).digest()).decode()[:8]
    caches = (os.environ.get("XDG_CACHE_HOME") or "~/.cache", "~/Library/Caches")
    folders = [os.environ.get("POETRY_VIRTUALENVS_PATH"), *(f"{cache}/pypoetry/virtualenvs" for cache in caches)]
    return any(glob(f"*-{digest}-py*", root_dir=os.path.expanduser(folder)) for folder in folders if folder)


def _discovery_flags(project: _Project, tests: list[str]) -> list[str]:
    """Flags for each run that is needed: discovery enters only packages, so any other folder must be a start."""
    starts: dict[str, list[str]] = {}
    for name in tests:
        folder = dirname(name)
        while folder and project.has(f"{folder}/__init__.py"):
            folder = dirname(folder)
        starts.setdefault(folder, []).append(basename(name))
    runs = []
    for folder, names in starts.items():
        flags = ["-s", folder] if folder else []
        if not all(name.startswith("test") for name in names):
            flags += ["-p", "*_test.py" if all(name.endswith("_test.py") for name in names) else "*test*.py"]
        runs.append(f" discover {shlex.join(flags)}" if flags else "")
    return runs


def _node(project: _Project) -> str | None:
    scripts = [name for name in project.files if name.endswith((".js", ".mjs", ".cjs"))]
    candidates = [name for name in scripts if is_test_file(name) or _NODE_TEST.search(name)]
    tests = [name for name in candidates[:_FILES_READ] if "node:test" in project.text(name)]
    if not tests:
        return None
    return "node --test" if all(map(_NODE_TEST.search, tests)) else f"node --test {shlex.join(tests)}"


def _cargo(project: _Project) -> str | None:
    if not project.has("Cargo.toml"):
        return None
    sources = [name for name in project.files if name.endswith(".rs")]
    marks = ("#[test]", "#[cfg(test)]", "::test]", "/// ```")
    if any(map(is_test_file, sources)) or any(mark in text for text in map(project.text, sources) for mark in marks):
        return "cargo test --no-fail-fast"  # or one old failure would hide every later test
    return None


def _go(project: _Project) -> str | None:
    found = project.has("go.mod") and any(name.endswith("_test.go") for name in project.files)
    return "go test ./..." if found else None


def _jvm(project: _Project) -> str | None:
    if project.has("pom.xml"):
        command = "./mvnw -B -q test" if project.has("mvnw") else "mvn -B -q test"
    elif project.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
        command = "./gradlew test" if project.has("gradlew") else "gradle test"
    else:
        return None
    return command if any(map(is_test_file, project.files)) else None


_Detector = Callable[[_Project], str | None]
_SCRIPTS = ".js .jsx .mjs .cjs .ts .tsx .vue .svelte"
# Each with the files that it tests. In a tie, what a manifest says beats what loose files suggest.
_DETECTORS: dict[_Detector, str] = {
    _package_script: _SCRIPTS,
    _cargo: ".rs",
    _go: ".go",
    _jvm: ".java .kt .scala .groovy",
    _python: ".py",
    _node: _SCRIPTS,
}
