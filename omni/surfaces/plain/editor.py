"""The idle prompt, with readline's editing, history and completion.

Readline runs in a process of its own. On the event loop it would stall MCP servers and background jobs, and in a
thread nothing could stop it: not Ctrl-C, and not a signal to leave.
"""

import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

from omni.core.lines import ends_in_mention
from omni.core.text import printable
from omni.session.session import Session
from omni.surfaces.plain.terminal import Terminal

MAX_RECALLED = 1000
_PROGRAM = Path(__file__).with_name("editor_process.py")


class Editor:
    def __init__(self, session: Session, terminal: Terminal) -> None:
        self._session, self._terminal = session, terminal

    async def read(self) -> str | None:
        """The next message, or `None` for Ctrl-D. It goes on from what was typed ahead."""
        terminal = self._terminal
        terminal.collect_typed()
        if (message := terminal.draft.take_message()) is not None:
            return message
        if terminal.has_readline and not terminal.draft.is_mid_paste:
            try:
                return await self._read_with_readline()
            except (OSError, EOFError):
                pass  # this Python has no readline, and the terminal's own line editing will do
        terminal.write(f"> {printable(terminal.draft.text)}")
        return await terminal.read()

    async def _read_with_readline(self) -> str | None:
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                process = _start(theirs.fileno())
            try:
                self._terminal.mark_pastes(False)  # readline asks for the marks itself, if it knows them
                ours.setblocking(False)
                message = await self._serve(ours)
            finally:
                process.kill()
                process.wait()
                self._terminal.restore_modes()
                self._terminal.mark_pastes(True)
        self._terminal.draft.clear()
        return message

    async def _serve(self, channel: socket.socket) -> str | None:
        loop = asyncio.get_running_loop()
        reply: object = {
            "history": [printable(line) for line in self._session.typed.lines[-MAX_RECALLED:]],
            "begun": printable(self._terminal.draft.text),
            "takes_escapes": self._terminal.takes_escapes,
        }
        while True:
            await loop.sock_sendall(channel, json.dumps(reply).encode() + b"\n")
            data = b""
            while not data.endswith(b"\n"):
                if not (more := await loop.sock_recv(channel, 1 << 16)):
                    raise EOFError
                data += more
            request = json.loads(data)
            if "message" in request:
                message: str | None = request["message"]
                return message
            reply = await self._matches(request["complete"], request["word"])

    async def _matches(self, typed: str, word: str) -> list[str]:
        """What may replace `word`, the end of `typed`."""
        completer = self._session.completer
        found = await asyncio.to_thread(completer.paths, typed) if ends_in_mention(typed) else completer.commands(typed)
        before = typed.removesuffix(word)
        lines = (typed[: one.start] + one.text for one in found if printable(one.text) == one.text)
        matches = [line.removeprefix(before) for line in lines if line.startswith(before)]
        # Readline puts in what all the matches begin with, and several fuzzy ones would wipe out the word.
        return [match for match in matches if match.startswith(word)] or matches[:1]


def _start(descriptor: int) -> subprocess.Popen[bytes]:
    """It draws on our standard error, so that a redirected standard output holds only answers."""
    command = [sys.executable, "-I", "-S", str(_PROGRAM), str(descriptor)]
    return subprocess.Popen(command, stdout=sys.stderr, stderr=subprocess.DEVNULL, pass_fds=[descriptor])
