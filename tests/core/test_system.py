"""What both halves of the platform layer must do. It needs no fixture but pytest's, so that it runs on Windows."""

import asyncio
import os
import pkgutil
import signal
import subprocess
import sys
import threading
import time

import pytest

import omni
from omni.core import system
from omni.core.errors import StorageError
from omni.core.events import Notice
from omni.core.files import write_atomically
from omni.store.trace import Trace, is_open, read_trace
from omni.tools.shell import Shell


def test_an_open_trace_can_be_read_and_has_one_writer(tmp_path):
    trace = Trace(path := tmp_path / "one.jsonl")
    trace.append(Notice("é"))
    trace.flush(durable=True)
    assert is_open(path)
    assert len(read_trace(path).records) == 1
    with pytest.raises(StorageError, match="another Omni"):
        Trace(path).resume()
    trace.close()
    assert b"\r" not in path.read_bytes()
    with system.claimed(path) as is_ours:
        assert is_ours
        path.unlink()


def test_a_folder_has_one_holder_and_gains_no_file(tmp_path):
    entered = threading.Event()

    def enter():
        with system.locked(tmp_path):
            entered.set()

    with system.locked(tmp_path):
        threading.Thread(target=enter).start()
        assert not entered.wait(0.2)
    assert entered.wait(10)
    assert not os.listdir(tmp_path)


def test_a_write_outlasts_a_reader_and_changes_the_stamp(tmp_path):
    write_atomically(path := tmp_path / "a", b"old\n")
    threading.Timer(0.1, path.open("rb").close).start()
    write_atomically(path, b"new\n")
    assert path.read_bytes() == b"new\n"
    before = system.changed_at(path.stat())
    time.sleep(0.05)
    path.write_bytes(b"NEW\n")
    assert system.changed_at(path.stat()) > before


async def test_a_signal_reaches_the_loop():
    came = asyncio.Event()
    system.on_signal(number := system.ending_signals()[0], came.set)
    try:
        signal.raise_signal(number)
        await asyncio.wait_for(came.wait(), 10)
    finally:
        system.forget_signal(number)


async def test_closing_a_shell_ends_a_child_that_outlived_its_parent(tmp_path):
    child = "import time\nfor _ in range(3000): open('beat', 'ab', 0).write(b'.'); time.sleep(0.01)"
    parent = "import subprocess, sys; subprocess.Popen([sys.executable, '-c', sys.argv[1]])"
    shell, beat = Shell(tmp_path, os.environ), tmp_path / "beat"
    assert (await shell.run([sys.executable, "-c", parent, child], 20)).code == 0
    async with asyncio.timeout(20):
        while not beat.exists():
            await asyncio.sleep(0.02)
    shell.close()
    await asyncio.sleep(0.2)
    size = beat.stat().st_size
    await asyncio.sleep(0.2)
    assert beat.stat().st_size == size


def test_printing_to_a_cp1252_pipe_never_raises():
    code = "from omni.core.system import prepare_streams; prepare_streams(); print('\\xe9\\u2713\\udc80', end='')"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, input=b"", capture_output=True
    )
    assert (done.stdout, done.stderr) == (b"\xe9??", b"")


@pytest.mark.skipif(os.name != "nt", reason="mypy --platform win32 stands in for it")
def test_every_module_imports_on_windows():
    for module in pkgutil.walk_packages(omni.__path__, "omni."):
        if module.name not in ("omni.__main__", "omni.safety.sandbox.landlock"):  # its library is for Linux alone
            __import__(module.name)


@pytest.mark.skipif(os.name != "nt", reason="elsewhere these are the ACP SDK's")
def test_the_pipe_streams_carry_bytes_unchanged():
    code = """
import asyncio
from omni.core.system import pipe_streams
async def main():
    reader, writer = await pipe_streams(1 << 20)
    writer.write(await reader.read())
    writer.close()
asyncio.run(main())
"""
    data = b"a\n\x1a\r\n\xff"
    assert subprocess.run([sys.executable, "-c", code], input=data, capture_output=True, timeout=30).stdout == data
