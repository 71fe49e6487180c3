import subprocess
import sys
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni.core.errors import ToolError
from omni.tools.matching import replace

seeded = settings(derandomize=True, deadline=None)

# name: text, old, new, result
EDITS = {
    "literal new text": ("a = f(1)", "f(1)", r"g('\1\n')", r"a = g('\1\n')"),
    "empty file": ("", "", "hi\r\n", "hi\r\n"),
    "exact beats loose": ("\tgo()\n  go()\n", "  go()", "  stop()", "\tgo()\n  stop()\n"),
    "exact inside indentation": ("    go()\n", "  go()", "  a()\n  b()", "    a()\n  b()\n"),
    "crlf file": ("a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"),
    "crlf edit": ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
    "crlf on the last line": ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
    "starts inside a crlf": ("a\r\nb\r\n", "\nb", "", "a\r\n"),
    "ends inside a crlf": ("a\r\nb\r\n", "a\r", "x", "x\r\nb\r\n"),
    "mixed ends": ("a\r\nb\nc\r\n", "a\nb\nc", "x\ny\nz", "x\r\ny\nz\r\n"),
    "no final newline": ("a\nb", "b\n", "c\n", "a\nc"),
    "other separators": ("\x0c\u2028\udcff\n a\n b\n", "a\nb", "c", "\x0c\u2028\udcff\n c\n"),
    "trailing blanks in the file": ("a \t\nb\n", "a\nb", "c", "c\n"),
    "trailing blanks in the edit": ("a\nb\n", "a \nb ", "c", "c\n"),
    "leading line break": ("x\n  a\n  b\n", "\na\nb", "\nc", "x\n  c\n"),
    "loose deletion": ("x\n  a\n  b\n  y\n", "a\nb\n", "", "x\n  y\n"),
    "curly file": ("say “hi” now", '"hi"', "'yo'", "say 'yo' now"),
    "curly edit": ("f('a')", "f(‘a’)", "f(‘b’)", "f('b')"),
    "composed file": ("é niño é", "nin\u0303o", "kid", "é kid é"),
    "decomposed file": ("e\u0301 nin\u0303o e\u0301", "niño", "kid", "e\u0301 kid e\u0301"),
    "indent dropped": ("  a\n    b\n", "a\n  b", "a\n \n  c", "  a\n\n    c\n"),
    "indent added": ("a\n\tb\n", "\ta\n\t\tb", "\ta\n\t\tc", "a\n\tc\n"),
    "first indent dropped": ("\ta\n\t\tb\n", "a\n        b", "c\n        d", "\tc\n\t\td\n"),
    "spaces and a shift": ("\t\ta\n", "    a", "    if x\n        a", "\t\tif x\n\t\t\ta\n"),
    "spaces only in new": ("\ta\n\tb\n", "a\nb", "a\n  b", "\ta\n\t\tb\n"),
    "tabs and a shift": ("f\n  g\n    a\n", "\ta", "\ta\n\t\tb", "f\n  g\n    a\n      b\n"),
    "escaped": ('a\r\n\tp("\\n")\r\n', r"a\n\tp(\"\\n\")", r"b\n\tp(\"\\t\")", 'b\r\n\tp("\\t")\r\n'),
    "only quotes escaped": ('p("a\\n")', r"p(\"a\n\")", r"p(\"b\n\")", 'p("b\\n")'),
    "only old escaped": ("a\nb\n", r"a\nb", 'a\np("\\n")', 'a\np("\\n")\n'),
    "escaped and numbered": ("  a\n  b\n", r"1\ta\n2\tb", r"1\ta\n2\tc", "  a\n  c\n"),
    "added line unnumbered": ("a\nb\n", "1: a\n2: b", "1: a\nx\n2: b", "a\nx\nb\n"),
    "numeric key is content": ("d = {\n}\n", "1: d = {\n2: }", "d = {\n  1: 2\n}", "d = {\n  1: 2\n}\n"),
}

# name: text, old, new, part of the message
REFUSALS = {
    "same": ("a", "a", "a", "are the same"),
    "empty": ("a", "", "b", "is empty"),
    "empty file": ("", "a", "b", "not in the file"),
    "twice": ("a\nb\na\n", "a", "c", "2 places, at lines 1, 3.*replace_all"),
    "overlapping": ("a\na\na\n", "a\na", "b", "2 places"),
    "twice when loose": ("a \nb\n\ta\n\tb\n", "a\nb", "c", "2 places"),
    "uneven indent": ("if a:\n  b\nc\n", "if a:\n  b\n  c", "d", "not in the file"),
    "inner blanks": ("f('a  b')", "f('a b')", "g()", "not in the file"),
    "longer number": ("a \nb = 10\n", "a\nb = 1", "c", "not in the file"),
    "longer name": ("max \nb\n", "x\nb", "c", "not in the file"),
    "longer line": ("  a\n  b + 1\n", "a\nb", "c", "not in the file"),
    "other accent": ("‘café", "'cafe", "tea", "not in the file"),
    "missing line": ("a\n\nb\n", "a\nb", "c", "not in the file"),
    "other numeric key": ("410: 'gone'\n", "404: 'gone'", "404: 'lost'", "not in the file"),
    "placeholder": ("a\nb\n", r"a\nb", r"c\n// ... existing code ...", "placeholder"),
    "already done": ("x\nlimit = 20\n", "limit = 10", "limit = 20", "already at line 2"),
    "fragment": ("x\nrun(alpha, beta, gamma, delta, retries=3)\n", "retries=5", "", "at line 2"),
}


@pytest.mark.parametrize(("text", "old", "new", "result"), EDITS.values(), ids=EDITS)
def test_edits(text, old, new, result):
    assert replace(text, old, new) == result


@pytest.mark.parametrize(("text", "old", "new", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusals(text, old, new, message):
    with pytest.raises(ToolError, match=message):
        replace(text, old, new)


@pytest.mark.parametrize("prefix", ["{:>6}\t", "{}: ", "{}| ", "{}|", "{:>4}→"])
@pytest.mark.parametrize("numbered_new", [True, False])
def test_line_numbers_are_dropped(prefix, numbered_new):
    def number(text):
        return "\n".join((prefix.format(n) + line).rstrip() for n, line in enumerate(text.split("\n"), 9))

    new = "f:\n\n  b\n  c"
    edited = replace("f:\r\n\r\n  a\r\n", number("f:\n\n  a"), number(new) if numbered_new else new)
    assert edited == "f:\r\n\r\n  b\r\n  c\r\n"


def test_every_fits_each_place_and_skips_overlaps():
    assert replace("  a\r\n  b\r\n\ta\n\tb\n", "a\nb", "c\nd", every=True) == "  c\r\n  d\r\n\tc\n\td\n"
    assert replace("aaa", "aa", "b", every=True) == "ba"


def test_a_miss_shows_the_nearest_lines_verbatim():
    with pytest.raises(ToolError, match="lines 2-3") as caught:
        replace("import os\n\twait(seconds=5)\n\tretry()\nend\n", "wait(seconds=9)\nretry()", "pass")
    assert str(caught.value).endswith(":\n\twait(seconds=5)\n\tretry()")


@pytest.mark.parametrize("old", ["item()\n" * 500, "item()\n  item()\n" * 250, "item()\n" * 500 + "other()"])
def test_identical_lines_do_not_take_quadratic_time(old):
    started = time.process_time()
    with pytest.raises(ToolError):
        replace("\titem()\n" * 30_000, old, "x")
    assert time.process_time() - started < 3


def test_an_exact_match_does_not_import_rapidfuzz():
    code = "import sys, omni.tools.matching as m; m.replace('a', 'a', 'b'); sys.exit('rapidfuzz' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


noise = st.lists(st.sampled_from(["a", "é", "e\u0301", " ", "\t", "\n", "\r\n", "\r", "“", '"', "\\n", "1: "])).map(
    "".join
)


@seeded
@given(noise, noise, st.sampled_from(["  X\n    Y", "X\n  Y", "\tX\r\n\t\tY", "7:   X\n8:     Y", r"  X\n    Y"]))
def test_text_outside_the_match_never_changes(head, tail, old):
    assert replace(f"{head}\n  X\n    Y\n{tail}", old, old.replace("Y", "Z")) == f"{head}\n  X\n    Z\n{tail}"


@seeded
@given(noise, noise, noise, st.booleans())
def test_any_input_gives_text_or_a_tool_error(text, old, new, every):
    with suppress(ToolError):
        assert replace(text, old, new, every=every) != text


@seeded
@given(
    st.lists(st.integers(0, 3), max_size=5),
    st.sampled_from([2, 4, 8]),
    st.booleans(),
    st.integers(0, 2),
    st.sampled_from(["\n", "\r\n"]),
)
def test_new_text_takes_the_files_indentation(depths, width, file_has_tabs, shift, ending):
    def block(name, unit, base, end):
        return end.join(f"{unit * (base + depth)}{name}{n}" for n, depth in enumerate([0, 1, *depths]))

    ours, theirs = ("\t", " " * width) if file_has_tabs else (" " * width, "\t")
    edited = replace(block("a", ours, shift, ending), block("a", theirs, 1, "\n"), block("b", theirs, 1, "\n"))
    assert edited == block("b", ours, shift, ending)


def test_the_search_stops_at_too_many_matches(monkeypatch):
    monkeypatch.setattr("omni.tools.locating.MAX_MATCHES", 10)
    with pytest.raises(ToolError, match="over 10 places"):
        replace("a\n" * 11, "a", "b", every=True)
