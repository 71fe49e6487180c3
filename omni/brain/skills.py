"""Skills. Only a name and a description are in the prompt until one is needed or pinned."""

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from omni.config.bundled import prompt
from omni.core.errors import ToolError
from omni.core.events import Notice
from omni.core.text import encodable, one_line
from omni.core.tool import Effect
from omni.definitions.kinds import Skill
from omni.engine import Hook, Stop, Turn
from omni.safety.secrets import is_secret_path
from omni.tools import AnyTool, ToolContext
from omni.tools.base import tool
from omni.workspace import Workspace

DESCRIPTION_CHARACTERS = 300
LISTED_FILES = 30
SEARCHED_FOLDERS = 100


class SkillArgs(Struct, frozen=True):
    name: str
    file: str = ""


class Skills(Hook):
    """A skill's limits hold while it is pinned, or for the rest of the turn that loaded it."""

    def __init__(self, skills: Mapping[str, Skill], *, routes: bool) -> None:
        self._skills, self._routes = skills, routes
        self._loaded: list[Skill] = []
        self._next: list[Skill] = []  # for the coming turn alone
        self._turn: Turn | None = None

    def tools(self, room: int) -> list[AnyTool]:
        """`room` is in bytes. Descriptions shrink until they fit it."""
        if not (offered := [one for one in self._skills.values() if one.is_for_model]):
            return []

        @tool(Effect.READ)
        async def skill(args: SkillArgs, ctx: ToolContext) -> str:
            if not (chosen := next((one for one in offered if one.name.lower() == args.name.lower()), None)):
                raise ToolError(f"There is no skill {args.name}. There are: {', '.join(one.name for one in offered)}.")
            if args.file:
                return resource(chosen, args.file)
            self._narrow(chosen)
            return as_told(chosen)

        width = min(room // len(offered), DESCRIPTION_CHARACTERS)
        lines = [one_line(f"{one.name}: {one.description}", max(width, len(one.name) + 1)) for one in offered]
        return [replace(skill, spec=replace(skill.spec, description="\n".join([skill.spec.description, *lines])))]

    def use_next(self, skill: Skill) -> None:
        self._next = [skill]

    async def before_turn(self, turn: Turn) -> None:
        self._turn = turn
        self._loaded = [self._skills[name] for name in turn.history.pinned_skills if name in self._skills]
        self._loaded, self._next = [*self._loaded, *self._next], []
        if not self._loaded and self._routes and (triggered := self._triggered(turn.request.casefold())):
            turn.emit(Notice(f"Using the {triggered.name} skill."))
            self._loaded = [triggered]
        for one in self._loaded:
            self._narrow(one)

    async def before_request(self, turn: Turn) -> None:
        for one in self._loaded:
            turn.brief(as_told(one))  # again only if a summary has taken it away

    async def after_turn(self, turn: Turn, stop: Stop) -> None:
        for name in self._skills:
            turn.engine.executor.gate.limits.pop(_owner(name), None)

    def _narrow(self, skill: Skill) -> None:
        if self._turn:
            limits = skill.limits
            keeps_skills = replace(limits, tools=limits.tools and (*limits.tools, "skill"))
            self._turn.engine.executor.gate.limits[_owner(skill.name)] = keeps_skills

    def _triggered(self, request: str) -> Skill | None:
        projects_first = sorted(self._skills.values(), key=lambda one: one.origin != "project")
        return next((one for one in projects_first if any(word.casefold() in request for word in one.triggers)), None)


def _owner(name: str) -> str:
    return f"the {name} skill"


def as_told(skill: Skill, resources: str = "summary") -> str:
    text = prompt("brain/skill", name=skill.name, text=skill.body)
    names = _files_of(skill) if resources != "none" else []
    if resources == "full":
        return "\n\n".join([text, *(f"{name}:\n{body}" for name, body in _readable(skill, names))])
    listing = prompt("brain/skill-files", folder=skill.path.parent, names=", ".join(names))
    return encodable(f"{text}\n\n{listing}" if names else text)


def resource(skill: Skill, name: str) -> str:
    """A file of the skill's own folder, which may lie where `read_file` would have to ask."""
    folder = Workspace(skill.path.parent.resolve())
    path = folder.resolve(name)
    if not path.is_relative_to(folder.root) or not _is_offered(folder.name(path)):
        raise ToolError(f"{name} is not one of the skill's files. They are: {', '.join(_files_of(skill))}.")
    return folder.read(path).plain


def _readable(skill: Skill, names: Iterable[str]) -> Iterable[tuple[str, str]]:
    for name in names:
        try:
            yield name, resource(skill, name)
        except (ToolError, OSError):
            continue


def _files_of(skill: Skill) -> list[str]:
    top, found = skill.path.parent, list[Path]()
    for folder, inner, files in islice(os.walk(top), SEARCHED_FOLDERS):
        inner[:] = sorted(
            name for name in inner if not name.startswith(".") and name not in ("node_modules", "__pycache__")
        )
        found += (Path(folder, name) for name in files)
    names = (path.relative_to(top).as_posix() for path in found if path != skill.path)
    return sorted(filter(_is_offered, names))[:LISTED_FILES]


def _is_offered(name: str) -> bool:
    return "/." not in f"/{name}" and not is_secret_path(name)
