"""The words to offer a person as "always allow"."""

import re

from omni.safety.shell.verdict import Part

# Only programs listed here get a short prefix: any other's arguments may decide what it runs or destroys.
_WHOLE_PROGRAMS = frozenset(
    {"pytest", "mypy", "pyright", "black", "isort", "flake8", "pylint", "tsc", "eslint", "prettier", "jest", "vitest"}
    | {"mocha", "rspec", "rubocop", "phpunit", "ctest", "gofmt", "rustfmt", "shellcheck", "mkdir", "touch", "unittest"}
)
_WITH_SUBCOMMAND = frozenset(
    {"git", "npm", "pnpm", "yarn", "bun", "cargo", "go", "make", "just", "ruff", "pip", "pip3", "uv", "poetry"}
    | {"dotnet", "mvn", "gradle", "gradlew", "bundle", "composer", "mix", "swift", "rake", "pre-commit"}
)
_SCRIPT_RUNNERS = frozenset({"npm", "pnpm", "yarn", "bun", "composer"})
_LAUNCHERS = frozenset({("uv", "run"), ("poetry", "run"), ("bundle", "exec")})
_OPEN_ENDED_SUBCOMMANDS = frozenset(
    {"run", "exec", "x", "dlx", "tool", "create", "config", "rm", "clean", "reset", "restore", "checkout", "push"}
    | {"rebase", "bisect", "submodule", "filter-branch", "difftool", "branch", "stash"}
)
_PYTHON = re.compile(r"python[\d.]*")
_NAME = re.compile(r"\w[\w:.-]*")


def suggested_prefix(part: Part) -> tuple[str, ...]:
    """The program and its subcommand, or all the words if the rest could change what kind of thing it does."""
    words = part.words
    start = 2 if words[:2] in _LAUNCHERS else 0
    if words[start + 1 : start + 2] == ("-m",) and _PYTHON.fullmatch(words[start].rpartition("/")[2]):
        start += 2
    length = _prefix_length(words[start:])
    return words[: start + length] if length else words


def _prefix_length(words: tuple[str, ...]) -> int:
    path, subcommand, script = (*words, "", "", "")[:3]
    program = path.rpartition("/")[2]
    if program in _WHOLE_PROGRAMS:
        return 1
    if program not in _WITH_SUBCOMMAND or not _NAME.fullmatch(subcommand):
        return 0
    if program in _SCRIPT_RUNNERS and subcommand in ("run", "run-script"):
        return 3 if _NAME.fullmatch(script) else 0
    if (program, subcommand) == ("uv", "pip"):
        return 3 if _NAME.fullmatch(script) else 0
    return 0 if subcommand in _OPEN_ENDED_SUBCOMMANDS else 2
