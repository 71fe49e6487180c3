from pathlib import Path

import pytest

from omni.core.text import clip
from omni.surfaces.acp.content import changes
from omni.surfaces.acp.streaming import ProseStream
from omni.workspace.diffs import unified_diff

CALL = '{"name": "glob", "arguments": {"pattern": "*"}}'
CODE = "Use this:\n\n```python\ndef f(a):\n    return a[0] < 2\n```\n\n**Then** [run](x) it: 完成。"


def streamed(written, size):
    stream = ProseStream()
    return stream, "".join(stream.add(written[at : at + size]) for at in range(0, len(written), size))


@pytest.mark.parametrize(
    ("written", "prose"),
    [
        (f"Looking.\n<tool_call>\n{CALL}\n</tool_call>", "Looking."),
        (f"Looking.\n\n```json\n{CALL}\n```", "Looking."),
        (f"Looking. [{CALL}]", "Looking."),
        (f"[TOOL_CALLS]{CALL}", ""),
        (f"<|python_tag|>{CALL}", ""),
        ("Looking.\n<function=glob><parameter=pattern>*</parameter></function>", "Looking."),
        ('Looking.\nglob(pattern="*")', "Looking."),
        ('[glob(pattern="*")]', ""),
        ('Thought: I will look.\nAction: glob\nAction Input: {"pattern": "*"}', "I will look."),
        ("Thought: I know.\n**Final Answer:** It is 4.", "I know.\nIt is 4."),
        ("<think>Hm.</think>\nFour.", "Four."),
        ('Write {"a": 1} there.', 'Write {"a": 1} there.'),
        (f"\n{CODE}\n", CODE),
    ],
)
def test_only_the_prose_is_shown_however_it_is_split(written, prose):
    for size in (1, 2, 3, 7, 1000):
        stream, shown = streamed(written, size)
        assert shown + stream.finish(prose) == prose


def test_prose_and_code_are_not_held_back():
    assert streamed(CODE, 1)[1] == CODE


def test_what_got_through_is_not_said_again():
    stream, _ = streamed("Looking.\nMusing, in no tag</think>Four.", 3)
    assert stream.finish("Looking.\nFour.") == "\n\nFour."


def test_a_diff_becomes_the_old_and_new_text_of_each_hunk():
    before = "".join(f"{number}\n" for number in range(1, 21))
    diff = unified_diff("a.txt", before, "-- x\n\n" + before.replace("20\n", "twenty"))
    hunks, locations = changes(diff, Path("/p"))
    assert [(one.old_text, one.new_text) for one in hunks] == [
        ("1\n2\n3\n", "-- x\n\n1\n2\n3\n"),
        ("17\n18\n19\n20\n", "17\n18\n19\ntwenty"),
    ]
    assert [(one.path, one.line) for one in locations] == [("/p/a.txt", 1), ("/p/a.txt", 22)]


def test_an_empty_new_file_has_a_diff_and_a_clipped_diff_is_only_text():
    [empty], _ = changes(unified_diff("/elsewhere/a", None, ""), Path("/p"))
    assert (empty.path, empty.old_text, empty.new_text) == ("/elsewhere/a", None, "")
    [clipped], _ = changes(clip(unified_diff("a", None, "line\n" * 500), 400), Path("/p"))
    assert "left out" in clipped.content.text
