import pytest
from hypothesis import given
from hypothesis import strategies as st

from omni.core.text import clip, encodable, one_line, printable, revealed

UNRULY = st.text(st.sampled_from("\x1b[]0;m\x07\\\r\n\t\0\x9b\u202eaé€😀") | st.characters())


@given(UNRULY, st.integers(1, 40), st.integers(100, 400))
def test_clip_keeps_both_ends_within_the_limit(piece, times, limit):
    text = f"head{encodable(piece) * times}tail"
    clipped = clip(text, limit)
    assert len(clipped.encode()) <= limit
    assert clipped.startswith("head") and clipped.endswith("tail")
    assert clipped == text if len(text.encode()) <= limit else "bytes left out" in clipped


@given(UNRULY)
def test_nothing_shown_can_drive_a_terminal(text):
    for shown in (printable(text), revealed(text)):
        assert not [c for c in shown if (c < " " and c not in "\t\n") or "\x7f" <= c <= "\x9f" or c == "\u202e"]
        assert printable(shown) == shown


@pytest.mark.parametrize(
    "text", ["\x1b[1;31mred\x1b[0m", "\x1b]0;title\x07red", "\x1b]8;;http://a.test\x1b\\red", "r\x1b(Be\x08d"]
)
def test_an_escape_sequence_goes_whole(text):
    assert printable(text) == "red"


def test_revealed_spells_out_what_would_be_hidden():
    assert revealed("rm x\r\x1b[2Kls") == r"rm x\r\x1b[2Kls"


@given(UNRULY, st.integers(1, 50))
def test_one_line_fits(text, width):
    line = one_line(text, width)
    assert len(line) <= width and "\n" not in line
