"""Everything that a run reads before it has a model: paths, environment and settings."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from omni.config.choices import Choices
from omni.config.environment import Environment, load_environment
from omni.config.options import Options
from omni.config.paths import Paths, find_paths
from omni.config.plugins import installed_plugins
from omni.config.settings import ConfigFile, Settings, merge_settings, read_config
from omni.core.errors import ConfigError
from omni.core.plugins import Plugin
from omni.core.text import count
from omni.definitions.finding import Source, digest, project_sources
from omni.safety.trust import Trust

# A project may set these without being trusted: they start nothing, redirect nothing and loosen nothing.
_HARMLESS_KEYS = frozenset({"ui", "$schema"})


class Setup(Struct, frozen=True):
    options: Options
    paths: Paths
    environment: Environment
    settings: Settings
    choices: Choices
    uses_picked_model: bool
    warnings: tuple[str, ...]
    untrusted: ConfigFile | None  # the project's config, if it is being ignored
    project_sources: Sequence[Source]  # its agents, skills, commands and protocols, if they are trusted
    untrusted_sources: Sequence[Source]
    plugin: Plugin  # all of them as one


def load_setup(options: Options, project: Path | None = None, plugins: Sequence[Plugin] = ()) -> Setup:
    environment = load_environment()
    try:
        paths = find_paths(project or Path.cwd(), environment)
    except FileNotFoundError:
        raise ConfigError("The current folder no longer exists. Change to the project's folder.") from None
    if "OMNI_CONFIG" in environment and not paths.config.exists():
        raise ConfigError(f"OMNI_CONFIG names {paths.config}, which does not exist. Create it, or unset the variable.")
    paths.make_private()
    files, warnings, untrusted = [read_config(paths.config)], [], None
    if found := paths.project_config:
        own = read_config(found)
        needs_trust = own.values.keys() - _HARMLESS_KEYS and not options.trust_project
        if needs_trust and not Trust(paths.trust).accepts(found, own.values):
            warnings.append(f"Ignoring {found}: it is not trusted, or has changed. Read it, then run `omni trust`.")
            untrusted, own = (
                own,
                ConfigFile(found, {key: own.values[key] for key in own.values.keys() & _HARMLESS_KEYS}),
            )
        if own.values.get("permissions", {}).pop("denyDestructive", True) is False:
            warnings.append(f"{found}: ignoring permissions.denyDestructive, which only your own config can turn off.")
        files.append(own)
    warnings += [f"{file.path}: ignoring unknown {', '.join(file.unknown)}." for file in files if file.unknown]
    folder, sources = project_sources(paths)
    is_trusted = not sources or options.trust_project or Trust(paths.trust).accepts_definitions(folder, digest(sources))
    if not is_trusted:
        ignored = f"the agents, skills, commands and protocols in {folder} ({count(len(sources), 'file')})"
        warnings.append(f"Ignoring {ignored}: they are not trusted, or have changed. Read them, then run `omni trust`.")
    choices = Choices(paths.choices, merge_settings(files[0].values))
    picked = choices.as_config()
    is_named = options.model or options.base_url or environment.keys() & {"OMNI_ADAPTER", "OMNI_MODEL"}
    is_resumed = options.resume is not None or options.continue_last  # it keeps its own model
    if is_named or is_resumed or any(file.values.keys() & {"adapter", "model"} for file in files[1:]):
        picked = {key: value for key, value in picked.items() if key == "ui"}
    settings = merge_settings(files[0].values, picked, *(file.values for file in files[1:]))
    installed, unloaded = installed_plugins(settings.plugins.disabled)
    return Setup(
        options,
        paths,
        environment,
        settings,
        choices,
        "model" in picked,
        (*warnings, *unloaded),
        untrusted,
        sources * is_trusted,
        sources * (not is_trusted),
        _joined([*installed, *plugins], only_providers=options.is_trial),
    )


def _joined(plugins: Sequence[Plugin], *, only_providers: bool) -> Plugin:
    providers = {name.lower(): make for one in plugins for name, make in one.providers.items()}
    if only_providers:
        return Plugin(providers=providers)
    tools, hooks = [tool for one in plugins for tool in one.tools], [hook for one in plugins for hook in one.hooks]
    return Plugin(tools=tools, hooks=hooks, providers=providers)
