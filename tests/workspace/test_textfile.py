import pytest
from hypothesis import given
from hypothesis import strategies as st

from omni.workspace import TextFile

BOMS = [b"", b"\xef\xbb\xbf", b"\xef\xbb\xbf" * 2, b"\xff\xfe", b"\xfe\xff"]


@given(st.sampled_from(BOMS), st.lists(st.tuples(st.integers(1, 255), st.integers(1, 255)).map(bytes)))
def test_any_text_encodes_to_the_bytes_it_came_from(bom, pairs):
    data = bom + b"".join(pairs)
    assert TextFile.decode(data).encode() == data


@pytest.mark.parametrize("data", [b"\x89PNG\0", b"\xff\xfeodd", "a".encode("utf-32")])
def test_binary_data_is_refused(data):
    with pytest.raises(ValueError):
        TextFile.decode(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_rewrite_keeps_the_encoding_and_the_line_ends(encoding):
    file = TextFile.decode("é\r\nb\r\n".encode(encoding))
    assert file.plain == "é\nb\n"
    assert file.rewritten("x\ny\n").encode() == "x\r\ny\r\n".encode(encoding)
