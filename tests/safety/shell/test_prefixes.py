import pytest

from omni.safety.shell.prefixes import suggested_prefix
from omni.safety.shell.verdict import Part


@pytest.mark.parametrize(
    ("command", "prefix"),
    [
        ("git commit -m x", "git commit"),
        ("npm test -- a", "npm test"),
        ("npm run build --watch", "npm run build"),
        ("python3 -m pytest -q", "python3 -m pytest"),
        ("uv run pytest -q", "uv run pytest"),
        ("cargo build --release", "cargo build"),
        ("pytest tests", "pytest"),
        ("make test -j2", "make test"),
    ],
)
def test_program_and_subcommand(command, prefix):
    assert suggested_prefix(Part(tuple(command.split()), True)) == tuple(prefix.split())


@pytest.mark.parametrize("command", ["rm -r a", "sh -c a", "python3 a.py b", "npx a b", "git -c a log", "uv run a", ""])
def test_all_words_when_arguments_decide(command):
    words = tuple(command.split())
    assert suggested_prefix(Part(words, True)) == words
