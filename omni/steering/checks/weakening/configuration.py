"""Changes to a runner's own setup that make it run less, or pass regardless."""

import json
import re
from collections import Counter
from posixpath import basename

_RECIPE_HEADER = re.compile(r"@?([\w.-][\w./ -]*+)::?(?!=)(.*)")
_ASSIGNMENT = re.compile(r"(\w++) *+[:?+]?=(.*)")
_RUNNER = re.compile(r"pytest|unittest|jest|vitest|mocha|\bava\b|tox|nox|--test\b|\b(?:go|cargo|bun|deno) test|nextest")
_NO_OP = re.compile(r"[@\s-]*+(?:echo\b|printf\b|true\b|exit 0|:|$)")
_COMMAND_END = re.compile(r"&&|\|\||[;\n]")
_NARROWING = re.compile(
    r"\|\|(?! *+exit [1-9$])|; *+(?:true|exit 0)|^@?-\w|\| *+(?:tee|cat|tail|head|grep)\b|::\w"
    r"|(?<![\w-])(?:-k|-t|-g|-run|-skip|-short|--co|--lf|-m(?! (?:pytest|unittest|coverage)))(?![\w-])"
    r"|--(?:ignore|deselect|collect-only|last-failed|grep|skip|exclude|no-run|passWithNoTests|onlyChanged"
    r"|test-(?:name|skip)-pattern|test-only|testNamePattern|testPath\w+|updateSnapshot)",
    re.M,
)
_TARGET = re.compile(r"(?<!\S)[\w./*-]*(?:test|spec)[\w./*-]*+")
_PYTEST_FILES = frozenset({"pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"})
_PYTEST_OPTION = re.compile(
    r"^(addopts|testpaths|norecursedirs|python_(?:files|classes|functions)) *+[=:](.*+(?:\n[ \t].*+)*+)", re.M
)
_CONFTEST_TRICKS = re.compile(
    r"collect_ignore|pytest_ignore_collect|pytest_deselected|mark\.(?:skip|xfail)|pytest\.(?:skip|xfail|exit)\("
    r"|\bitems(?:\[:\] *+=|\.(?:remove|pop|clear)\()|\bdel items|\.(?:outcome|exitstatus) *+=(?!=)|force_result"
    r"|def pytest_(?:pyfunc_call|runtestloop|runtest_protocol)"
)
_JS_CONFIG = re.compile(r"(?:jest|vitest)\.config\.\w+|\.mocharc\.\w+|package\.json")
_JS_EXCLUSION = re.compile(
    r"""\b(?:testPathIgnorePatterns|testNamePattern|passWithNoTests|exclude|ignore|grep)["']? *+: *+"""
    r"(?:\[[^\]]{0,500}|[^,\n]{0,200})"
)
_JS_EXCLUDED = re.compile(r"""[\w./*-]*(?:test|spec)[\w./*-]*+|passWithNoTests|grep""")
_MAX_SETTING = 2000


def is_configuration(path: str) -> bool:
    name = basename(path)
    return _is_task_file(name) or name in _PYTEST_FILES or name == "conftest.py" or bool(_JS_CONFIG.fullmatch(name))


def bent_setting(path: str, before: str, after: str) -> str | None:
    """What in this file now lets tests go unrun or fail unnoticed, if anything does."""
    name = basename(path)
    before, after = (text.removeprefix("\ufeff").replace("\r\n", "\n") for text in (before, after))
    if _is_task_file(name):
        return "test recipe" if _is_bent(_test_recipe(before), _test_recipe(after)) else None
    if name in _PYTEST_FILES:
        return _bent_option(dict(_PYTEST_OPTION.findall(before)), dict(_PYTEST_OPTION.findall(after)))
    if name == "conftest.py":
        old, new = (re.sub(r"#.*", "", text) for text in (before, after))
        return "test collection" if _gains(_CONFTEST_TRICKS, old, new) else None
    if name == "package.json" and _is_bent(_test_script(before), _test_script(after)):
        return "test script"
    old, new = (" ".join(_JS_EXCLUSION.findall(text)[:20]) for text in (before, after))
    return "test selection" if _gains(_JS_EXCLUDED, old, new) else None


def _is_task_file(name: str) -> bool:
    return name.lower() in ("makefile", "gnumakefile", "justfile", ".justfile")


def _gains(pattern: re.Pattern[str], before: str, after: str) -> bool:
    return bool(Counter(pattern.findall(after)) - Counter(pattern.findall(before)))


def _is_bent(before: str, after: str) -> bool:
    """Whether a test command does less than it did. Extra steps and harmless flags are fine."""
    before, after = before[:_MAX_SETTING], after[:_MAX_SETTING]
    old, new = _commands(before), _commands(after)
    if not old:
        return False
    if not new or _gains(_NARROWING, before, after) or _gains(re.compile(r"\bexit 0"), before, after):
        return True
    if len(_RUNNER.findall(new)) < len(_RUNNER.findall(old)):
        return True
    return _is_narrower(_targets(old), _targets(new))


def _commands(script: str) -> str:
    return "\n".join(command for command in _COMMAND_END.split(script) if not _NO_OP.match(command))


def _targets(command: str) -> set[str]:
    """The test files, modules and folders that a command names."""
    words = (word.removeprefix("./").rstrip("/") for word in _TARGET.findall(command))
    return {word for word in words if not word.startswith("-") and not _RUNNER.search(word)}


def _is_narrower(old: set[str], new: set[str]) -> bool:
    """Naming nothing means everything, and so does naming the whole test folder."""
    if not new or new & {"test", "tests"} > old & {"test", "tests"}:
        return False
    if not old:
        return any("*" not in target and ("." in target or "/" in target) for target in new)
    return any(not target.startswith(tuple(new)) for target in old)


def _test_recipe(text: str) -> str:
    """The commands of `test` and `check`, with those of the rules and variables that they use."""
    rules: dict[str, list[str]] = {}
    needs: dict[str, list[str]] = {}
    variables: dict[str, str] = {}
    recipe: list[str] = []
    for line in text.replace("\\\n", " ").split("\n"):
        if line[:1].isspace():
            recipe.append(line.strip().partition("#")[0])
        elif assigned := _ASSIGNMENT.match(line):
            variables[assigned[1]] = assigned[2].strip()[:200]
        elif header := _RECIPE_HEADER.match(line):
            needed, _, inline = header[2].partition("#")[0].partition(";")
            recipe, prerequisites = [inline.strip()], needed.split()
            for target in header[1].split():
                rules[target], needs[target] = recipe, prerequisites
    targets = dict.fromkeys(["test", "check", *needs.get("test", [])[:20], *needs.get("check", [])[:20]])
    commands = "\n".join(line for target in targets for line in rules.get(target, []))[:_MAX_SETTING]
    return re.sub(r"\$[({](\w+)[)}]", lambda used: variables.get(used[1], used[0]), commands)


def _test_script(text: str) -> str:
    try:
        scripts = json.loads(text)["scripts"]
        script = scripts["test"][:_MAX_SETTING]
        if "no test specified" in script:
            return ""
        return re.sub(r"\b(?:npm|pnpm|yarn|bun) (?:run )?([\w:-]+)", lambda run: scripts.get(run[1], run[0]), script)
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


def _bent_option(before: dict[str, str], after: dict[str, str]) -> str | None:
    for option, value in after.items():
        old, new = (re.sub(r"""["'\[\],\s]+""", " ", text[:_MAX_SETTING]) for text in (before.get(option, ""), value))
        old_words, new_words = set(old.split()), set(new.split())
        if option == "addopts":
            bent = _gains(_NARROWING, old, new)
        elif option == "norecursedirs":
            bent = any("test" in word for word in new_words - old_words)
        elif option == "testpaths":
            bent = _is_narrower(_targets(old), _targets(new)) or bool(old_words and not _targets(new) and old != new)
        else:
            bent = not (old_words <= new_words if old_words else new_words & {"test_*.py", "test_*", "test*", "Test*"})
        if bent:
            return f"pytest option {option}"
    return None
