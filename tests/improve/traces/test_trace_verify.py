import random
from contextlib import closing

import msgspec
import pytest

from omni.core.events import Note
from omni.improve.traces.verify import verify
from omni.store.trace import Trace, copy_trace, read_seal, seal_path


def append(path, *events):
    with closing(Trace(path)) as trace:
        trace.resume()
        for event in events:
            trace.append(event)
        trace.flush()
    return trace.head


@pytest.fixture
def path(tmp_path):
    append(tmp_path / "t.jsonl", *(Note(f"é\u2028{n}") for n in range(6)))
    return tmp_path / "t.jsonl"


def test_any_edit_swap_deletion_or_cut_is_found_at_its_record(path):
    chance, whole = random.Random(1), path.read_bytes().splitlines(keepends=True)
    for _ in range(200):
        at = chance.randrange(6)
        edited = bytearray(whole[at])
        edited[chance.randrange(len(edited) - 1)] ^= chance.randrange(1, 256)
        rest = whole[at + 1 :]
        ends = [([edited, *rest], ""), (rest, "missing"), ([whole[at][: chance.randrange(len(edited) - 1)]], "cut")]
        for end, word in ends + [([*rest[:1], whole[at], *rest[1:]], "reordered")] * bool(rest):
            path.write_bytes(b"".join([*whole[:at], *end]))
            fault = verify(path).fault
            assert fault.startswith(f"record {at + 1} ") and word in fault


def test_a_cut_outlives_resuming_and_copying(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:4]))
    copy = path.with_stem(copy_trace(path.parent, "t"))
    append(path, *[Note("later")] * 5)
    assert all("record 5 is missing" in verify(one).fault for one in (path, copy))


def test_a_rewritten_chain_does_not_match_the_seal(path):
    append(other := path.with_stem("other"), *[Note("forged")] * 7)
    path.write_bytes(other.read_bytes())
    assert "not the sealed one" in verify(path).fault
    append(path, Note("later"))
    assert verify(path).fault


def test_what_a_crash_leaves_is_no_fault(path):
    old = seal_path(path).read_bytes()
    path.write_bytes(path.read_bytes() + b'{"hash":"12\0\0')
    assert append(path, Note("later")) == read_seal(path).hash
    assert str(verify(path)).startswith("Intact: 7 records. Skipped 1 torn line")
    for seal, note in ((old, "sealed up to record 6"), (b"", "cannot be checked")):
        seal_path(path).write_bytes(seal)
        assert not verify(path).fault and note in str(verify(path))
    seal_path(path).unlink()
    assert not verify(path).fault and "no seal" in str(verify(path))


def test_an_unknown_event_is_a_link_like_any_other(path):
    append(path, msgspec.Raw(b'{"type":"from.the.future"}'))
    append(path, Note("later"))
    assert str(verify(path)) == "Intact: 8 records."
