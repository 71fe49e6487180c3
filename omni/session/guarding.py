"""Putting the safety layer together, with what it needs to know of the project."""

import os
from contextlib import suppress
from pathlib import Path

from omni.config.settings import Settings
from omni.core.events import Mode
from omni.core.system import changed_at
from omni.safety.approvals import Approvals
from omni.safety.gate import Gate
from omni.safety.places import Places
from omni.safety.redaction import Redactor
from omni.safety.sandbox.project import Layout
from omni.safety.sandbox.sandbox import Sandbox
from omni.safety.secrets import SECRET_FOLDERS, is_provider_key, is_secret_name, is_secret_path
from omni.safety.trust import Trust
from omni.session.setup import Setup
from omni.tools import BUILT_IN
from omni.tools.shell import UNATTENDED
from omni.workspace import Workspace
from omni.workspace.listing import Folder

MAX_SECRET_FILE_BYTES = 200_000


def places_of(setup: Setup) -> Places:
    paths = setup.paths
    state = (paths.home, paths.config, paths.database, paths.traces, paths.memory, paths.memory_index)
    return Places(
        paths.project, Path.home().resolve(), [path.resolve() for path in (*state, *map(Path, setup.options.hidden))]
    )


def child_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not is_provider_key(name)} | UNATTENDED


def make_gate(setup: Setup, mode: Mode, workspace: Workspace, redactor: Redactor) -> Gate:
    settings, places = setup.settings, places_of(setup)
    trust = Trust(setup.paths.trust)
    approvals = Approvals(trust, places.project, BUILT_IN, settings.permissions.auto_allow, setup.options.allow)
    sandbox = Sandbox(places, settings.sandbox, child_environment(), _Surveyor(workspace, redactor).survey)
    return Gate(places, mode, settings.permissions, approvals, sandbox)


def make_redactor(setup: Setup) -> Redactor:
    """It learns the project's other secret files when a command first runs, or one of them is read."""
    redactor = Redactor()
    redactor.learn(setup.environment)
    redactor.learn(setup.environment.saved)
    redactor.learn(_configured_keys(setup.settings))
    workspace = Workspace(setup.paths.project)
    redactor.learn({"TOKEN": (workspace.own_text(str(setup.paths.server_token), MAX_SECRET_FILE_BYTES) or "").strip()})
    for name in filter(is_secret_name, os.listdir(workspace.root)):
        redactor.learn_file(workspace.own_text(str(workspace.resolve(name)), MAX_SECRET_FILE_BYTES) or "")
    return redactor


def _configured_keys(settings: Settings) -> dict[str, str]:
    keys = {f"{name}_API_KEY": own.api_key for name, own in settings.providers.items() if own.api_key}
    sent = {name: own.headers for name, own in settings.providers.items()}
    sent |= {f"mcp_{name}": server.headers for name, server in settings.mcp_servers.items()}
    for name, headers in sent.items():
        for header, value in headers.items():
            kind = "TOKEN" if "auth" in header.lower() else ""
            keys[f"{name}_{header.replace('-', '_')}_{kind}"] = value.rpartition(" ")[2]
    return {name: value for name, value in keys.items() if "${" not in value}


class _Surveyor:
    """Finds secret files and repositories. It looks again only in folders that have changed."""

    def __init__(self, workspace: Workspace, redactor: Redactor) -> None:
        self._workspaces, self._redactor = {workspace.root: workspace}, redactor
        self._known: dict[str, tuple[Folder, Layout]] = {}
        self._learnt: dict[Path, int] = {}

    def survey(self, top: Path) -> Layout:
        workspace = self._workspaces.setdefault(top, Workspace(top))
        layouts = [self._layout(folder, workspace) for folder in workspace.listing.watched()]
        secrets = tuple(path for layout in layouts for path in layout.secrets if os.path.exists(path))
        for path in secrets:
            with suppress(OSError):  # it has just gone
                self._learn(path, workspace)
        return Layout(secrets, tuple(path for layout in layouts for path in layout.repositories))

    def _learn(self, secret: Path, workspace: Workspace) -> None:
        for path in secret.iterdir() if secret.is_dir() else [secret]:
            if self._learnt.get(path) != (changed := changed_at(path.lstat())):
                self._learnt[path] = changed
                self._redactor.learn_file(workspace.own_text(str(path), MAX_SECRET_FILE_BYTES) or "")

    def _layout(self, folder: Folder, workspace: Workspace) -> Layout:
        known = self._known.get(folder.path)
        if not known or known[0] is not folder:
            names = [*filter(is_secret_name, (*folder.files, *folder.ignored_files))]
            names += SECRET_FOLDERS.intersection((*folder.folders, *folder.ignored_folders))
            paths = [Path(folder.path, name) for name in names]
            real = (Path(os.path.realpath(path)) for path in paths if is_secret_path(workspace.name(path)))
            # A link with a secret's name may lead to a whole tree, such as a virtual environment.
            secrets = tuple(path for path in real if path.name in SECRET_FOLDERS or not os.path.isdir(path))
            repositories = (Path(folder.path, ".git"),) if os.path.lexists(folder.path + ".git") else ()
            known = self._known[folder.path] = folder, Layout(secrets, repositories)
        return known[1]
