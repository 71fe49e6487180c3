import pytest

from omni.core.intent import asks_for_change


@pytest.mark.parametrize(
    "text",
    [
        "Fix the typo in the README",
        "Could you add a --verbose flag?",
        "In cart.py, rename total to subtotal.",
        "The parser crashes on an empty file.",
        "Why does it hang? Fix it.",
        "Find the bug and fix it",
        "Find and replace the old name, then update the docs",
        "I'd like a dark theme.",
        "When the list is empty, mean() crashes.",
        "Where the log says WARN, use WARNING.",
        "show() raises on an empty table",
        "`list` prints the wrong total",
        "Do the same for the median.",
        "Now round it to 2 decimals",
        "Memoise load_config",
    ],
)
def test_a_change_is_asked_for(text):
    assert asks_for_change(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Thanks!",
        "Got it, good work",
        "What does parse() return?",
        "Why does the build fail?",
        "How do I add a command?",
        "Can you explain why it crashes",
        "Where is the retry limit set",
        "When the list is empty, does mean() crash?",
        "Do we validate the port anywhere?",
        "List the tests that fail.",
    ],
)
def test_no_change_is_asked_for(text):
    assert not asks_for_change(text)
