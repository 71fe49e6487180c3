"""`omni desktop`."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import PATIENCE, until
from tests.surfaces.browser.user import CHROMIUM

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these displays and browsers are those of Linux")


@pytest.fixture
def display(monkeypatch):
    if not (CHROMIUM and shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("the desktop window's test needs Chromium, Xvfb and xdotool on PATH")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as xvfb:
        monkeypatch.setenv("DISPLAY", f":{xvfb.stdout.readline().strip()}")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        yield
        xvfb.terminate()


@pytest.fixture
def install(omni, tmp_path, monkeypatch):
    """Makes a script the only program on PATH."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("DISPLAY", ":none")
    for name in ("BROWSER", "TERM"):
        monkeypatch.delenv(name, raising=False)
    return lambda name, script: omni.write(tmp_path / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)


def xdotool(*arguments):
    return subprocess.run(["xdotool", *arguments], capture_output=True, text=True, timeout=PATIENCE).stdout.strip()


def written(path):
    return until(lambda: path.exists() and path.read_text().strip())


async def test_closing_the_window_stops_the_server(display, omni):
    desktop = omni.start("desktop", "--no-probe")
    try:
        port = int(re.search(r"127\.0\.0\.1:(\d+)", desktop.stderr.readline().decode())[1])
        window = await until(lambda: xdotool("search", "--onlyvisible", "--name", "New conversation"))  # signed in
        xdotool("windowfocus", "--sync", window, "key", "ctrl+w")
        assert omni.finish(desktop).code == 0
    finally:
        desktop.terminate()  # a kill would leave the window
        desktop.wait(PATIENCE)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


async def test_ctrl_c_closes_the_window_and_removes_a_profile_that_a_snap_can_reach(omni, install):
    install("chromium-browser", 'echo $$ "$@" >started; exec /bin/sleep 60  # as if /snap/bin/chromium')
    desktop = omni.start("desktop", "--no-probe")
    started = await written(omni.project / "started")
    profile = Path(re.search(r"--user-data-dir=(\S+)", started)[1])
    assert profile.parent == omni.home.parent / "snap/chromium/common" and profile.stat().st_mode & 0o777 == 0o700
    assert "ticket" not in started and ("--no-sandbox" in started) == (os.geteuid() == 0)
    desktop.send_signal(signal.SIGINT)
    assert omni.finish(desktop).code == 0 and not profile.exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(started.split()[0]), 0)


async def test_without_chromium_it_opens_the_usual_browser(omni, install, monkeypatch):
    install("other", 'echo "$1" >opened; exec >&- 2>&-')
    monkeypatch.setenv("BROWSER", "other")
    desktop = omni.start("desktop", "--no-probe")
    assert "/#ticket=" in await written(omni.project / "opened")
    desktop.send_signal(signal.SIGINT)
    run = omni.finish(desktop)
    assert run.code == 0 and "Ctrl-C stops it" in run.err


@pytest.mark.parametrize("fault", ["no display", "Missing X server", "exit code 0", "No browser"])
def test_a_window_that_cannot_open_names_omni_serve(omni, install, monkeypatch, fault):
    if fault == "no display":
        monkeypatch.delenv("DISPLAY")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    elif fault == "Missing X server":
        install("chromium", "echo Missing X server >&2; exit 1")
    elif fault == "exit code 0":
        install("chromium", "exit 0")
    run = omni.run("desktop", "--no-probe")
    assert run.code == 1 and fault in run.err and "`omni serve`" in run.err
