"""Watching other processes without sleeping for a guessed time."""

import asyncio
import os
import select
import time

PATIENCE = 30  # seconds; only a test that has already failed waits this long


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


class Lifeline:
    """Tells whether a command and all of its children live, from a named pipe that they hold open.

    Begin the command with `HOLD`. Unlike a process id, this works through a sandbox and is not fooled by a zombie.
    """

    HOLD = "exec 9>lifeline; echo >&9; "

    def __init__(self, project):
        os.mkfifo(project / "lifeline")
        self._descriptor = os.open(project / "lifeline", os.O_RDONLY | os.O_NONBLOCK)
        self._began = False

    def _is_held(self):
        try:
            while os.read(self._descriptor, 100):
                self._began = True
        except BlockingIOError:
            return True
        return False

    def is_alive(self):
        return self._is_held() and self._began

    def has_ended(self):
        return not self._is_held() and self._began

    def close(self):
        os.close(self._descriptor)


class Terminal:
    """The user's end of a pty. `screen` is all that has been shown, with LF line ends."""

    def __init__(self, process, descriptor):
        self.process, self._descriptor = process, descriptor
        self._data, self._matched = b"", 0

    @property
    def screen(self):
        return self._data.decode(errors="replace").replace("\r\n", "\n")

    def type(self, text):
        os.write(self._descriptor, text.encode())

    def expect(self, text):
        """Waits for `text` to appear after the last text that was expected."""
        deadline = time.monotonic() + PATIENCE
        while (found := self.screen.find(text, self._matched)) < 0:
            assert self._read(deadline), f"{text!r} was never shown in:\n{self.screen}"
        self._matched = found + len(text)

    def wait(self):
        """The exit code."""
        deadline = time.monotonic() + PATIENCE
        while self._read(deadline):
            pass
        assert "Traceback" not in self.screen, self.screen
        return self.process.wait(PATIENCE)

    def _read(self, deadline):
        if not select.select([self._descriptor], [], [], max(deadline - time.monotonic(), 0))[0]:
            return False
        try:
            data = os.read(self._descriptor, 1 << 16)
        except OSError:  # how Linux says that the other end has closed
            return False
        self._data += data
        return bool(data)
