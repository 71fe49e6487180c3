"""The full screen on a real pty: time to the first key, and keys, memory and idle CPU in a long conversation."""

import json
import os
import random
import select
import statistics
import subprocess
import sys
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rig import Rig, new_parser, positive, print_conditions, print_table, temporary_rig

from omni.core import events as ev
from omni.core.messages import ToolCall
from omni.store.trace import Trace

BARE = """
from textual.app import App
from textual.widgets import TextArea

class Bare(App):
    def compose(self):
        yield TextArea()

Bare().run()
"""
PROSE = (
    "Cart {0} now **scales** the sum in `total`, and rounds it.\n\n- Callers {0} are unchanged.\n- Test {0} passes.\n\n"
)
CODE = "def scale_{0}(value):\n    return round(value * {0}, 2)  # to cents\n"
# No reply holds these, so each is seen only once its key is drawn.
KEYS = [chr(code) for code in range(0x4E00, 0x4E00 + 150)]


class Screen:
    def __init__(self, process: subprocess.Popen[bytes], terminal: int) -> None:
        self.process, self._terminal = process, terminal

    def press(self, keys: str) -> None:
        os.write(self._terminal, keys.encode())

    def wait_until_raw(self) -> None:
        while termios.tcgetattr(self._terminal)[3] & termios.ECHO:
            time.sleep(0.001)

    def read(self, seconds: float, until: str = "") -> None:
        seen, deadline = b"", time.perf_counter() + seconds
        while not (until and until.encode() in seen):
            if (left := deadline - time.perf_counter()) <= 0:
                return sys.exit(f"{until!r} was never drawn") if until else None
            if select.select([self._terminal], [], [], left)[0]:
                seen = seen[-200:] + os.read(self._terminal, 1 << 16)
        return None

    def peak_mb(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    def cpu_ms(self) -> float:
        return (
            sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{self.process.pid}/task").glob("*/schedstat"))
            / 1e6
        )


@contextmanager
def on_screen(rig: Rig, command: Sequence[str]) -> Iterator[Screen]:
    terminal, child = os.openpty()
    termios.tcsetwinsize(child, (40, 120))
    environment = {"PATH": os.environ["PATH"], "HOME": str(rig.root), "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    process = subprocess.Popen(command, stdin=child, stdout=child, stderr=child, cwd=rig.project, env=environment)
    try:
        yield Screen(process, terminal)
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(child)


def first_key_ms(rig: Rig, command: Sequence[str]) -> float:
    started = time.perf_counter()
    with on_screen(rig, command) as screen:
        screen.wait_until_raw()
        screen.press(KEYS[0])
        screen.read(20, KEYS[0])
        return (time.perf_counter() - started) * 1000


def store_conversation(rig: Rig, messages: int) -> None:
    """Turns of four messages: a prompt, a call, its result, and a reply with code."""
    rig.traces.mkdir(parents=True, exist_ok=True)
    (path := rig.traces / "long.jsonl").unlink(missing_ok=True)
    trace = Trace(path)
    trace.append(ev.SessionStart("long", str(rig.project)))
    for number in range(messages // 4):
        call, code = ToolCall(f"c{number}", "read_file", {"path": f"module_{number}.py"}), CODE.format(number)
        for event in (
            ev.TurnStart(f"Now change module {number}."),
            ev.ModelReply("", calls=(call,)),
            ev.ToolStart(call.id, call.name, call.arguments),
            ev.ToolResult(call.id, call.name, True, code * 20),
            ev.ModelReply(f"{PROSE.format(number)}```python\n{code * 3}```\n\nFinished{number}."),
            ev.TurnEnd("done", ""),
        ):
            trace.append(event)
    trace.flush()
    trace.close()


def long_conversation(rig: Rig, messages: int) -> list[float]:
    store_conversation(rig, messages)
    code = "".join(CODE.format(number) for number in range(150))
    before, after = ("".join(map(PROSE.format, numbers)) for numbers in (range(20), range(20, 100)))
    script = rig.root / "script.json"
    script.write_text(json.dumps([{"text": f"{before}```python\n{code}```\n\n{after}Closing.", "pause": 0.004}]))
    command = [rig.omni, "--resume", "long", "--model", f"mock:{script}", "--context", "100000000"]
    started, pauses, keys = time.perf_counter(), random.Random(0), []
    with on_screen(rig, command) as screen:
        screen.read(60, f"Finished{messages // 4 - 1}.")
        resume = time.perf_counter() - started
        screen.press("go")
        screen.read(0.5)
        screen.press("\r")
        screen.read(20, "Writing")
        started = time.perf_counter()
        for key in KEYS:
            screen.read(pauses.uniform(0.03, 0.06))
            pressed = time.perf_counter()
            screen.press(key)
            screen.read(20, key)
            keys.append((time.perf_counter() - pressed) * 1000)
        screen.read(60, "Closing.")
        rate = len(json.loads(script.read_text())[0]["text"].split()) / (time.perf_counter() - started)
        screen.read(2)
        used = screen.cpu_ms()
        screen.read(3)
        idle = screen.cpu_ms() - used
        return [
            resume * 1000,
            rate,
            statistics.median(keys),
            statistics.quantiles(keys, n=20)[-1],
            screen.peak_mb(),
            idle,
        ]


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--messages", type=positive, nargs="*", default=[2000, 20_000], help="in the conversation")
    options = parser.parse_args()
    print_conditions(options.runs)
    with temporary_rig(options.omni, 100) as rig:
        commands = {"Omni": [rig.omni, "--model", "mock:echo"], "A bare Textual app": [sys.executable, "-c", BARE]}
        rounds = [[first_key_ms(rig, command) for command in commands.values()] for _ in range(options.runs * 3 + 1)]
        medians = map(statistics.median, zip(*rounds[1:], strict=True))
        print_table(
            ["Start", "First key drawn, ms"], [[n, f"{ms:.0f}"] for n, ms in zip(commands, medians, strict=True)]
        )
        rows = []
        for messages in options.messages:
            runs = [long_conversation(rig, messages) for _ in range(options.runs)]
            rows.append(
                [f"{messages:,}", *(f"{statistics.median(figures):.0f}" for figures in zip(*runs, strict=True))]
            )
        header = ["Messages", "Resume, ms", "Tokens/s", "Key p50, ms", "Key p95, ms", "Peak MB", "CPU ms in 3 idle s"]
        print_table(header, rows)


if __name__ == "__main__":
    main()
