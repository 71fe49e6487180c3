"""Everything that a run reads before it has a model: paths, environment and settings."""

from pathlib import Path

from msgspec import Struct

from omni.config.environment import Environment, load_environment
from omni.config.options import Options
from omni.config.paths import Paths, find_paths
from omni.config.settings import ConfigFile, Settings, merge_settings, read_config
from omni.core.errors import ConfigError

# A project may set these without being trusted: they start nothing, redirect nothing and loosen nothing.
_HARMLESS_KEYS = frozenset({"ui", "$schema"})


class Setup(Struct, frozen=True):
    options: Options
    paths: Paths
    environment: Environment
    settings: Settings
    warnings: tuple[str, ...]


def load_setup(options: Options, project: Path | None = None) -> Setup:
    environment = load_environment()
    try:
        paths = find_paths(project or Path.cwd(), environment)
    except FileNotFoundError:
        raise ConfigError("The current folder no longer exists. Change to the project's folder.") from None
    if "OMNI_CONFIG" in environment and not paths.config.exists():
        raise ConfigError(f"OMNI_CONFIG names {paths.config}, which does not exist. Create it, or unset the variable.")
    paths.make_private()
    files, warnings = [read_config(paths.config)], []
    if found := paths.project_config:
        own = read_config(found)
        if not options.trust_project and own.values.keys() - _HARMLESS_KEYS:
            warnings.append(f"Ignoring {found}: this project is not trusted. Read it, then pass --trust-project.")
            own = ConfigFile(found, {key: value for key, value in own.values.items() if key in _HARMLESS_KEYS})
        files.append(own)
    warnings += [f"{file.path}: ignoring unknown {', '.join(file.unknown)}." for file in files if file.unknown]
    return Setup(options, paths, environment, merge_settings(*(file.values for file in files)), tuple(warnings))
