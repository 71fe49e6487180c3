"""Every provider, as data."""

from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct

from omni.core.plugins import Model
from omni.core.provider import Price, Think

WireName = Literal["ollama", "openai", "responses", "anthropic", "google", "litellm", "mock", "plugin"]


class Row(Struct, frozen=True, kw_only=True):
    name: str
    wire: WireName
    own_wire: WireName | None = None  # for its own service, where `wire` is for any server that imitates it
    url: str = ""
    domain: str = ""  # of its own service, in every region
    url_variables: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()
    key_header: str = ""  # by default, a bearer token
    outranks_ollama: bool = False  # its key is unlikely to be in the environment for another program's sake
    default_model: str = ""
    model_prefixes: tuple[str, ...] = ()  # how its own models' names begin
    prefix: str = ""  # what litellm and its table put before those names
    flat_rate_host: str = ""  # how the hosts of a subscription begin: list prices do not apply there
    window: int = 128_000  # of a model of its own that the table lacks
    replays_reasoning: bool = False  # wants its reasoning back, as plain text, with each earlier reply
    thinking_is_a_switch: bool = False  # takes on or off, and no level
    max_tokens_field: str = "max_tokens"
    make: Callable[[str], Model] | None = None  # a plugin's


def _mimo(name: str, wire: WireName, path: str, url_variable: str, key_header: str = "") -> Row:
    return Row(
        name=name,
        wire=wire,
        url=f"https://token-plan-sgp.xiaomimimo.com{path}",
        domain="xiaomimimo.com",
        url_variables=(url_variable,),
        key_variables=("MIMO_API_KEY",),
        key_header=key_header,
        outranks_ollama=True,
        default_model="mimo-v2.5-pro",
        model_prefixes=("mimo",),
        prefix="xiaomi_mimo/",
        flat_rate_host="token-plan",
        replays_reasoning=True,
        thinking_is_a_switch=True,
        max_tokens_field="max_completion_tokens",
    )


def _through_litellm(name: str, its_name: str = "", *other_keys: str, replays_reasoning: bool = False) -> Row:
    return Row(
        name=name,
        wire="litellm",
        url_variables=(f"{name.upper()}_BASE_URL",),
        key_variables=(f"{name.upper()}_API_KEY", *other_keys),
        prefix=f"{its_name or name}/",
        replays_reasoning=replays_reasoning,
    )


ROWS = {
    row.name: row
    for row in (
        _mimo("mimo", "openai", "/v1", "MIMO_BASE_URL"),
        _mimo("mimo-anthropic", "anthropic", "/anthropic/v1", "MIMO_BASE_URL_ANTHROPIC", "x-api-key"),
        Row(
            name="ollama",
            wire="ollama",
            url="http://127.0.0.1:11434",
            url_variables=("OLLAMA_BASE_URL", "OLLAMA_HOST"),
        ),
        Row(
            name="anthropic",
            wire="anthropic",
            url="https://api.anthropic.com/v1",
            domain="api.anthropic.com",
            url_variables=("ANTHROPIC_BASE_URL",),
            key_variables=("ANTHROPIC_API_KEY",),
            key_header="x-api-key",
            default_model="claude-sonnet-5-5",
            model_prefixes=("claude-",),
            window=200_000,
        ),
        Row(
            name="openai",
            wire="openai",
            own_wire="responses",  # on Chat Completions, its newer models cannot both reason and call tools
            url="https://api.openai.com/v1",
            domain="api.openai.com",
            url_variables=("OPENAI_BASE_URL",),
            key_variables=("OPENAI_API_KEY",),
            default_model="gpt-5.4-mini",
            model_prefixes=("gpt-3", "gpt-4", "gpt-5", "gpt-6", "chatgpt", "o1", "o3", "o4"),
        ),
        Row(
            name="google",
            wire="google",
            url="https://generativelanguage.googleapis.com/v1beta",
            domain="generativelanguage.googleapis.com",
            url_variables=("GOOGLE_BASE_URL",),
            key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            key_header="x-goog-api-key",
            default_model="gemini-flash-latest",
            model_prefixes=("gemini-",),
            prefix="gemini/",
        ),
        Row(name="litellm", wire="litellm"),
        # No row may share its name with an Ollama model: `mistral:7b` must not leave the machine.
        _through_litellm("azure"),
        _through_litellm("bedrock", "", "AWS_BEARER_TOKEN_BEDROCK"),
        _through_litellm("cerebras"),
        _through_litellm("deepseek", replays_reasoning=True),
        _through_litellm("fireworks", "fireworks_ai", "FIREWORKS_AI_API_KEY"),
        _through_litellm("groq"),
        _through_litellm("moonshot", replays_reasoning=True),
        _through_litellm("openrouter"),
        _through_litellm("together", "together_ai", "TOGETHERAI_API_KEY"),
        _through_litellm("vertex", "vertex_ai"),
        _through_litellm("xai"),
        Row(name="mock", wire="mock", default_model="echo"),
    )
}


class Target(Struct, frozen=True, kw_only=True):
    """A row with the user's choices filled in. An empty `model` leaves the choice to the server."""

    row: Row
    url: str
    model: str = ""
    key: str = ""
    window: int | None = None
    think: Think | None = None
    keep_alive: str | int = "30m"
    prices: dict[str, Price] = {}  # by model
    headers: dict[str, str] = {}
    max_concurrent_requests: int | None = None
    environment: Mapping[str, str] = {}

    @property
    def host(self) -> str:
        return self.url.strip().partition("://")[2].partition("/")[0].lower()

    @property
    def is_own_service(self) -> bool:
        """False when the row's wire is pointed at some other server."""
        domain = self.row.domain
        return self.url.rstrip("/") == self.row.url or bool(domain and f".{self.host}".endswith(f".{domain}"))
