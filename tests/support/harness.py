"""Running Omni in a throwaway home and project: as the real process, or as a `Session` in this one."""

import asyncio
import json
import os
import pty
import subprocess
import sys
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass

import msgspec

from omni.config.options import Options
from omni.core.commands import Answer, Submit
from omni.core.events import Event
from omni.session.session import Session
from omni.session.setup import load_setup
from tests.support.processes import PATIENCE, Terminal
from tests.support.server import call

# Run before Omni in the same process: `preexec_fn` is not safe beside the server's threads.
_TAKE_TERMINAL = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)"
_LIMIT_FILES = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"


class Events(list):
    def of(self, *types):
        """Those with one of these `--json` types, such as "tool.start"."""
        return [event for event in self if event.__struct_config__.tag in types]

    @property
    def results(self):
        return self.of("tool.result")

    @property
    def end(self):
        return self.of("turn.end")[-1]

    @property
    def said(self):
        """What notices and slash commands showed."""
        return "\n".join(event.text for event in self.of("notice", "command.output"))


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def events(self):
        return Events(msgspec.json.decode(line, type=Event) for line in self.out.split("\n") if line)


class Chat:
    """A surface for tests. `events` holds all that it has read."""

    def __init__(self, session):
        self.session, self.send = session, session.send
        self.events = Events()
        self._stream = session.events()

    def submit(self, text):
        self.send(Submit(text))

    async def until(self, *types):
        """Reads up to the next event of one of these types, and returns what it read."""
        read = Events()
        async with asyncio.timeout(PATIENCE):
            while not Events(read[-1:]).of(*types):
                assert not Events(read[-1:]).of("session.idle"), f"idle without {types}: {read}"
                read.append(await anext(self._stream))
        self.events += read
        return read

    async def say(self, text, answers=()):
        """Submits a prompt or a slash command, gives each question the next answer, and reads until it is idle."""
        start, answers = len(self.events), list(answers)
        self.submit(text)
        while asked := (await self.until("question", "session.idle")).of("question"):
            assert answers, f"an unexpected question: {asked[0]}"
            choice, _, reason = answers.pop(0).partition(" ")
            self.send(Answer(asked[0].id, choice, reason))
        assert not answers, f"fewer questions than answers: {self.events[start:]}"
        return Events(self.events[start:])


class Omni:
    """`home` is `~/.omni`. Set variables with `monkeypatch.setenv`: sessions and processes both see them."""

    def __init__(self, home, project, server):
        self.home, self.project, self.server = home, project, server
        self._cleanup = ExitStack()

    def write(self, name, content=""):
        """A file in the project, or at an absolute path."""
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.project / name).read_bytes().decode()

    def configure(self, **settings):
        return self.write(self.home / "config.json", json.dumps(settings))

    @property
    def traces(self):
        return sorted(self.home.glob("traces/*.jsonl"))

    @asynccontextmanager
    async def session(self, *, attended=False, probe=False, **options):
        """`options` are the fields of `Options`."""
        setup = load_setup(Options(no_probe=not probe, **options), self.project)
        session = await Session.open(setup, attended=attended)
        try:
            yield Chat(session)
        finally:
            await session.close()

    async def turn(self, text="go", answers=(), **options):
        """One prompt in a session of its own, which is attended if there are answers."""
        async with self.session(**{"attended": bool(answers), **options}) as chat:
            return await chat.say(text, answers)

    async def tools(self, *replies, **options):
        """The results of these replies' calls, in auto mode."""
        self.server.script(*replies)
        return (await self.turn(**{"mode": "auto", **options})).results

    async def tool(self, name, /, **arguments):
        [result] = await self.tools(call(name, **arguments))
        return result

    def start(self, *arguments, probe=False, before="", **popen):
        """A `Popen` that is killed when the test ends. `before` is Python that runs first in the process."""
        if not probe and (not arguments or str(arguments[0]).startswith("-") or arguments[0] == "doctor"):
            arguments = (*arguments, "--no-probe")
        program = ["-c", f"{before}\nfrom omni.cli import run\nrun()"] if before else ["-m", "omni"]
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-P", *program, *map(str, arguments)]
        process = subprocess.Popen(command, **{"cwd": self.project, **defaults, **popen})
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    def finish(self, process, piped=None):
        """Waits for a process, and fails the test if it showed a traceback."""
        out, err = (data.decode() if data else "" for data in process.communicate(piped, PATIENCE))
        assert "Traceback" not in err, err
        return Run(process.returncode, out, err)

    def run(self, *arguments, piped=None, file_limit=None, **popen):
        """`piped` is standard input. No file can grow past `file_limit` bytes, as on a full disk."""
        if piped is not None:
            piped, popen["stdin"] = piped if isinstance(piped, bytes) else piped.encode(), subprocess.PIPE
        if file_limit is not None:
            popen["before"] = f"import sys; sys.dont_write_bytecode = True\n{_LIMIT_FILES.format(file_limit)}"
        return self.finish(self.start(*arguments, **popen), piped)

    def terminal(self, *arguments, probe=False):
        ours, theirs = pty.openpty()
        self._cleanup.callback(os.close, ours)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        process = self.start(*arguments, probe=probe, before=_TAKE_TERMINAL, start_new_session=True, **streams)
        os.close(theirs)
        return Terminal(process, ours)

    def close(self):
        self._cleanup.close()
