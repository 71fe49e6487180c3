"""The keys of `config.json`, and how its files are read and merged."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from omni.core.errors import ConfigError
from omni.core.events import Mode
from omni.core.messages import Json
from omni.core.policy import Policy
from omni.core.provider import Price, Think
from omni.core.signals import Rung

MAX_CONFIG_BYTES = 1_000_000
THEMES = {
    "dark": "cool and dim",
    "light": "ink on paper",
    "ember": "warm and dim",
    "contrast": "bright on black, with blue for added and orange for removed",
    "terminal": "your terminal's own colours",
}
Positive = Annotated[int, Meta(gt=0)]


class _Section(Struct, frozen=True, rename="camel", kw_only=True):
    pass


class ProviderSettings(_Section, frozen=True):
    api_key: str | None = None
    base_url: str | None = field(default=None, name="baseURL")
    context_window: Positive | None = None
    keep_alive: str | int = "30m"
    prices: dict[str, Price] = {}  # by model
    headers: dict[str, str] = {}
    max_concurrent_requests: Positive | None = None


class PermissionSettings(_Section, frozen=True):
    mode: Literal["ask", "rules", "allow_all", "deny_all"] = "ask"
    auto_allow: tuple[str, ...] = ()
    deny_destructive: bool = True


class SandboxSettings(_Section, frozen=True):
    enabled: bool = True
    mechanism: Literal["auto", "bubblewrap", "landlock", "seatbelt"] = "auto"
    network: bool = True
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    pass_environment: tuple[str, ...] = ()


class McpOAuthSettings(_Section, frozen=True):
    """Only for an authorisation server that does not let clients register themselves, or for a service account."""

    issuer: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    client_metadata_url: str | None = None
    redirect_uri: str | None = None
    scopes: tuple[str, ...] | None = None
    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"


class McpServerSettings(_Section, frozen=True):
    """Either a `command` or a `url`. Any string may hold `${VAR}` or `${VAR:-default}`."""

    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    oauth: McpOAuthSettings = McpOAuthSettings()
    connect_timeout: Annotated[float, Meta(gt=0)] = 30  # seconds
    call_timeout: Annotated[float, Meta(gt=0)] = 300
    disabled: bool = False


class ModeSettings(_Section, frozen=True):
    default: Mode = "build"
    auto_classify: bool = False
    classifier_model: str = ""


class PlannerSettings(_Section, frozen=True):
    enabled: bool | None = None  # None leaves it to the policy
    model: str = ""
    max_steps: Positive = 8


class CriticSettings(_Section, frozen=True):
    enabled: bool | None = None
    model: str = ""
    auto_retry: bool = False
    retry_below: Annotated[float, Meta(ge=0, le=1)] = 0.4


class AgentSettings(_Section, frozen=True):
    enabled: bool = True
    disabled: tuple[str, ...] = ()
    max_concurrency: Annotated[int, Meta(gt=0, le=8)] = 4
    planner: PlannerSettings = PlannerSettings()
    critic: CriticSettings = CriticSettings()
    stronger_model: str = ""


class SkillSettings(_Section, frozen=True):
    enabled: tuple[str, ...] = ()  # if any is named, only those
    disabled: tuple[str, ...] = ()
    auto_route: bool = True


class ContextSettings(_Section, frozen=True):
    summarizer_model: str = ""


class MemorySettings(_Section, frozen=True):
    enabled: bool = True
    auto_recall: bool = True
    embedding_model: str = ""
    k: Annotated[int, Meta(gt=0, le=50)] = 5
    min_score: Annotated[float, Meta(ge=0, le=1)] = 0.3


class HookMatch(_Section, frozen=True):
    tool: str = ""  # a regex, for the whole name

    def __post_init__(self) -> None:
        try:
            re.compile(self.tool)
        except (re.error, OverflowError) as error:
            raise ValueError(f"{self.tool!r} is not a regex ({error}); .* stands for any tool") from None


class HookSettings(_Section, frozen=True):
    event: Literal["preToolUse", "postToolUse", "preModel", "onError", "onSessionStart", "onSessionEnd"]
    command: str
    match: HookMatch = HookMatch()
    timeout_ms: Positive = 5000


class PluginSettings(_Section, frozen=True):
    disabled: tuple[str, ...] = ()


class SteeringSettings(_Section, frozen=True):
    highest_rung: Rung = "stop"


class UiSettings(_Section, frozen=True):
    theme: str = "dark"
    show_thinking: bool = False
    notify: bool = True


class StorageSettings(_Section, frozen=True):
    traces_enabled: bool = True


class Settings(_Section, frozen=True):
    adapter: str | None = None
    model: str | None = None
    think: Think | None = None
    system_prompt: str = ""
    check: str = ""
    max_iterations: Positive = 100
    enable_react_fallback: bool = field(default=True, name="enableReActFallback")
    policy: Policy = Policy()
    steering: SteeringSettings = SteeringSettings()
    providers: dict[str, ProviderSettings] = {}
    permissions: PermissionSettings = PermissionSettings()
    sandbox: SandboxSettings = SandboxSettings()
    mcp_servers: dict[str, McpServerSettings] = {}
    modes: ModeSettings = ModeSettings()
    agents: AgentSettings = AgentSettings()
    skills: SkillSettings = SkillSettings()
    context: ContextSettings = ContextSettings()
    memory: MemorySettings = MemorySettings()
    hooks: tuple[HookSettings, ...] = ()
    plugins: PluginSettings = PluginSettings()
    ui: UiSettings = UiSettings()
    storage: StorageSettings = StorageSettings()


class ConfigFile(Struct, frozen=True):
    """One file's checked values, and the keys in it that mean nothing to Omni."""

    path: Path
    values: Json
    unknown: tuple[str, ...] = ()


def read_config(path: Path) -> ConfigFile:
    """A missing or empty file holds no settings."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise ConfigError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes, which is too large for a config file.")
        values = json.loads(data if data.removeprefix(BOM_UTF8).strip() else b"{}", object_pairs_hook=_unique)
        known = msgspec.to_builtins(msgspec.convert(values, Settings))
    except FileNotFoundError:
        return ConfigFile(path, {})
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except json.JSONDecodeError as error:
        fix = "It must be strict JSON, with no comments or trailing commas."
        if "escape" in error.msg:
            fix = "Write each backslash twice, or use / in a path."
        raise ConfigError(f"{path}, line {error.lineno}, column {error.colno}: {error.msg}. {fix}") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ConfigError(
            f"{path}: {error}. Correct or remove that value; docs/configuration.md lists the keys."
        ) from error
    return ConfigFile(path, values, tuple(_unknown_keys(values, known)))


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    """A second `hooks` or `permissions`, pasted in from the docs, would silently replace the first."""
    found: Json = {}
    for key, value in pairs:
        if key in found and key != "//":  # that one is a common way to write a comment
            raise ValueError(f"{key!r} is given twice")
        found[key] = value
    return found


def _unknown_keys(given: Json, known: Json, prefix: str = "") -> Iterator[str]:
    for key, value in given.items():
        if key not in known and key != "$schema":
            yield prefix + key
        elif isinstance(value, dict) and isinstance(known.get(key), dict):
            yield from _unknown_keys(value, known[key], f"{prefix}{key}.")
        elif key == "hooks" and not prefix:
            for hook, as_read in zip(value, known[key], strict=True):
                yield from _unknown_keys(hook, as_read, "hooks[].")


def merge_settings(*layers: Json) -> Settings:
    """Later layers win. Objects merge, and arrays join."""
    merged: Json = {}
    for layer in layers:
        merged = _merge(merged, layer)
    return msgspec.convert(merged, Settings)


def _merge(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merge(under.get(key), value) for key, value in over.items()}
    if isinstance(under, list) and isinstance(over, list):
        return under + over
    return over
