import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni.tools.placeholders import find_placeholder


@pytest.mark.parametrize(
    "line",
    [
        "# ... rest unchanged",
        "// ... existing code ...",
        "// existing code here",
        "/* … other methods … */",
        "{/* Rest of the component stays the same */}",
        "<!-- rest of the page -->",
        "-- ... remaining columns ...",
        "; the rest is unchanged",
        "% previous code remains as is",
        "REM rest of script",
        "# (keep the existing implementation)",
        "// validation omitted for brevity",
        "// ... (same as before)",
        "... rest of the file ...",
        "[rest of the document unchanged]",
        "pass  # rest of the function unchanged",
        "function draw() { /* ... existing code ... */ }",
    ],
)
def test_finds_a_placeholder(line):
    assert find_placeholder("start()\n", f"start()\r\n    {line}\r\n") == line


@pytest.mark.parametrize(
    "line",
    [
        "# keep existing behaviour for old clients",
        "# rest of the args go to git",
        "# wait for the remaining workers...",
        "# ... and then the rest is sent in one batch",
        "# the rest of the string is unchanged",
        "// Other methods",
        "// existing code relies on this order",
        "...",
        "...rest,",
        "... existing,",
        "[...rest, other]",
        "def size(self) -> int: ...",
        "const { id, ...rest } = props;",
        'marker = " # ... existing code ..."',
        "return value  # unchanged",
    ],
)
def test_passes_honest_lines(line):
    assert find_placeholder("a\nb\nc\n", line) is None


@pytest.mark.parametrize("line", ["// ...", "# unchanged", "# same as before"])
def test_a_doubtful_comment_counts_only_when_lines_went_missing(line):
    assert find_placeholder("a\nb\nc\nd", f"a\n{line}") == line
    assert find_placeholder("a", f"a\n{line}") is None


def test_a_placeholder_that_was_already_there_may_move():
    assert find_placeholder("# ... existing code ...\n", "if x:\n    # ... existing code ...\n") is None


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["# ", "...", "rest of ", "code ", "unchanged", "\n"])).map("".join))
def test_unchanged_text_has_no_placeholder(text):
    assert find_placeholder(text, text) is None
