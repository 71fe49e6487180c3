"""Changes that need no model."""

import posixpath
import re

from omni.core.checks import is_test_file
from omni.strategies.guided.imports import add_imports, import_line, with_export
from omni.strategies.guided.jobs import Job, named_files
from omni.strategies.guided.task import Task
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Outline
from omni.workspace.code.renaming import Edits, Renaming, Unsure, edited
from omni.workspace.code.syntax import language_of, syntax_error

Texts = dict[str, str]  # the new text of each file that changes


def renamed(old: str, new: str, task: Task, project: ProjectMap) -> Texts | str:
    """Every use of a name in code, leaving strings and comments. If that would not be safe, the reason."""
    definitions = project.defining(old)
    if reason := _if_ambiguous(old, {f"{one.title} in {one.path}" for one in definitions}, task):
        return reason
    if any(project.outline(one.path).find(new, one.parent) for one in definitions):
        return f"`{new}` is already defined beside `{old}`."
    tests = filter(is_test_file, project.mentioning(old))
    kept = {path for path in tests if task.keeps_tests or _expects(new, old, project.texts[path])}
    paths = [path for path in project.mentioning(old) if language_of(path) and path not in kept]
    homes = {one.path for one in definitions}
    files = {path: Renaming(project, path, old, new, homes) for path in paths}
    try:
        edits = _edits(old, files, task, project)
    except Unsure as error:
        return f"`{old}` was not renamed: {error}."
    if isinstance(edits, str):
        return edits
    texts = {path: edited(project.texts[path], found) for path, found in edits.items() if found}
    if any(syntax_error(path, text) and not syntax_error(path, project.texts[path]) for path, text in texts.items()):
        return f"`{new}` cannot be used as a name."
    return texts or f"No code defines `{old}`."


def _expects(new: str, old: str, test: str) -> bool:
    """It calls only the new name, so it was written for this rename, and may check that the old one is gone."""
    return [bool(re.search(rf"\b{re.escape(name)}\(", test)) for name in (new, old)] == [True, False]


def _if_ambiguous(old: str, owners: set[str], task: Task) -> str:
    if len(owners) < 2 or re.search(r"(?i)\b(?:everywhere|all|every|both)\b", task.text):
        return ""
    listed = ", ".join(sorted(owners)[:4])
    return f'`{old}` is defined in several places ({listed}). Say "everywhere" to rename them all.'


def _edits(old: str, files: dict[str, Renaming], task: Task, project: ProjectMap) -> dict[str, Edits] | str:
    """By what the name is: a definition, else an attribute that a class sets, a key, or a local variable."""
    definitions = project.defining(old)
    classes = {one.parent for one in definitions if one.parent}
    if not definitions:
        sets = re.compile(rf"\b(?:self|this)\.{re.escape(old)}(?:: [^=\n]+)? = ")
        places = [one for path in files for one in project.outline(path).definitions]
        classes = {one.name for one in places if one.kind == "class" and sets.search(one.text)}
        is_key = re.search(r"(?i)\b(?:field|property|key)\b", task.text)
        if not classes and not is_key:
            return _of_a_local(old, files, task, project)
    is_global = any(not one.parent for one in definitions)
    is_keyword = any(one.parent and one.kind == "variable" for one in definitions)
    edits = {path: file.of_a_global() if is_global else {} for path, file in files.items()}
    for path, file in files.items():
        if classes or (not is_global and language_of(path) != "python"):
            edits[path] = file.of_a_member(classes, is_keyword=is_keyword) | edits[path]
    return edits


def _of_a_local(old: str, files: dict[str, Renaming], task: Task, project: ProjectMap) -> dict[str, Edits] | str:
    found = [(path, node, function) for path, file in files.items() for node, function in file.locals().items()]
    named, said = named_files(task, project)[0], set(re.findall(r"[\w$]+", task.text))
    found = [one for one in found if one[0] in named] or found
    found = [one for one in found if one[2] in said] or found
    if reason := _if_ambiguous(old, {f"{function} in {path}" for path, _, function in found}, task):
        return reason
    functions, nodes = {function for *_, function in found}, {node for _, node, _ in found}
    return {path: file.of_locals(nodes) | file.of_keywords(functions) for path, file in files.items()}


def exported(job: Job, task: Task, project: ProjectMap) -> Texts:
    """A new script function is exported from its file, and any new function from its package if the request says so."""
    if job.parent or not job.name or not (language := language_of(job.path)):
        return {}
    texts = {}
    own = project.outline(job.path)
    # A script for a browser, or one that is only run, has nothing to export to.
    is_module = len(own.members("")) == 1 or re.search(r"\b(?:exports?|import|require)\b", own.text)
    if task.exports or (language != "python" and is_module):
        texts[job.path] = with_export(own, job.name, project)
    folder, ending = posixpath.dirname(job.path), posixpath.splitext(job.path)[1]
    index = posixpath.join(folder, "__init__.py" if language == "python" else f"index{ending}")
    from_package = language == "python" or re.search(r"(?i)\b(?:package|index|library|importable)\b", task.text)
    if task.exports and from_package and index in project.texts and index != job.path:
        file = project.outline(index)
        if not any(job.name in one.uses for one in file.definitions):
            file = Outline(index, add_imports(file, [import_line(file, job.path, job.name, project)]))
            texts[index] = with_export(file, job.name, project)
    return {path: text for path, text in texts.items() if text != project.texts.get(path)}
