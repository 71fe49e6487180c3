"""Changes that need no model."""

import posixpath
import re

from omni.core.checks import is_test_file
from omni.strategies.guided.imports import add_imports, import_line, with_export
from omni.strategies.guided.jobs import Job
from omni.strategies.guided.task import Task
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Outline
from omni.workspace.code.syntax import language_of, rename

Texts = dict[str, str]  # the new text of each file that changes


def renamed(old: str, new: str, task: Task, project: ProjectMap) -> Texts | str:
    """Every use of a name in code, leaving strings and comments. If that would not be safe, the reason."""
    definitions = project.defining(old)
    owners = sorted({f"{one.title} in {one.path}" for one in definitions})
    if len(owners) > 1 and not re.search(r"(?i)\b(?:everywhere|all|every|both)\b", task.text):
        return f'`{old}` is defined in several places ({", ".join(owners[:4])}). Say "everywhere" to rename them all.'
    if any(project.outline(one.path).find(new, one.parent) for one in definitions):
        return f"`{new}` is already defined beside `{old}`."
    paths = [p for p in project.mentioning(old) if language_of(p) and not (task.keeps_tests and is_test_file(p))]
    texts = {path: rename(project.texts[path], language_of(path), old, new) for path in paths}
    return {path: text for path, text in texts.items() if text != project.texts[path]} or f"No code uses `{old}`."


def exported(job: Job, task: Task, project: ProjectMap) -> Texts:
    """A new script function is exported from its file, and any new function from its package if the request says so."""
    if job.parent or not job.name or not (language := language_of(job.path)):
        return {}
    texts = {}
    if language != "python" or task.exports:
        texts[job.path] = with_export(project.outline(job.path), job.name, project)
    folder, ending = posixpath.dirname(job.path), posixpath.splitext(job.path)[1]
    index = posixpath.join(folder, "__init__.py" if language == "python" else f"index{ending}")
    from_package = language == "python" or re.search(r"(?i)\b(?:package|index|library|importable)\b", task.text)
    if task.exports and from_package and index in project.texts and index != job.path:
        file = project.outline(index)
        if not any(job.name in one.uses for one in file.definitions):
            file = Outline(index, add_imports(file, [import_line(file, job.path, job.name, project)]))
            texts[index] = with_export(file, job.name, project)
    return {path: text for path, text in texts.items() if text != project.texts.get(path)}
