"""Turning a recorded turn that had a check into a task."""

import json
import re
from pathlib import Path

from omni.core.changes import Entry, net_changes
from omni.core.checks import is_test_file
from omni.core.errors import UsageError
from omni.core.events import FilesChanged, FilesUndone, SessionStart, TurnStart
from omni.definitions.frontmatter import MAX_CHARACTERS
from omni.improve.judging import fault_in
from omni.improve.tasks import FOLDERS, MAX_TASK_BYTES, MAX_TASK_FILES, Files, Task, write_files
from omni.safety.secrets import is_secret_path
from omni.session.setup import Setup
from omni.store.outcomes import outcomes
from omni.store.trace import Record
from omni.workspace import Workspace
from omni.workspace.snapshots import Snapshots


async def add_task(setup: Setup, records: list[Record], number: int | None, name: str) -> str:
    """The files are today's, with that turn and all after it in the conversation taken back."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name) or (folder := setup.paths.tasks / name).exists():
        raise UsageError(f"{name!r} is taken, or is not a plain name. Give another.")
    checked = [one for one in outcomes(records) if one.check and number in (None, one.number)]
    if not checked:
        raise UsageError("No such turn ran a check. `omni trace score` shows which did.")
    turn = checked[-1]
    starts = [position for position, record in enumerate(records) if isinstance(record.event, TurnStart)]
    start, end = starts[turn.number - 1], [*starts, len(records)][turn.number]
    project = next(one.event.project for one in reversed(records[:start]) if isinstance(one.event, SessionStart))
    before, after = _as_it_was(setup, Path(project), records[start:], records[start:end])
    checks = {path: data for path, data in after.items() if is_test_file(path)}
    files = {path: data for path, data in before.items() if path not in checks}
    solution = {path: data for path, data in after.items() if path not in checks and before.get(path) != data}
    task = Task(name, turn.prompt, turn.check, "recorded", False, files, checks, solution if turn.succeeded else {})
    text = f"---\n{json.dumps({'check': task.check, 'kind': task.kind, 'request': task.request}, indent=2)}\n---\n"
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"That turn's prompt is too long for a task, which takes about {MAX_CHARACTERS:,} characters.")
    if fault := await fault_in(setup, task):
        raise UsageError(f"That turn makes no task: {fault}. Files that git ignores, such as packages, are not copied.")
    for part, content in zip(FOLDERS.values(), (task.files, task.checks, task.solution), strict=True):
        write_files(folder / part, content)
    (folder / "TASK.md").write_text(text, "utf-8")
    return f"Made {folder} from turn {turn.number}. It fails as given{', and passes solved' * bool(task.solution)}."


def _as_it_was(setup: Setup, project: Path, since: list[Record], during: list[Record]) -> tuple[Files, Files]:
    if not project.is_dir():
        raise UsageError(f"That turn's project, {project}, is gone.")
    workspace = Workspace(project)
    paths = [project / name for name in workspace.files() if not is_secret_path(name)]
    paths = [path for path in paths if path.is_file() and not path.is_symlink()]
    if len(paths) > MAX_TASK_FILES or sum(path.stat().st_size for path in paths) > MAX_TASK_BYTES:
        raise UsageError(f"A task holds {MAX_TASK_FILES:,} files and {MAX_TASK_BYTES // 10**6} MB at most.")
    before = {workspace.name(path): path.read_bytes() for path in paths}
    blobs = Snapshots(workspace, setup.paths.snapshots, lambda name: False).blobs

    def put(files: Files, path: str, entry: Entry | None) -> None:
        files.pop(path, None)
        if entry and entry.kind == "file" and not is_secret_path(path):
            if (data := blobs.get(entry.digest)) is None:
                raise UsageError(f"The snapshot of {path} from that turn is gone.")
            files[path] = data

    try:
        later = [c for one in since if isinstance(one.event, FilesChanged | FilesUndone) for c in one.event.changes]
        for change in {one.path: one for one in reversed(later) if one.is_work}.values():
            put(before, change.path, change.before)
        after = dict(before)
        for change in net_changes(
            c for one in during if isinstance(one.event, FilesChanged) for c in one.event.changes
        ):
            if change.is_work:
                put(after, change.path, change.after)
    finally:
        blobs.close()
    return before, after
