"""Finds and reads the files. This runs before the first frame, so it parses nothing."""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from omni.config.bundled import bundled
from omni.config.paths import Paths
from omni.definitions.kinds import Origin
from omni.workspace.textfile import TextFile

Kind = Literal["agent", "skill", "command", "protocol"]
Dialect = Literal["omni", "claude", "opencode"]

MAX_BYTES = 256 * 1024
MAX_FILES = 500  # under one folder of a kind
MAX_ENTRIES = 5000  # that are looked at to find them
MAX_DEPTH = 4  # of the folders under it
MAX_CONTEXT_FILES = 20

_PROJECT_FOLDERS: dict[str, Dialect] = {
    ".claude": "claude",
    ".opencode": "opencode",
    ".agents": "claude",
    ".omni": "omni",
}
_KINDS: dict[str, Kind] = {"agents": "agent", "skills": "skill", "commands": "command"}
_OTHER_KINDS: dict[Dialect, dict[str, Kind]] = {
    "opencode": {kind: kind for kind in _KINDS.values()},  # it takes the singular too
    "omni": {"protocols": "protocol"},
}
_NOT_DEFINITIONS = frozenset({"readme.md", "agents.md", "claude.md", "license.md", "changelog.md"})


class Source(Struct, frozen=True):
    kind: Kind
    origin: Origin
    path: Path
    text: str = ""
    problem: str = ""  # why it was not read, with the fix
    name: str = ""  # going by its path
    dialect: Dialect = "omni"  # going by its folder
    context: dict[str, str] = {}  # the files beside an AGENT.md that its front matter names


class _Refused(Exception):
    """A file or folder is not read. The text says why, and the fix."""


def user_sources(paths: Paths, environment: Mapping[str, str]) -> list[Source]:
    """The later wins."""
    home = environment.get("HOME") or os.path.expanduser("~")
    config = environment.get("XDG_CONFIG_HOME") or f"{home}/.config"
    roots: list[tuple[str, Dialect]] = [
        (f"{home}/.agents/skills", "claude"),
        (environment.get("OMNI_CLAUDE_SKILLS_DIR", ""), "claude"),
        *((root, "omni") for root in environment.get("OMNI_SKILL_ROOTS", "").split(os.pathsep)),
    ]
    found = _Search("agent", "shipped", "omni").under(str(bundled("agents")))
    found += _Search("protocol", "shipped", "omni").under(str(bundled("protocols")))
    found += _in_folder(f"{home}/.claude", "user", "claude") + _in_folder(f"{config}/opencode", "user", "opencode")
    for root, dialect in roots:
        if root:
            found += _Search("skill", "user", dialect).under(os.path.abspath(os.path.expanduser(root)))
    return found + _in_folder(str(paths.home), "user", "omni")


def project_sources(paths: Paths) -> tuple[Path, list[Source]]:
    """The nearest folder that has any, and what it has. The later wins."""
    ends = (os.path.realpath(os.path.expanduser("~")), str(paths.home).removesuffix("/.omni"))
    for folder in (paths.project, *paths.project.parents):
        top = str(folder)
        if top == ends[0] or (top == ends[1] and paths.home.name == ".omni"):
            break
        found = [
            source
            for name, dialect in _PROJECT_FOLDERS.items()
            for source in _in_folder(os.path.join(top, name), "project", dialect, top)
        ]
        if found:
            return folder, found
    return paths.project, []


def protocol_source(path: str) -> Source:
    """A file that the user names, or the PROTOCOL.md in a folder."""
    if os.path.isdir(path):
        path = os.path.join(
            path, next((one for one in os.listdir(path) if one.lower() == "protocol.md"), "PROTOCOL.md")
        )
    return _Search("protocol", "user", "omni").load(path, "")


def digest(sources: Sequence[Source]) -> str:
    """Changes with whatever could change what is loaded."""
    from hashlib import sha256

    facts = [
        (one.kind, one.dialect, one.name, one.text, bool(one.problem), sorted(one.context.items())) for one in sources
    ]
    return sha256(ascii(facts).encode()).hexdigest()


def _in_folder(folder: str, origin: Origin, dialect: Dialect, fence: str = "") -> list[Source]:
    if not os.path.isdir(folder):
        return []
    kinds = _OTHER_KINDS.get(dialect, {}) | _KINDS
    return [
        source
        for name, kind in kinds.items()
        for source in _Search(kind, origin, dialect, fence).under(f"{folder}/{name}")
    ]


class _Search:
    """Of one folder of a kind. No link may lead out of `fence`, if there is one."""

    def __init__(self, kind: Kind, origin: Origin, dialect: Dialect, fence: str = "") -> None:
        self._kind, self._origin, self._dialect, self._fence = kind, origin, dialect, fence
        self._entries = 0

    def under(self, root: str) -> list[Source]:
        if not os.path.isdir(root):
            return []
        found = []
        for source in self._walk(root, ()):
            found.append(source)
            if self._entries > MAX_ENTRIES:
                break
            if len(found) > MAX_FILES:
                problem = f"It has over {MAX_FILES} {self._kind}s, and the rest were not read. Remove some."
                return [*found[:-1], self._source(root, "", problem=problem)]
        return found

    def _walk(self, folder: str, parts: tuple[str, ...]) -> Iterator[Source]:
        try:
            entries = self._list(folder, len(parts))
        except (_Refused, OSError) as error:
            yield self._source(folder, parts[-1] if parts else "", problem=_problem(error))
            return
        main = next((entry for entry in entries if entry.name.lower() == f"{self._kind}.md"), None)
        if main and self._kind != "command" and (parts or self._kind != "agent"):
            yield self.load(main.path, os.path.basename(folder), has_folder=self._kind == "agent")
            if parts:
                return  # the rest of the folder is its own material
        for entry in entries:
            name = entry.name.lower()
            if os.path.isdir(entry.path):
                yield from self._walk(entry.path, (*parts, entry.name))
            elif self._kind != "skill" and name.endswith(".md") and name not in _NOT_DEFINITIONS:
                stem = entry.name[:-3]
                yield self.load(entry.path, ":".join((*parts, stem)) if self._kind == "command" else stem)

    def _list(self, folder: str, depth: int) -> list[os.DirEntry[str]]:
        if depth > MAX_DEPTH:
            raise _Refused(f"It is over {MAX_DEPTH} folders deep. Move it up.")
        self._resolve(folder)
        entries = []
        with os.scandir(folder) as listing:
            for entry in listing:
                self._entries += 1
                if self._entries > MAX_ENTRIES:
                    raise _Refused(f"The search stopped here, after {MAX_ENTRIES} files. Move the other files away.")
                if not entry.name.startswith(".") and entry.name not in ("node_modules", "__pycache__"):
                    entries.append(entry)
        return sorted(entries, key=lambda entry: entry.name)

    def load(self, path: str, name: str, has_folder: bool = False) -> Source:
        try:
            text = self._read(path)
            head = text.lstrip().partition("\n---")[0]
            context = self._context(os.path.dirname(path), head) if has_folder and "context" in head else {}
        except (_Refused, OSError) as error:
            return self._source(path, name, problem=_problem(error))
        return Source(self._kind, self._origin, Path(path), text, "", name, self._dialect, context)

    def _context(self, folder: str, head: str, prefix: str = "") -> dict[str, str]:
        """Read now, so that what is trusted is what goes into the prompt."""
        from omni.safety.secrets import is_secret_path

        found: dict[str, str] = {}
        for entry in self._list(folder, prefix.count("/")):
            name = prefix + entry.name
            if name not in head or is_secret_path(name):
                continue
            if os.path.isdir(entry.path):
                found |= self._context(entry.path, head, f"{name}/") if f"{name}/" in head else {}
            else:
                try:
                    found[name] = self._read(entry.path)
                except (_Refused, OSError) as error:
                    raise _Refused(f"Its context file {name}: {_problem(error)}") from None
            if len(found) > MAX_CONTEXT_FILES:
                raise _Refused(f"It names over {MAX_CONTEXT_FILES} context files. Name fewer.")
        return found

    def _resolve(self, path: str) -> str:
        if not self._fence:
            return path
        real = os.path.realpath(path)
        if not real.startswith(self._fence.rstrip(os.sep) + os.sep):
            raise _Refused("It is a link that leads out of the project. Put a copy in its place.")
        if real != path:
            from omni.safety.secrets import is_secret_path

            if is_secret_path(real[len(self._fence) :]):
                raise _Refused("It is a link to a secret file. Remove it.")
        return real

    def _read(self, path: str) -> str:
        real = self._resolve(path)
        if real != path and os.path.islink(path) and not real.lower().endswith(".md"):
            raise _Refused("It is a link to a file that is not Markdown. Put a Markdown file in its place.")
        if not stat.S_ISREG(os.stat(real).st_mode):  # opening a pipe would hang
            raise _Refused("It is not a regular file. Put a Markdown file in its place.")
        with open(real, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise _Refused(f"It is over {MAX_BYTES // 1024} KB. Shorten it.")
        try:
            text = TextFile.decode(data).plain.replace("\r", "\n")
            text.encode()
        except ValueError:
            raise _Refused("It is not UTF-8 text. Save it as UTF-8.") from None
        return text

    def _source(self, path: str, name: str, problem: str) -> Source:
        return Source(self._kind, self._origin, Path(path), "", problem, name, self._dialect)


def _problem(error: Exception) -> str:
    return f"It cannot be read: {error.strerror}. Fix that, or remove it." if isinstance(error, OSError) else str(error)
