"""Kills a real Omni at seeded random moments of a scripted task, and checks what each kill leaves behind."""

import json
import os
import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.rig import Rig, new_parser, positive, print_table, temporary_rig
from tests.support import ModelServer, Reply, Seen, call

PATIENCE = 120
FLAGS = ("--mode", "auto", "--no-probe")
TASKS = {"-p WORK": 0.7, "protocol run chore go": 0.3}  # the arguments, and their share of the kills
LINES = "a line\n" * 20_000
OLD = {"edited.txt": f"old\n{LINES}", "rewritten.txt": "old\n", "before.txt": "moved\n"}
NEW = {"edited.txt": f"new\n{LINES}", "rewritten.txt": "new\n" * 500, "after.txt": "moved\n"}
NEW |= dict.fromkeys(("made/new.txt", "child.txt", "first.txt", "second.txt"), "made\n" * 500)


def write(path: str) -> Reply:
    return call("write_file", path=path, content=NEW[path])


# What the model does in turn, by the word that its latest prompt holds.
SCRIPTS = {
    "RESUMED": [],
    "STEP-TWO": [write("second.txt"), call("bash", command="mv before.txt after.txt")],
    "STEP-ONE": [write("first.txt")],
    "DELEGATED": [write("child.txt")],
    "WORK": [
        call("read_file", path="edited.txt", limit=5),
        call("edit", path="edited.txt", old_text="old\n", new_text="new\n"),
        call("read_file", path="rewritten.txt"),
        write("rewritten.txt"),
        call("bash", command="mv before.txt after.txt"),
        write("made/new.txt"),
        call("helper", task="DELEGATED"),
        call("remember", text="Lines end in a line feed."),
    ],
}
DEFINITIONS = {
    "agents/helper/AGENT.md": "---\ndescription: Writes a file.\n---\nDo the task.\n",
    "protocols/chore/PROTOCOL.md": """---
name: chore
description: Two steps.
protocol:
  spec: "1"
  intent: Write two files.
  contract: {precondition: [order], postcondition: [result]}
  steps:
    - {id: one, title: One, intent: Write., needs: [order], yields: [draft]}
    - {id: two, title: Two, intent: Write., needs: [draft], yields: [result]}
---
## Step: one
STEP-ONE
## Step: two
STEP-TWO
""",
}


def is_valid_to_send(messages: list[dict]) -> bool:
    """One system message, first; and each call's one result comes straight after it."""
    owed = 0
    for message in messages[1:]:
        if message["role"] == "system" or (message["role"] == "tool") != (owed > 0):
            return False
        owed = owed - 1 if owed else len(message.get("tool_calls") or ())
    return not owed


class Attempt:
    """One fresh home and project, with a model of its own."""

    def __init__(self, rig: Rig, server: ModelServer) -> None:
        self.rig, self.server, self.home = rig, server, rig.traces.parent
        self.asked: list[float] = []  # when each request came
        server.fallback = self._reply
        for folder, files in ((rig.project, OLD), (self.home, DEFINITIONS)):
            for name, text in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text)
        (rig.project / ".gitignore").unlink()

    def _reply(self, seen: Seen) -> Reply | str:
        self.asked.append(time.perf_counter())
        script = next((script for word, script in SCRIPTS.items() if word in seen.text), [])
        done = sum(message["role"] == "tool" for message in seen.messages)
        return script[done] if done < len(script) else "Done."

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [self.rig.omni, *arguments],
            cwd=self.rig.project,
            env={"PATH": os.environ["PATH"], "HOME": str(self.rig.root), "OLLAMA_HOST": self.server.url},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *arguments: str) -> tuple[int, str]:
        process = self.start(*arguments)
        output = process.communicate(timeout=PATIENCE)[0]
        return process.returncode, output

    def gaps(self, task: str) -> list[float]:
        """The seconds before each request of a whole run, and after the last."""
        started = time.perf_counter()
        code, output = self.run(*task.split(), *FLAGS)
        if code or "after.txt" not in self.files():
            sys.exit(f"The task fails even when it is not killed:\n{output}")
        return [later - earlier for earlier, later in pairwise([started, *self.asked, time.perf_counter()])]

    def kill(self, task: str, requests: int, seconds: float) -> bool:
        """That long after that many requests. False if it had ended by then."""
        with self.start(*task.split(), *FLAGS) as process:
            while len(self.asked) < requests and process.poll() is None:
                time.sleep(0.0005)
            time.sleep(seconds)
            process.kill()
        return process.returncode < 0

    def files(self) -> dict[str, str]:
        found = {path.relative_to(self.rig.project).as_posix(): path for path in self.rig.project.rglob("*")}
        return {name: path.read_text() for name, path in found.items() if path.is_file() and name[:5] != ".git/"}

    def findings(self) -> list[str]:
        """What came of a kill. A fault starts with FAULT, and any detail follows a line end."""
        found = [
            f"FAULT: a file is {'half written' if name in OLD | NEW else 'stray'}\n{name}"
            for name, text in self.files().items()
            if text not in (OLD.get(name), NEW.get(name))
        ]
        found += self._stores()
        if not any(b'"turn.start"' in path.read_bytes() for path in self.rig.traces.glob("*.jsonl")):
            return [*found, "Killed before the prompt was saved" if self.files() == OLD else "FAULT: work off record"]
        code, output = self.run("-p", "RESUMED", "--continue", *FLAGS)
        last = self.server.chats[-1] if self.server.chats else None
        is_sound = not code and last and "RESUMED" in last.text and is_valid_to_send(last.messages)
        found.append("Resumed, with a valid history" if is_sound else f"FAULT: it does not resume\n{output}")
        code, output = self.run("trace", "verify", "last")
        return [*found, *[f"FAULT: the trace does not verify\n{output}"] * bool(code), self._undo()]

    def _stores(self) -> list[str]:
        try:
            for path in self.home.glob("*.json"):
                json.loads(path.read_bytes())
            for path in (*self.home.glob("*.sqlite"), *self.home.glob("snapshots/*.db")):
                with closing(sqlite3.connect(path)) as database:
                    if (verdict := database.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
                        raise ValueError(verdict)
        except (ValueError, sqlite3.Error) as error:
            return [f"FAULT: a store does not open\n{path.name}: {error}"]
        return []

    def _undo(self) -> str:
        code, output = self.run("undo")
        files = {name: text for name, text in self.files().items() if name in OLD | NEW}
        if "Traceback" not in output:
            if files == OLD:
                return "Undo had nothing to take back" if code else "Undo took it all back"
            if "no snapshot" in output:
                return "Undo said that a part has no snapshot"
        changed = sorted(name for name in OLD | NEW if files.get(name) != OLD.get(name))
        return f"FAULT: undo left a change, and did not say so\n{changed}: {output}"


def crash(omni: str, kills: int, seed: int, tasks: dict[str, float]) -> list[str]:
    """All findings. Each stretch between two requests is as likely to be hit, so start-up does not get most kills."""
    gaps, found, chance = {}, [], random.Random(seed)
    for task in tasks:
        with temporary_rig(omni, files=0) as rig, closing(ModelServer()) as server:
            gaps[task] = Attempt(rig, server).gaps(task)
    while kills:
        [task] = chance.choices([*tasks], [*tasks.values()])
        requests = chance.randrange(len(gaps[task]))
        seconds = chance.uniform(0, gaps[task][requests])
        with temporary_rig(omni, files=0) as rig, closing(ModelServer()) as server:
            attempt = Attempt(rig, server)
            if attempt.kill(task, requests, seconds):
                kills -= 1
                for finding in attempt.findings():
                    found.append(finding)
                    if finding.startswith("FAULT"):
                        print(f"{task}, {seconds:.4f} s after request {requests}: {finding}", file=sys.stderr)
    return found


def main() -> None:
    parser = new_parser(__doc__)
    parser.set_defaults(runs=200)
    parser.add_argument("--seed", type=positive, default=1, help="of the moments")
    options = parser.parse_args()
    found = crash(options.omni, options.runs, options.seed, TASKS)
    counts = Counter(finding.partition("\n")[0] for finding in found)
    print_table([f"After {options.runs} kills", "Times"], [[name, str(times)] for name, times in counts.most_common()])
    sys.exit(any(name.startswith("FAULT") for name in counts))


if __name__ == "__main__":
    main()
