"""Reading the tasks that models are measured on. docs/eval.md gives the format."""

import os
import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct

from omni.core.errors import ConfigError, ToolError
from omni.definitions.frontmatter import Invalid, parse
from omni.workspace import Workspace
from omni.workspace.listing import CACHES

MAX_TASK_BYTES = 50_000_000
MAX_TASK_FILES = 5000
FOLDERS = {"file": "files", "check": "checks", "solution": "solution"}
_HEADING = re.compile(r"(?i)## *(file|check|solution) *: *`?(.+?)`? *")
_FENCE = re.compile(r"(`{3,})[^`]*")
Files = dict[str, bytes]


class _Head(Struct, forbid_unknown_fields=True):
    check: str
    kind: str = ""
    hidden: bool = False
    request: str = ""  # in place of the body's, for one that holds such headings itself


class Task(Struct, frozen=True):
    name: str
    request: str
    check: str
    kind: str
    hidden: bool  # the model is given neither the checks nor their command
    files: Files
    checks: Files
    solution: Files
    folder: str = ""  # that it was read from

    @property
    def digest(self) -> str:
        content = {name: value for name, value in msgspec.structs.asdict(self).items() if name != "folder"}
        return sha256(msgspec.msgpack.encode(content, order="sorted")).hexdigest()[:16]


def find_tasks(folders: Sequence[Path]) -> list[Task]:
    """A later folder's task replaces one of the same name. The order is fixed, and mixes kinds and languages."""
    found: dict[str, Path] = {}
    for folder in folders:
        for path in sorted(folder.iterdir()) if folder.is_dir() else ():
            if path.is_dir():
                found.update((path.name, inner) for inner in path.iterdir() if inner.name.lower() == "task.md")
            elif path.suffix.lower() == ".md" and path.stem.lower() != "readme":
                found[path.stem] = path
    return [read_task(name, found[name]) for name in sorted(found, key=lambda name: drawn(name, "order"))]


def drawn(name: str, purpose: str) -> float:
    """From 0 to 1, and always the same for a name, so that adding a task moves no other."""
    return int.from_bytes(sha256(f"{purpose}:{name}".encode(errors="replace")).digest()[:6]) / 2**48


def read_task(name: str, path: Path) -> Task:
    try:
        text = Workspace(path.parent).read(path).plain
        document = parse(text)
        head = msgspec.convert({str(key).lower(): value for key, value in document.values.items()}, _Head, strict=False)
        request, parts = sections(document.body, text[: text.rfind(document.body)].count("\n") + 1)
        for kind, folder in FOLDERS.items() if path.name.lower() == "task.md" else ():
            parts[kind] = dict(files_under(path.parent / folder)) | parts[kind]
    except Invalid as error:
        raise ConfigError(f"{path}, line {error.line}: {error}") from None
    except msgspec.ValidationError as error:
        raise ConfigError(f"{path}: {error}. The front matter takes check, kind, hidden and request.") from None
    except (OSError, ToolError) as error:
        raise ConfigError(f"Cannot read the task {path}: {error}") from None
    if not (request := head.request or request):
        raise ConfigError(f"{path} has no request. Write it between the front matter and the first file.")
    return Task(
        name,
        request,
        head.check,
        head.kind,
        head.hidden,
        parts["file"],
        parts["check"],
        parts["solution"],
        str(path.parent),
    )


def sections(body: str, first_line: int = 1) -> tuple[str, dict[str, Files]]:
    """The request, and each kind's files. Raises `Invalid`."""
    request: list[str] = []
    parts: dict[str, Files] = {kind: {} for kind in FOLDERS}
    lines = enumerate(body.split("\n"), first_line)
    for number, line in lines:
        if not (heading := _HEADING.fullmatch(line)):
            request += [line] * (not any(parts.values()))
            continue
        name = PurePosixPath(heading[2])
        if name.is_absolute() or ".." in name.parts or not name.parts or "\0" in heading[2]:
            raise Invalid(number, f"{heading[2]!r} is not a path inside the project.")
        parts[heading[1].lower()][str(name)] = _fenced(lines, number).encode(errors="surrogateescape")
    return "\n".join(request).strip(), parts


def _fenced(lines: Iterator[tuple[int, str]], heading: int) -> str:
    opening = next((line for _, line in lines if line.strip()), "")
    if not (fence := _FENCE.fullmatch(opening)):
        raise Invalid(heading, "The file's text must follow this heading, in a fenced block.")
    text: list[str] = []
    for _, line in lines:
        if line.startswith(fence[1]) and not line.strip("` \t"):
            return "".join(text)
        text.append(f"{line}\n")
    raise Invalid(heading, f"The block after this heading never ends. Close it with {fence[1]}.")


def files_under(top: Path) -> Iterator[tuple[str, bytes]]:
    """Regular files alone: a link could lead anywhere. Raises `ToolError` past the limits."""
    size = count = 0
    for folder, inner, names in os.walk(top):
        inner[:] = [name for name in inner if name not in CACHES]
        for path in (Path(folder, name) for name in names):
            if path.is_file() and not path.is_symlink():
                size, count = size + path.stat().st_size, count + 1
                if size > MAX_TASK_BYTES or count > MAX_TASK_FILES:
                    raise ToolError(f"A task holds {MAX_TASK_FILES:,} files and {MAX_TASK_BYTES // 10**6} MB at most.")
                yield path.relative_to(top).as_posix(), path.read_bytes()


def write_files(top: Path, files: Files) -> None:
    top.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (path := top / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if data.startswith(b"#!"):
            path.chmod(0o755)
