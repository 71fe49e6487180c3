import os

import pytest

from tests.support import call


async def test_read_gives_slices_and_says_how_to_go_on(omni):
    omni.write("a", "".join(f"line {n}\r\n" for n in range(1, 6)))
    middle, past = await omni.tools(
        call("read_file", path="a", offset=2, limit=2), call("read_file", path="a", offset=9)
    )
    assert middle.output.startswith("line 2\nline 3\n[") and "offset=4" in middle.output
    assert not past.ok and "5 lines" in past.output


@pytest.mark.parametrize(
    "content", ["x\n" * 5000, ("é" * 999 + "\n") * 500, "x" * 200_000], ids=["many", "wide", "one"]
)
async def test_read_is_bounded_and_says_so(omni, content):
    omni.write("a", content)
    result = await omni.tool("read_file", path="a")
    assert result.ok and len(result.output.encode()) < min(len(content), 64 * 1024) and "more" in result.output


@pytest.mark.parametrize(
    ("path", "why"),
    [("image", "binary"), ("src", "folder"), ("pipe", "regular"), ("huge", "MB"), ("mian.py", "src/main.py")],
)
async def test_read_refuses_with_advice(omni, path, why):
    omni.write("image", b"\x89PNG\0\0")
    omni.write("src/main.py")
    os.mkfifo(omni.project / "pipe")
    os.truncate(omni.write("huge"), 60_000_000 if path == "huge" else 0)
    result = await omni.tool("read_file", path=path)
    assert not result.ok and why in result.output


async def test_write_makes_folders_and_writes_exactly(omni):
    assert (await omni.tool("write_file", path="new/deep/a", content="é\r\nb")).ok
    assert omni.read("new/deep/a") == "é\r\nb" and os.listdir(omni.project / "new/deep") == ["a"]


async def test_write_replaces_only_what_the_model_has_seen(omni):
    path = omni.write("a", "old\r\n")

    def after_the_user_saves(seen):
        path.write_bytes(b"theirs\r\n")
        return call("write_file", path="a", content="stale\n")

    results = await omni.tools(
        call("write_file", path="a", content="blind\n"),
        call("read_file", path="a"),
        after_the_user_saves,
        call("read_file", path="a"),
        call("write_file", path="a", content="mine\n"),
    )
    assert [result.ok for result in results] == [False, True, False, True, True]
    assert "theirs" in results[3].output and omni.read("a") == "mine\r\n"


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("latin-1"),
        lambda text: b"mixed\r\nends\r \t\n" + text.encode() + b"\xff\x0cno end",
    ],
    ids=["plain", "bom and crlf", "utf-16", "latin-1", "mixed"],
)
async def test_an_edit_keeps_the_mode_and_every_other_byte(omni, encode):
    path = omni.write("a", encode("café\none\ntwo\nend\n"))
    path.chmod(0o751)
    assert (await omni.tool("edit", path="a", old_text="one\ntwo", new_text="1\n2\n3")).ok
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (encode("café\n1\n2\n3\nend\n"), 0o751)


@pytest.mark.parametrize("old", ["same", "absent", ""])
async def test_an_edit_needs_exactly_one_match(omni, old):
    omni.write("a", "same\nsame\n")
    assert not (await omni.tool("edit", path="a", old_text=old, new_text="x")).ok
    assert omni.read("a") == "same\nsame\n"


async def test_replace_all_through_a_link_keeps_the_link(omni):
    (omni.project / "link").symlink_to(omni.write("a", "same\nsame\n"))
    await omni.tool("edit", path="link", old_text="same", new_text="x", replace_all=True)
    assert omni.read("a") == "x\nx\n" and (omni.project / "link").is_symlink()


@pytest.mark.parametrize(("second", "content"), [("two", "three\n"), ("absent", "one\n")])
async def test_multi_edit_is_in_order_and_all_or_nothing(omni, second, content):
    omni.write("a", "one\n")
    edits = [{"old_text": "one", "new_text": "two"}, {"old_text": second, "new_text": "three"}]
    result = await omni.tool("multi_edit", path="a", edits=edits)
    assert (result.ok, omni.read("a")) == (second == "two", content)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
async def test_a_read_only_file_is_not_replaced(omni):
    omni.write("a", "one").chmod(0o444)
    assert "read-only" in (await omni.tool("edit", path="a", old_text="one", new_text="two")).output
    assert omni.read("a") == "one"


@pytest.mark.parametrize("path", ["a/below", "a\0b", "n" * 5000, "."], ids=["under a file", "nul", "long", "folder"])
async def test_an_impossible_path_fails_the_call_and_not_the_turn(omni, server, path):
    omni.write("a", "text")
    assert not (await omni.tool("write_file", path=path, content="x")).ok
    assert len(server.chats) == 2 and os.listdir(omni.project) == ["a"]


async def test_write_is_refused_until_the_whole_file_has_been_read(omni):
    omni.write("a", "one\ntwo\nthree\n")
    write = call("write_file", path="a", content="new")
    _, refused, rest, written = await omni.tools(
        call("read_file", path="a", limit=2), write, call("read_file", path="a", offset=3), write
    )
    assert not refused.ok and "line 3" in refused.output and rest.output.startswith("three")
    assert written.ok and omni.read("a") == "new"


async def test_only_the_edit_that_brings_a_syntax_error_reports_it(omni):
    omni.write("a.py", "x = 1\ny = 2\n")
    edits = [("x = 1", "x = 3"), ("y = 2", "y = (2"), ("x = 3", "x = 4")]
    results = await omni.tools(*(call("edit", path="a.py", old_text=old, new_text=new) for old, new in edits))
    assert ["syntax error" in result.output for result in results] == [False, True, False]
    assert "line 2" in results[1].output and omni.read("a.py") == "x = 4\ny = (2\n"
