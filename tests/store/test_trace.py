import json
from contextlib import closing
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omni.core.errors import StorageError
from omni.core.events import Note
from omni.store.trace import Trace, read_trace, seal_path
from tests.support import call

TEXTS = st.lists(st.text(st.sampled_from('a"\\\n\r\0\u2028é')), min_size=1, max_size=5)


def append(path, *texts):
    with closing(Trace(path)) as trace:
        trace.resume()
        for text in texts:
            trace.append(Note(text))
        trace.flush()


def notes(path):
    return [record.event.text for record in read_trace(path).records]


def chain_length(path):
    """Checks each hash from the bytes alone, passing over torn lines."""
    head, length = "", 0
    for line in path.read_bytes().split(b"\n"):
        line = line.strip(b"\0")
        try:
            record = json.loads(line)
        except ValueError:
            continue
        head, length = sha256(head.encode() + b"{" + line.partition(b",")[2]).hexdigest(), length + 1
        assert (record["hash"], record["n"], record["v"]) == (head, length, 1)
    return length


async def test_one_chain_runs_through_a_conversation_and_its_resumption(omni, server):
    server.script(call("glob", pattern="*"))
    await omni.turn()
    [path] = omni.traces
    before = path.read_bytes()
    await omni.turn(continue_last=True)
    assert omni.traces == [path] and path.read_bytes().startswith(before)
    assert chain_length(path) == path.read_bytes().count(b"\n") > before.count(b"\n")
    assert b"model.delta" not in before


@given(texts=TEXTS, share=st.floats(0, 1), padding=st.sampled_from([b"", b"\0" * 9]))
def test_a_trace_torn_at_any_byte_keeps_its_whole_records_and_goes_on(tmp_path_factory, texts, share, padding):
    path = tmp_path_factory.getbasetemp() / "torn.jsonl"
    path.unlink(missing_ok=True)
    seal_path(path).unlink(missing_ok=True)
    append(path, *texts)
    data = path.read_bytes()
    size = round(len(data) * share)
    whole = data[: size + 1].count(b"\n")
    path.write_bytes(data[:size] + padding)
    seal_path(path).unlink()  # a crash comes before the seal
    append(path, "after")
    assert notes(path) == [*texts[:whole], "after"]
    assert chain_length(path) == whole + 1


@given(junk=st.binary() | st.sampled_from([b"{}", b"[" * 9999, b'{"hash":"","v":1,"n":1}']))
def test_junk_between_records_hides_none(tmp_path_factory, junk):
    path = tmp_path_factory.getbasetemp() / "junk.jsonl"
    path.unlink(missing_ok=True)
    seal_path(path).unlink(missing_ok=True)
    append(path, "a", "b")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\n" + junk + b"\n", 1))
    assert notes(path) == ["a", "b"]


def test_a_trace_has_one_writer(tmp_path):
    path = tmp_path / "t.jsonl"
    with closing(Trace(path)) as first:
        first.resume()
        with pytest.raises(StorageError, match="another Omni"):
            append(path, "second")
    append(path, "third")
    assert notes(path) == ["third"]


def test_a_newer_format_is_refused_and_left_unlocked(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text('{"hash":"","v":99,"n":1}\n')
    for _ in range(2):
        with pytest.raises(StorageError, match="newer Omni"):
            Trace(path).resume()


def test_records_that_could_not_be_saved_are_saved_later(tmp_path):
    path = tmp_path / "missing" / "t.jsonl"
    with closing(Trace(path)) as trace:
        trace.append(Note("a"))
        with pytest.raises(StorageError, match="Cannot save"):
            trace.flush()
        path.parent.mkdir()
        trace.append(Note("b"))
        trace.flush(durable=True)
    assert notes(path) == ["a", "b"] and chain_length(path) == 2
