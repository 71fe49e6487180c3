"""`omni -p`: one task, with nobody to ask."""

import os
import signal
import stat
import sys

import msgspec

from omni.config.bundled import prompt
from omni.core.commands import Interrupt, RunProtocol, Submit
from omni.core.errors import UsageError
from omni.core.events import Notice, SessionIdle, TurnEnd
from omni.core.system import ending_signals, input_comes, on_signal
from omni.core.text import printable
from omni.session.session import Session
from omni.surfaces.plain import EXIT_CODES
from omni.surfaces.plain.printer import Printer

MAX_PIPED_BYTES = 10_000_000
# A caller may leave stdin open and never write to it. `slow-command | omni -p` looks the same until it prints.
FIRST_INPUT_SECONDS = 3


def with_piped_input(task: str) -> str:
    text = piped_text(patient=not task.strip())
    if not (text or task.strip()):
        raise UsageError('The task is empty. Give it as -p "TASK", or on standard input.')
    return prompt("system/piped-input", task=task, text=text) if text and task.strip() else text or task


def piped_text(*, patient: bool) -> str:
    return _read_piped(patient=patient).decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()


def _read_piped(*, patient: bool) -> bytes:
    if not sys.stdin or sys.stdin.isatty():
        return b""
    is_file = stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode)
    if not (patient or is_file or input_comes(FIRST_INPUT_SECONDS)):
        print(
            f"warning: No input came within {FIRST_INPUT_SECONDS} s, so none is attached. "
            "Save a slow command's output and use < FILE; < /dev/null skips this wait.",
            file=sys.stderr,
        )
        return b""
    data = sys.stdin.buffer.read(MAX_PIPED_BYTES + 1)
    if len(data) > MAX_PIPED_BYTES:
        raise UsageError(f"The input is over {MAX_PIPED_BYTES // 10**6} MB. Save it, and name the file in the task.")
    return data


async def run_task(session: Session, task: Submit | RunProtocol, *, as_json: bool) -> int:
    for number in (signal.SIGINT, *ending_signals()):
        on_signal(number, session.send, Interrupt())
    printer, end = Printer(words=None), TurnEnd("interrupted", "")
    session.send(task)
    async for event in session.events():
        if isinstance(event, SessionIdle):
            break
        if as_json:
            sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
            sys.stdout.buffer.flush()
        elif isinstance(event, TurnEnd) and event.answer:
            print(printable(event.answer).strip(), flush=True)
        printer.show(event)
        end = event if isinstance(event, TurnEnd) else end
    return EXIT_CODES[end.status]


async def run_command(session: Session, line: str) -> int:
    """One slash command, as a subcommand."""
    printer, code = Printer(sys.stdout), 0
    session.send(Submit(line))
    async for event in session.events():
        if isinstance(event, SessionIdle):
            break
        printer.show(event)
        code |= isinstance(event, Notice) and event.level == "error"
    return code
