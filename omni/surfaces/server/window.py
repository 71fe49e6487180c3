"""A window of Omni's own: a Chromium-family browser with no tabs and no address bar."""

import asyncio
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from html import escape
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

from omni.core.errors import ConfigError
from omni.core.system import APART, Family, find_program, is_root
from omni.core.text import one_line

INSTEAD = "Run `omni serve`, and open its link in a browser."
CLOSING_SECONDS = 3
_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    *("microsoft-edge", "microsoft-edge-stable", "msedge", "brave-browser", "brave", "vivaldi"),
)
_MACOS_APPS = ("Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser", "Vivaldi")
_WINDOWS_FILES = (
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
    "BraveSoftware/Brave-Browser/Application/brave.exe",
)
_OPENING_PAGE = '<meta name="color-scheme" content="light dark"><meta http-equiv="refresh" content="0;url={link}">'
_FLAGS = (
    "--window-size=1180,820",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-background-mode",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-sync",
    "--disable-features=Translate,MediaRouter,OptimizationHints",
    "--password-store=basic",  # these two keep it from asking to unlock a keyring
    "--use-mock-keychain",
)


def has_display(environment: Mapping[str, str]) -> bool:
    return sys.platform in ("darwin", "win32") or any(map(environment.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def find_browser(environment: Mapping[str, str]) -> Path | None:
    found = (find_program(place, environment.get("PATH")) for place in _places(environment))
    return next(map(Path, filter(None, found)), None)


async def show_window(browser: Path, link: str, stopped: asyncio.Event) -> None:
    """Returns when the window is closed, and closes it when `stopped` is set."""
    # With a profile in use, a browser would hand the window to the running one and exit.
    with TemporaryDirectory(prefix="omni-window-", dir=_profiles(browser), ignore_cleanup_errors=True) as folder:
        profile = Path(folder)
        process = await _start(browser, profile, link)
        family = Family(process.pid)
        waits = [asyncio.create_task(process.wait()), asyncio.create_task(stopped.wait())]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
            await _close(process, family)
        has_opened = (profile / "Default").is_dir()  # the browser makes this before its first window
        if not stopped.is_set() and (process.returncode or not has_opened):
            said = (profile / "stderr").read_text("utf-8", "replace").strip().rpartition("\n")[2]
            why = f": {one_line(said, 200).rstrip('.')}" if said else ""
            raise ConfigError(f"{browser} stopped with exit code {process.returncode}{why}. {INSTEAD}")


def _places(environment: Mapping[str, str]) -> Iterator[str]:
    yield from _PROGRAMS
    for folder in (Path("/Applications"), Path.home() / "Applications"):
        yield from (f"{folder}/{name}.app/Contents/MacOS/{name}" for name in _MACOS_APPS)
    for root in filter(None, map(environment.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"))):
        yield from (f"{root}/{name}" for name in _WINDOWS_FILES)


def _profiles(browser: Path) -> Path | None:
    """A snap sees neither our /tmp nor hidden folders. Ubuntu's `chromium-browser` is a script that starts one."""
    name = browser.name if browser.resolve().name == "snap" else ""
    with suppress(OSError), browser.open("rb") as program:
        if (start := program.read(8192)).startswith(b"#!") and b"/snap/bin/chromium" in start:
            name = "chromium"
    if not name:
        return None
    (common := Path.home() / "snap" / name / "common").mkdir(parents=True, exist_ok=True)
    return common


async def _start(browser: Path, profile: Path, link: str) -> asyncio.subprocess.Process:
    # Other users can read a command line, and could spend the link's ticket first. They cannot read this folder.
    page = profile / "open.html"
    page.write_text(_OPENING_PAGE.format(link=escape(link)), "utf-8")
    flags = [f"--app={page.as_uri()}", f"--user-data-dir={profile}", *_FLAGS]
    if is_root():
        flags.append("--no-sandbox")  # it will not start as root otherwise
    with (profile / "stderr").open("wb") as log:
        try:
            return await asyncio.create_subprocess_exec(
                browser, *flags, stdin=DEVNULL, stdout=DEVNULL, stderr=log, **APART
            )
        except OSError as error:
            raise ConfigError(f"Cannot start {browser}: {error.strerror}. {INSTEAD}") from None


async def _close(process: asyncio.subprocess.Process, family: Family) -> None:
    with suppress(ProcessLookupError, TimeoutError):
        process.terminate()
        await asyncio.wait_for(process.wait(), CLOSING_SECONDS)
    family.kill()  # its helpers would go on writing to the profile
    await process.wait()
