"""What a command may see and change, in a form that belongs to no mechanism."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from omni.core.system import Launch
from omni.safety.places import Places
from omni.safety.secrets import SECRET_FOLDERS

Access = Literal["hide", "read", "write"]
Rules = dict[Path, Access]  # the deepest rule above a path decides; with none, it can be read

_HIDDEN = "/home /root /Users /mnt /media /run /etc/shadow /etc/gshadow /etc/ssl/private /etc/sudoers"
_READABLE = (
    "/run/systemd/resolve /run/resolvconf /run/NetworkManager/resolv.conf /run/current-system /mnt/wsl/resolv.conf"
)
_TOOLCHAINS = """.pyenv .nvm .fnm .volta .bun .deno .asdf .sdkman .rbenv .rvm .gem .rustup .ghcup .opam .dotnet
    .virtualenvs .conda miniconda3 anaconda3 miniforge3 micromamba go .cargo/bin .local/bin .local/lib .local/pipx
    .local/share/uv .local/share/mise .local/share/fnm .local/share/pipx .local/share/pnpm .local/share/pypoetry
    .local/share/virtualenvs .nix-profile Library/Python .config/git/ignore .gitignore .gitignore_global"""
# Tools need these, and people also keep tokens in them. Each is shown only if it holds none.
_SETTINGS = """.gitconfig .config/git/config .npmrc .yarnrc .yarnrc.yml .pip/pip.conf .config/pip/pip.conf
    .config/uv/uv.toml .cargo/config.toml .cargo/config .m2/settings.xml .gradle/gradle.properties .tool-versions"""
_CACHES = """.cache .npm .cargo/registry .cargo/git go/pkg .m2/repository .gradle/caches .gradle/wrapper .gradle/daemon
    .gradle/native .bun/install .yarn/berry .local/share/pnpm/store .nuget/packages Library/Caches Library/pnpm/store"""
_SECRETS_IN_CACHES = """.cache/huggingface/token .cache/huggingface/stored_tokens .cache/mozilla .cache/chromium
    .cache/google-chrome"""
_USUAL_IN_CACHE = "pip uv pypoetry pre-commit go-build node node-gyp yarn pnpm deno composer"
_CREDENTIAL = re.compile(rb"(?i)token|passw|_auth|authorization|secret|://[^/\s:@]+:[^/\s@]+@|://\w{20,}@")
# Each of these leads to a program of the user's that would do the command's bidding.
_DOORS_IN_TEMP = re.compile(r"tmux-\d+|ssh-\w+|\.(?:X11|ICE)-unix|dbus-\w+|vscode-.*\.sock|krb5cc_\w+|gpg-\w+|nvim.*")
_TOOL_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR")


class Confinement(Struct, frozen=True):
    rules: Rules
    project: Path
    environment: Mapping[str, str]
    network: bool
    links: Mapping[Path, Path] = {}  # the links on the way to what may be used, and where they lead
    only_reads: bool = False  # the command is a known reader, which is more than being kept from writing


class Mechanism(Protocol):
    name: str
    guards_inside: bool  # whether it can hide or protect a path inside a folder that may be written

    def launch(self, confinement: Confinement) -> Launch: ...

    def close(self) -> None: ...


def machine_rules(
    places: Places, environment: Mapping[str, str], readable: Sequence[str], writable: Sequence[str]
) -> Rules:
    """The user's home is hidden but for their tools, since any file in it may hold a key."""
    home = places.home
    rules: Rules = dict.fromkeys([*[home] * (home != home.parent), *map(Path, _HIDDEN.split())], "hide")
    tools = [*map(Path, _READABLE.split()), *(home / name for name in _TOOLCHAINS.split())]
    tools += [
        *(path for path in _installations(environment, home) if not path.is_relative_to(places.project)),
        *(home / name for name in _SETTINGS.split() if _is_harmless(home / name)),
    ]
    tools += [folder / name for folder in places.state[:1] for name in ("skills", "agents")]
    rules |= dict.fromkeys(tools, "read")
    _make_caches(home)
    rules |= dict.fromkeys([*temporary_folders(environment), *(home / name for name in _CACHES.split())], "write")
    rules |= {Path(os.path.expanduser(name)): "read" for name in readable}
    rules |= {Path(os.path.expanduser(name)): "write" for name in writable}
    secret = [*places.state, *(home / name for name in (*SECRET_FOLDERS, *_SECRETS_IN_CACHES.split()))]
    rules |= dict.fromkeys(secret, "hide")
    whole = ((Path(os.path.normpath(places.project / path)), access) for path, access in rules.items())
    return {path: access for path, access in whole if os.path.exists(path)}


def resolved(rules: Rules) -> tuple[Rules, dict[Path, Path]]:
    """The same rules for the real paths, so that no second name escapes one, and the links that led there."""
    real: Rules = {}
    links: dict[Path, Path] = {}
    for path, access in rules.items():
        real[Path(os.path.realpath(path))] = access
        for one in (path, *path.parents) if access != "hide" else ():
            if os.path.islink(one):
                links[Path(os.path.realpath(one.parent), one.name)] = Path(os.path.realpath(one))
    return real, links


def temporary_folders(environment: Mapping[str, str]) -> list[Path]:
    names = ("/tmp", "/var/tmp", environment.get("TMPDIR") or "/tmp")
    return list(dict.fromkeys(Path(os.path.realpath(name)) for name in names))


def doors(folders: Sequence[Path]) -> Rules:
    """The sockets and tickets in the temporary folders of terminals, key agents and desktops."""
    found: Rules = {}
    for folder in folders:
        with suppress(OSError):
            found |= {folder / name: "hide" for name in os.listdir(folder) if _DOORS_IN_TEMP.fullmatch(name)}
    return {path: access for path, access in found.items() if not os.path.islink(path)}


def access_of(path: Path, rules: Rules) -> Access:
    return next((rules[one] for one in (path, *path.parents) if one in rules), "read")


def needed(rules: Rules) -> list[tuple[Path, Access]]:
    """From the shallowest to the deepest, less those that say what the rule above them says."""
    ordered = sorted(rules.items(), key=lambda rule: len(rule[0].parts))
    return [
        (path, access) for path, access in ordered if path == path.parent or access_of(path.parent, rules) != access
    ]


def _installations(environment: Mapping[str, str], home: Path) -> Iterator[Path]:
    """What PATH and its like point to. A `bin` needs the folder that it is in, if that is a plain installation."""
    names = [*environment.get("PATH", "").split(os.pathsep), *map(environment.get, _TOOL_VARIABLES)]
    for folder in (Path(name) for name in names if name and os.path.isabs(name)):
        is_installation = folder.name == "bin" and folder.parent != home / ".local" and os.path.isdir(folder / "../lib")
        for one in (folder, folder.parent) if is_installation else (folder,):
            if not home.is_relative_to(os.path.realpath(one)):
                yield one


def _is_harmless(path: Path) -> bool:
    try:
        return not _CREDENTIAL.search(path.read_bytes())
    except OSError:
        return False


def _make_caches(home: Path) -> None:
    """A tool cannot make its own cache in a home that it may not write to."""
    names = [".cache", ".npm", ".cargo/registry", ".cargo/git", "go/pkg", ".m2/repository", ".gradle/caches"]
    if any(os.path.exists(home / name) for name in _SECRETS_IN_CACHES.split()):  # nor, under Landlock, beside these
        names += [f".cache/{name}" for name in _USUAL_IN_CACHE.split()]
    for name in names:
        with suppress(OSError):
            (home / name).mkdir(exist_ok=True)
