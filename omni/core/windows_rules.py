"""How Windows and Git Bash read names and commands. Nothing here asks the system, so it is tested on any."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath, PureWindowsPath

# The ways to name a drive: C:/, //?/C:/, a URI's /C:/, and Git Bash's /c/.
_DRIVE = re.compile(r"(?://[?.]/|/\?\?/|/)?([a-z]):(?:/|$)|(?:(?:/proc)?/cygdrive)?/([a-z])(?:/|$)", re.IGNORECASE)
_LONG_SHARE = re.compile(r"^//[?.]/unc/", re.IGNORECASE)
_ON_DRIVE = re.compile(r"[a-z]:", re.IGNORECASE)
_SHARE = re.compile(r"//[^/]+(?:/[^/]*)?")
_DEVICE = re.compile(r"(?:nul|con|prn|aux|conin\$|conout\$|(?:com|lpt)[1-9¹²³]) *(?:[.:].*)?", re.IGNORECASE)
_FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f]')
COMMAND_VARIABLE = "OMNI_COMMAND"


def _split(name: str) -> tuple[str, str]:
    """The drive, as `C:/`, if the name has one, and the rest, with forward slashes."""
    name = _LONG_SHARE.sub("//", name.replace("\\", "/"))
    if name.startswith("/") and not _SHARE.match(name):  # Git Bash drops `..` before it looks for a drive
        inner = posixpath.normpath(name).lstrip("/")
        name = "/" + inner + "/" * bool(inner and name.endswith(("/", "/.")))
    if found := _DRIVE.match(name):
        return f"{(found[1] or found[2]).upper()}:/", name[found.end() :].lstrip("/")
    return "", name


def _plain(part: str) -> str:
    """Windows opens `.env` for `.env.`, `.env ` and `.env::$DATA`."""
    part = part.partition(":")[0] or part
    return part.rstrip(". ") or part.rstrip(" ") or part


def joined(folder: str, name: str) -> str:
    """One spelling for each place. What starts with one slash is in Git Bash's own tree, such as /tmp or /dev."""
    drive, rest = _split(name)
    if not drive and _ON_DRIVE.match(rest):  # C:name starts from a folder that nobody can know
        drive, rest = f"{rest[0].upper()}:/", "?/" + posixpath.basename(rest[2:]).replace("..", "?")
    elif not drive and not rest.startswith("/"):
        drive, rest = _split(posixpath.join(folder, rest))
    return drive + "/".join(map(_plain, rest.split("/")))


def is_reserved(name: str) -> bool:
    """Whether it names a device, in any folder and with any extension."""
    drive, rest = _split(name)
    is_raw = not drive and rest.startswith(("//./", "//?/", "/??/"))
    return is_raw or any(map(_DEVICE.fullmatch, rest.split("/")))


def is_local(path: str, project: str) -> bool:
    """Whether the system may be asked about a `joined` path. To look at another share is to sign in to its host."""
    if share := _SHARE.match(path):
        return f"{project}/".lower().startswith(f"{share[0]}/".lower())
    return bool(_ON_DRIVE.match(path))


def name_fault(name: str, project: str) -> str:
    drive, rest = _split(name)
    if is_reserved(name):
        return "Windows reserves that name for a device"
    if found := _FORBIDDEN.search(rest):
        return f"a name on Windows cannot hold {found[0]!r}"
    if not drive and rest.startswith("/") and not is_local(rest, project):
        return "it is on no drive, or on another machine's share"
    return ""


def is_personal(path: PurePath) -> bool:
    """People keep their files anywhere on a drive, and Git Bash's /proc leads to every drive and to the registry."""
    return bool(path.drive) or path.as_posix().lower().startswith(("/home", "/proc", "/users", "/cygdrive"))


def program_name(word: str) -> str:
    return _plain(word.replace("\\", "/").rpartition("/")[2]).lower().removesuffix(".exe")


def program_places(name: str, path: str, extensions: str) -> Iterator[PureWindowsPath]:
    """Never the current folder, where Windows looks first, and where a project could plant its own `rg.exe`."""
    endings = [ending.lower() for ending in extensions.split(";") if ending]
    names = [name] if name.lower().endswith(tuple(endings)) else [name + ending for ending in endings]
    folders = [""] if PureWindowsPath(name).name != name else path.replace('"', "").split(";")
    places = (PureWindowsPath(folder, one) for folder in folders for one in names)
    return (place for place in places if place.is_absolute())


def bash_places(environment: Mapping[str, str]) -> Iterator[PureWindowsPath]:
    """Where Git for Windows may have its bash. The one on PATH is often WSL's, which runs on another system."""
    roots = []
    for folder in map(PureWindowsPath, environment.get("PATH", "").replace('"', "").split(";")):
        if folder.name.lower() in ("cmd", "bin"):
            is_inner = folder.parent.name.lower() in ("usr", "mingw64", "clangarm64")
            roots.append(folder.parent.parent if is_inner else folder.parent)
    for variable, inner in {"PROGRAMFILES": "Git", "PROGRAMFILES(X86)": "Git", "LOCALAPPDATA": "Programs/Git"}.items():
        roots.append(PureWindowsPath(environment.get(variable, ""), inner))
    roots.append(PureWindowsPath(environment.get("USERPROFILE", ""), "scoop/apps/git/current"))
    places = [PureWindowsPath(environment.get("OMNI_BASH", "")), *(root / "bin/bash.exe" for root in roots)]
    return (one for one in places if one.is_absolute() and one.parent.name.lower() not in ("system32", "windowsapps"))


def bash_call(bash: str, command: str, environment: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """Git Bash has its own rules for quotes and backslashes on a command line, and would not run what was judged."""
    script = f'eval "unset {COMMAND_VARIABLE}; ${COMMAND_VARIABLE}"'
    return [bash, "-c", script], {"PYTHONIOENCODING": "utf-8", **environment, COMMAND_VARIABLE: command}
