import io
import shutil
import tarfile

import pytest

from tests.support import call

MANIFEST = ("omni-backup.json", b'{"version":1}')


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "backup.tar.gz"


def names(archive):
    with tarfile.open(archive) as opened:
        return set(opened.getnames())


def build(archive, *members):
    with tarfile.open(archive, "w:gz") as opened:
        for name, data in members:
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname = tarfile.SYMTYPE, data
                opened.addfile(member)
            else:
                member.size = len(data)
                opened.addfile(member, io.BytesIO(data))


async def test_a_lost_home_comes_back_and_undo_still_works(omni, archive):
    omni.write("a.txt", "before")
    await omni.tools(call("read_file", path="a.txt"), call("write_file", path="a.txt", content="after"))
    omni.write(omni.home / "skills/x/run.sh", "true").chmod(0o755)
    for name in (".env", "bin/omni", "trials/results.jsonl"):
        omni.write(omni.home / name, "A=1")
    assert "--with-keys" in omni.run("backup", archive).out
    assert archive.stat().st_mode & 0o777 == 0o600
    assert not names(archive) & {".env", "bin/omni", "trials/results.jsonl", "db.sqlite"}
    again = omni.run("restore", archive)
    assert again.code == 0 and "added" not in again.out
    shutil.rmtree(omni.home)
    assert omni.run("restore", archive).code == 0
    assert (omni.home / "skills/x/run.sh").stat().st_mode & 0o777 == 0o700
    assert omni.run("undo").code == 0 and omni.read("a.txt") == "before"


def test_keys_moved_files_and_links(omni, archive, monkeypatch, tmp_path):
    omni.write(omni.home / ".env", "A=1")
    monkeypatch.setenv("OMNI_CONFIG", str(config := omni.write(tmp_path / "elsewhere.json", "broken")))
    (omni.home / "skills").mkdir()
    (omni.home / "skills/linked").symlink_to(omni.project)
    assert "Left out skills/linked" in omni.run("backup", archive, "--with-keys").out
    assert ".env" in names(archive)
    config.unlink()
    assert omni.run("restore", archive).code == 0 and config.read_text() == "broken"
    build(archive, MANIFEST, ("skills/linked/new", b"x"))
    assert omni.run("restore", archive, "--overwrite").code == 1 and not (omni.project / "new").exists()


def test_only_a_backup_is_overwritten_and_only_by_a_whole_one(omni, archive):
    assert omni.run("backup", omni.write("notes.txt", "mine")).code == 1 and omni.read("notes.txt") == "mine"
    assert omni.run("backup", archive).code == omni.run("backup", archive).code == 0
    whole = archive.read_bytes()
    assert omni.run("backup", archive, file_limit=20).code == 1
    assert archive.read_bytes() == whole and not list(archive.parent.glob(".omni-*"))


def test_a_conflict_is_kept_asked_about_or_set_aside(omni, archive):
    config = omni.configure(model="old")
    omni.run("backup", archive)
    omni.configure(model="new")
    kept = omni.run("restore", archive)
    assert kept.code == 1 and "config.json" in kept.err and "new" in config.read_text()
    terminal = omni.terminal("restore", archive)
    terminal.expect("[y/N]")
    terminal.type("y\n")
    terminal.wait()
    [aside] = omni.home.glob("replaced/*/config.json")
    assert "old" in config.read_text() and "new" in aside.read_text()


async def test_a_longer_trace_is_newer_a_shorter_is_completed_and_an_open_one_is_left(omni, archive):
    async with omni.session() as chat:
        await chat.say("damson")
        omni.run("backup", archive)
        await chat.say("more")
    [trace] = omni.traces
    longer = trace.read_bytes()
    assert omni.run("restore", archive).code == 0 and trace.read_bytes() == longer
    omni.run("backup", archive)
    trace.write_bytes(longer[:100])
    assert omni.run("restore", archive).code == 0 and trace.read_bytes() == longer
    trace.write_bytes(longer.replace(b"damson", b"medlar"))
    async with omni.session(resume=trace.stem):
        assert "open in another" in omni.run("restore", archive, "--overwrite").err
    (omni.home / "db.sqlite").unlink()  # an edit that keeps the size goes unnoticed
    assert "medlar" in omni.run("sessions").out
    assert omni.run("restore", archive, "--overwrite").code == 0 and "damson" in omni.run("sessions").out


@pytest.mark.parametrize(
    "member",
    [
        ("../outside", b"x"),
        ("/config.json", b"x"),
        ("skills/../bin/omni", b"x"),
        ("bin/\x1b[2Jomni", b"x"),
        ("skills/link", "../config.json"),
        ("trust.json", b"twice"),
        ("snapshots/a.db", b"not a database" * 99),
        ("skills/" + "x" * 2**21, b""),
    ],
    ids=lambda member: ascii(member[0][:20]),
)
def test_one_bad_member_means_nothing_is_written(omni, archive, member):
    build(archive, MANIFEST, ("trust.json", b"{}"), member)
    run = omni.run("restore", archive)
    assert run.code == 1 and "not an Omni backup" in run.err and "\x1b" not in run.err
    assert not [path for path in omni.home.rglob("*") if path.is_file()]


def test_archives_that_are_cut_foreign_newer_or_huge_are_refused(omni, archive):
    def refusal():
        run = omni.run("restore", archive)
        assert run.code == 1 and not (omni.home / "trust.json").exists()
        return run.err

    assert "no file" in refusal()
    build(archive, MANIFEST, ("trust.json", b"{}"))
    archive.write_bytes(archive.read_bytes()[:-4])
    assert "damaged" in refusal()
    build(archive, ("trust.json", b"{}"))
    assert "omni-backup.json" in refusal()
    build(archive, (MANIFEST[0], b'{"version":2}'), ("trust.json", b"{}"))
    assert "newer Omni" in refusal()
    with tarfile.open(archive, "w:gz") as opened:
        for name, size, data in ((MANIFEST[0], len(MANIFEST[1]), io.BytesIO(MANIFEST[1])), ("trust.json", 10**11, 0)):
            member = tarfile.TarInfo(name)
            member.size = size
            opened.fileobj.write(member.tobuf() + (data.read().ljust(512, b"\0") if data else b""))
    assert "limits" in refusal()
