import pytest

from omni.core.files import write_atomically


def test_a_reader_of_the_old_file_still_sees_all_of_it(tmp_path):
    path = tmp_path / "new" / "a"
    write_atomically(path, b"old")
    path.chmod(0o640)
    with path.open("rb") as reader:
        write_atomically(path, b"new")
        assert reader.read() == b"old"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o640)


def test_a_failed_write_leaves_no_draft(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        write_atomically(tmp_path / "folder", b"x")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]
