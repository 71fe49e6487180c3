"""What the benchmarks share: their flags, a throwaway place to run Omni in, and the table."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

FILES_PER_FOLDER = 50


@dataclass(frozen=True)
class Run:
    started: float  # by `time.perf_counter`
    ms: float
    peak_mb: float
    output: str


@dataclass(frozen=True)
class Rig:
    omni: str
    root: Path

    @property
    def project(self) -> Path:
        return self.root / "project"

    @property
    def traces(self) -> Path:
        return self.root / ".omni" / "traces"

    def run(self, *arguments: str) -> Run:
        """Runs Omni with none of the user's settings or keys. A failure ends the benchmark."""
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            started = time.perf_counter()
            process = subprocess.Popen(
                [self.omni, *arguments],
                cwd=self.project,
                env={"PATH": os.environ["PATH"], "HOME": str(self.root)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
            )
            _, status, usage = os.wait4(process.pid, 0)
            ms = (time.perf_counter() - started) * 1000
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if process.returncode:
                sys.exit(f"omni exited with {process.returncode}:\n{errors.read().decode()[-2000:]}")
            peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
            return Run(started, ms, peak_mb, output.read().decode())


def source_path(number: int) -> str:
    return f"src/package_{number // FILES_PER_FOLDER}/module_{number}.py"


@contextmanager
def temporary_rig(omni: str, files: int) -> Iterator[Rig]:
    """A git project of 60-line Python files. File N alone holds `marker_N_`."""
    functions = "".join(f"\n\ndef scale_{n}(value):\n    return value * {n}\n" for n in range(15))
    with tempfile.TemporaryDirectory(prefix="omni-benchmark-") as folder:
        rig = Rig(omni, Path(folder).resolve())
        subprocess.run(["git", "init", "--quiet", rig.project], check=True)
        (rig.project / ".gitignore").write_text("__pycache__/\n*.log\n")
        for number in range(files):
            path = rig.project / source_path(number)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f'NAME = "marker_{number}_"\n{functions}')
        yield rig


def _command(name: str) -> str:
    if found := shutil.which(name, path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])):
        return os.path.abspath(found)
    raise argparse.ArgumentTypeError(f"there is no command {name}; install Omni, or give its path")


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--omni", type=_command, default="omni", help="the command; first sought beside this Python")
    parser.add_argument("--runs", type=positive, default=5, help="each figure is the median of this many")
    return parser


def print_conditions(runs: int) -> None:
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} CPUs. Medians of {runs}, after a warm-up.")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, ready for docs/performance.md."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for row in (header, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")
