"""Splitting a request into jobs, each small enough for one short reply."""

import builtins
import posixpath
import re

from msgspec import Struct

from omni.core.checks import is_test_file
from omni.strategies.guided.task import Mention, Task
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Definition
from omni.workspace.code.syntax import language_of
from omni.workspace.code.words import words

_FILE_ENDINGS = frozenset(
    re.findall(r"\w+", "md txt json toml yaml yml ini cfg html css sh go rs java c h cpp rb sql csv")
)


class Job(Struct, frozen=True):
    """One definition to write. With no `name`, the model chooses what to add to the file."""

    path: str
    name: str = ""
    parent: str = ""
    is_new: bool = False
    wires: str = ""  # the part of the request that asks for new code to be hooked up here
    parameters: tuple[str, ...] = ()

    @classmethod
    def changing(cls, one: Definition, wires: str = "") -> "Job":
        return cls(one.path, one.name, one.parent, wires=wires, parameters=one.parameters)

    @property
    def key(self) -> tuple[str, str, str]:
        return self.path, self.parent, self.name

    @property
    def title(self) -> str:
        is_named = self.name and not self.name.startswith("line ")
        return ".".join(filter(None, (self.parent, self.name))) if is_named else self.path


def named_files(task: Task, project: ProjectMap) -> tuple[list[str], list[str]]:
    """Those that exist, and those that the request asks for."""
    existing, new = [], []
    for path in task.paths:
        lowered = path.lower()
        alike = [one for one in project.texts if f"/{one.lower()}".endswith(f"/{lowered}")]
        if alike:
            existing.append(min(alike, key=len))
        elif task.creates and ".." not in path and _may_be_created(path):
            is_brand = re.fullmatch(r"[A-Z]\w*\.js", path)  # Node.js and its like
            new += [] if is_brand else [path]
    return existing, [path for path in new if not any(other.endswith(f"/{path}") for other in new)]


def _may_be_created(path: str) -> bool:
    ending = posixpath.basename(path).rpartition(".")[2]
    return bool(language_of(path)) or ending in _FILE_ENDINGS or ending in ("Makefile", "Dockerfile", "gitignore")


def obstacle(task: Task, project: ProjectMap) -> str:
    """Why the request cannot be done here. Without this, some other file would be changed in its place."""
    files, new_files = named_files(task, project)
    if task.moved_file and (files or project.leaves_out(task.moved_file)):
        return f"The guided strategy does not move or delete files, such as {task.moved_file}."
    if deleted := re.match(
        r"(?i)\W*(?:remove|delete) (?:the )?(?:unused )?(?:function|method|class) `?(\w+)", task.text
    ):
        return f"The guided strategy does not delete definitions, such as `{deleted[1]}`."
    unseen = [path for path in task.paths if project.leaves_out(path)]
    if unseen and (set(unseen) & set(new_files) or not (files or new_files or task.is_bug)):
        return f"{unseen[0]} is ignored, secret, generated, a link or too large, so the guided strategy leaves it."
    return ""


def named_definitions(task: Task, project: ProjectMap) -> dict[Mention, Definition]:
    files, _ = named_files(task, project)
    found = {}
    for mention in task.mentions:
        if options := project.defining(mention.name):
            fit = project.rank(task.text, options)
            found[mention] = max(options, key=lambda d: (d.path in files, d.parent == mention.owner, fit[d]))
    return found


def plan(task: Task, project: ProjectMap) -> list[Job]:
    """The jobs that the request spells out, in the order to do them. Empty if the place has yet to be found."""
    files, new_files = named_files(task, project)
    known = named_definitions(task, project)
    renamed = {name for pair in task.renames for name in pair}
    wanted = [m for m in task.mentions if _asks_for_new(m, task, project) and m not in known and m.name not in renamed]
    created = _creations(wanted, new_files, files, task, project)
    texts = [path for path in files if not language_of(path)]
    also_texts = bool(texts) and bool(
        re.search(rf"\b(?:and|then)\b[^.]*{re.escape(posixpath.basename(texts[0]))}", task.text)
    )
    if texts and files == texts and not new_files and not (created and also_texts):
        # The names in a request about a README or a config file are only its subject.
        return [Job(path, is_new=True) for path in files if not project.texts[path]]
    if task.is_about_tests and not created:
        return [_test_job(known, files, project)] if known or files else []
    if created:
        endings = [Job.changing(one) for path in texts if also_texts for one in project.outline(path).definitions[-1:]]
        return created + _wiring(created, task, project) + endings
    if task.is_bug:
        return []
    settled = renamed | {m.name for m in known if _only_locates_a_rename(m.name, task)}
    targets = [one for m, one in known.items() if not m.is_reference and m.name not in settled]
    classes = [] if task.renames else [_heart(one, project) for one in targets if one.kind == "class"]
    targets = [one for one in targets if one.kind != "class"] or classes
    # What is called goes before what calls it, so that the caller's prompt shows the new form.
    targets = sorted(targets, key=lambda one: sum(other.name in one.uses for other in targets if other is not one))
    return [*map(Job.changing, targets), *_flag_jobs(targets, task, project)]


def _only_locates_a_rename(name: str, task: Task) -> bool:
    """The `total` of "rename `x` in `total` to `price`"."""
    uses = re.findall(rf"(\bin (?:the )?(?:function |method )?`?)?\b{re.escape(name)}\b", task.text)
    return bool(task.renames) and all(uses)


def _asks_for_new(mention: Mention, task: Task, project: ProjectMap) -> bool:
    if not task.creates or task.is_bug or not mention.is_callable or mention.is_reference:
        return False
    is_foreign = mention.owner[:1].islower() and not project.mentioning(mention.owner)
    is_builtin = hasattr(builtins, mention.name) and not mention.parameters
    return not is_foreign and not is_builtin and not any(map(_is_source, project.mentioning(f"{mention.name}(")))


def _is_source(path: str) -> bool:
    return bool(language_of(path)) and not is_test_file(path)


def _creations(
    wanted: list[Mention], new_files: list[str], files: list[str], task: Task, project: ProjectMap
) -> list[Job]:
    home = next((path for path in (*new_files, *files) if language_of(path)), "")
    jobs = []
    for mention in wanted:
        owner = _owning_class(mention, task, project) if home not in new_files else None
        path = owner.path if owner else home or _home_for(mention.name, task, project)
        if path:
            jobs.append(Job(path, mention.name, owner.name if owner else "", True, parameters=mention.parameters))
    return jobs + [Job(path, is_new=True) for path in new_files if all(job.path != path for job in jobs)]


def _owning_class(mention: Mention, task: Task, project: ProjectMap) -> Definition | None:
    names = [mention.owner, *re.findall(r"\b(?:to|on) (?:the |class )*`?([A-Z]\w+)", task.text)]
    if re.search(r"(?i)\bmethod\b", task.text):
        names += re.findall(r"\b[A-Z]\w+", task.text)
    return next((one for name in names if name for one in project.defining(name) if one.kind == "class"), None)


def _home_for(name: str, task: Task, project: ProjectMap) -> str:
    """Beside the functions that it is most like."""
    functions = [one for one in project.definitions if one.kind == "function" and _is_source(one.path)]
    by_request, by_name = project.rank(task.text, functions), project.rank(name, functions)
    best = max(functions, key=lambda one: by_request[one] + by_name[one] + 0.3 * (not one.parent), default=None)
    if home := best.path if best else next(filter(_is_source, project.texts), ""):
        return home
    endings = {"typescript": ".ts", "javascript": ".js", "python": ".py"}
    spoken = next((ending for language, ending in endings.items() if language in task.text.lower()), "")
    ending = spoken or (".js" if "package.json" in project.texts else "" if project.texts else ".py")
    return name.lower() + ending if ending else ""


def _test_job(known: dict[Mention, Definition], files: list[str], project: ProjectMap) -> Job:
    subject = next((one.path for one in known.values()), "") or files[0]
    tests = [path for path in project.texts if is_test_file(path) and language_of(path) and project.texts[path]]
    stem, ending = posixpath.splitext(posixpath.basename(subject))
    fitting = [path for path in files if path in tests] or [path for path in tests if stem in posixpath.basename(path)]
    folder = posixpath.dirname(tests[0] if tests else subject)
    fresh = posixpath.join(folder, f"test_{stem}.py" if ending == ".py" else f"{stem}.test{ending}")
    return Job(fitting[0] if fitting else fresh, is_new=True)


def _heart(cls: Definition, project: ProjectMap) -> Definition:
    """The class itself if it is short enough to write out again, or else its constructor."""
    members = project.outline(cls.path).members(cls.name)
    is_short = cls.end - cls.start <= 30
    return cls if is_short else next((one for one in members if one.name in ("__init__", "constructor")), cls)


def _wiring(created: list[Job], task: Task, project: ProjectMap) -> list[Job]:
    """New code is hooked up where its siblings are, or where the request's words point."""
    if not task.registers:
        return _flag_jobs([], task, project)
    siblings = {one.name for job in created for one in project.outline(job.path).definitions if one.kind == "function"}
    for sibling in list(siblings)[:10]:
        project.bring_in("", project.mentioning(sibling)[:5])
    places = [
        one
        for one in project.definitions
        if one.kind in ("variable", "function")
        and _is_source(one.path)
        and one.name not in ("__all__", "module.exports")
    ]
    own_words = {word for job in created for word in words(job.name)}
    fit = project.rank(" ".join(w for w in task.text.split() if not own_words & set(words(w))), places)
    near = project.rank(task.registers, places)

    def score(one: Definition) -> float:
        lists_siblings = len((siblings - {one.name}) & one.uses) >= 2
        return 0.5 * fit[one] + near[one] + 1.2 * lists_siblings + 0.5 * (one.kind == "variable")

    return [Job.changing(max(places, key=score), task.registers)] if places else []


def _flag_jobs(targets: list[Definition], task: Task, project: ProjectMap) -> list[Job]:
    """A new command-line flag goes where the other flags are."""
    missing = [flag for flag in task.flags if not any(map(_is_source, project.mentioning(flag)))]
    if not missing:
        return []
    has_flags = re.compile(r"""["']--[a-z]|add_argument\(|\bargv\b""")
    project.bring_in("", [p for p, text in project.texts.items() if _is_source(p) and has_flags.search(text)][:20])
    places = [one for one in project.definitions if one.kind != "class" and _is_source(one.path)]
    names = {one.name for one in targets}
    places = [one for one in places if has_flags.search(one.text)]
    best = max(places, key=lambda one: (bool(names & one.uses), len(has_flags.findall(one.text))), default=None)
    return [Job.changing(best)] if best and best not in targets else []
