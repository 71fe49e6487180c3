from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omni.definitions.commands import expand, shell_pieces
from omni.definitions.kinds import CustomCommand

TYPED = st.lists(st.sampled_from(["$1", "$ARGUMENTS", "!`date`", "\\1", "'", '"', " ", "a"])).map("".join)


def command(body, **more):
    return CustomCommand(name="c", description="", body=body, path=Path("c.md"), origin="user", **more)


@pytest.mark.parametrize(
    ("body", "arguments", "text"),
    [
        ("$1|$2", "'a b' c d", "a b|c d"),
        ("$1|$2", "don't", "don't|"),
        ("$0|$1", "a b", "a|b"),
        ("$ARGUMENTS[1]", "a b c", "b"),
        ("It costs $10 or $1.50", "a", "It costs $10 or $1.50\n\na"),
        ("!`awk '{print $1}' f` $1", "a", "!`awk '{print $1}' f` a"),
        ("Plain", " ", "Plain"),
    ],
)
def test_arguments_fill_their_places(body, arguments, text):
    assert expand(command(body), arguments) == text


def test_in_a_claude_command_each_number_is_one_word():
    assert expand(command("$1", last_takes_rest=False), "a b") == "a"


@given(TYPED, TYPED)
def test_arguments_and_outputs_stay_text(arguments, output):
    one = command("<$ARGUMENTS> !`date`")
    assert shell_pieces(one) == ["date"]
    assert expand(one, arguments, {"date": output}) == f"<{arguments.strip()}> {output}"
