"""The homes under `tests/fixtures`, which `scripts/make_home.py` made with each version."""

import json
import re
import shutil
import sqlite3
import time
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest

from omni.cli import main
from tests.support import Run

HOMES = sorted((Path(__file__).parent.parent / "fixtures").glob("home-*"))
MADE_IN = b"/tmp/omni-fixture/project"


@pytest.fixture
def here(omni, monkeypatch, capsys):
    """Runs a command that holds no conversation, in this process."""
    monkeypatch.chdir(omni.project)
    return lambda *arguments: Run(main(list(map(str, arguments))), *capsys.readouterr())


def install(omni, home):
    """Byte for byte, but that its snapshots are as new, since they expire."""
    project = home.with_name(home.name.replace("home", "project"))
    for source, target in ((home, omni.home), (project, omni.project)):
        shutil.copytree(source, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for store in omni.home.glob("snapshots/*.db"):
        with closing(sqlite3.connect(store)) as database, database:
            database.execute("UPDATE blobs SET used = ?", (int(time.time()),))


def move_in(omni):
    """As if made with this test's project and server. It uses none of Omni's code, which is what is under test."""
    place = json.dumps(str(omni.project), ensure_ascii=False)[1:-1].encode()
    for path in (*omni.home.glob("*.json*"), *omni.home.glob("traces/**/*.jsonl")):
        moved = path.read_bytes().replace(MADE_IN, place)
        path.write_bytes(re.sub(rb"http://127\.0\.0\.1:\d+", omni.server.url.encode(), moved))
    for trace in omni.home.glob("traces/**/*.jsonl"):
        head, lines = b"", []
        for line in trace.read_bytes().splitlines():
            rest = line.partition(b",")[2]
            head = sha256(head + b"{" + rest).hexdigest().encode()
            lines.append(b'{"hash":"%b",%b\n' % (head, rest))
        trace.write_bytes(b"".join(lines))
        trace.with_suffix(".head").write_bytes(b'{"n":%d,"hash":"%b"}' % (len(lines), head))
    old, new = (
        omni.home / "snapshots" / f"{sha256(one).hexdigest()[:16]}.db" for one in (MADE_IN, bytes(omni.project))
    )
    old.rename(new)
