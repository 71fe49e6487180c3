import pytest

from omni.session.attachments import mentions
from omni.session.completion import MAX_OFFERED, Completer
from omni.session.slash import COMMANDS
from omni.workspace import Workspace


@pytest.fixture
def completer(omni):
    for name in ("src/cart.py", "src/chart_art.py", "docs/My notes.md", "build/cart.py", "../beside/far.txt"):
        omni.write(name)
    omni.write(".gitignore", "build/\n")
    return Completer(omni.project, COMMANDS.values)


def texts(completions):
    return [one.text for one in completions]


def test_commands_come_with_their_help_and_an_exact_name_is_first(completer):
    found = completer.commands("/MODE")
    assert texts(found) == ["/mode ", "/model ", "/models "] and all(one.help for one in found)
    assert len(completer.commands("/")) == len(COMMANDS) and not completer.commands("/etc/hosts")


def test_a_first_argument_is_completed(completer):
    assert [(one.start, one.text) for one in completer.commands("/theme li")] == [(7, "light ")]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("see @cart", ["@src/cart.py ", "@src/chart_art.py "]),
        ("@scpy", ["@src/cart.py ", "@src/chart_art.py "]),
        ("@src/", ["@src/cart.py ", "@src/chart_art.py "]),
        ('@"my n', ['@"docs/My notes.md" ']),
        ("@../bes", ["@../beside/"]),
        ("@../beside/", ["@../beside/far.txt "]),
        ("@../gone/", []),
        ("@[(*", []),
        ("me@cart", []),
    ],
)
def test_paths_are_fuzzy_and_leave_out_what_git_ignores(completer, typed, offered):
    found = completer.paths(typed)
    assert texts(found) == offered and all(one.start == typed.index("@") for one in found)


def test_whatever_is_offered_can_be_attached(omni, completer):
    for name in ("a,b.txt", "[id].tsx", "it's.md", "数据.txt", "two words/c.txt"):
        omni.write(name)
    for one in completer.paths("@"):
        assert [path for _, path, _ in mentions(one.text, Workspace(omni.project))] == [omni.project / one.label]


def test_a_long_list_is_cut(omni, completer):
    for number in range(MAX_OFFERED + 5):
        omni.write(f"many/{number}.txt")
    assert len(completer.paths("@txt")) == MAX_OFFERED
