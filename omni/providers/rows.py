"""Every provider, as data."""

from typing import Literal

from msgspec import Struct

from omni.core.provider import Price, Think


class Row(Struct, frozen=True, kw_only=True):
    name: str
    wire: Literal["ollama", "openai", "mock"]
    url: str = ""
    url_variables: tuple[str, ...] = ()
    key_variable: str = ""
    default_model: str = ""
    model_prefixes: tuple[str, ...] = ()  # how its own models' names begin
    window: int = 128_000  # of its own hosted models
    replays_reasoning: bool = False  # wants `reasoning_content` back with each earlier reply
    max_tokens_field: str = "max_tokens"


ROWS = {
    row.name: row
    for row in (
        Row(
            name="mimo",
            wire="openai",
            url="https://token-plan-sgp.xiaomimimo.com/v1",
            url_variables=("MIMO_BASE_URL",),
            key_variable="MIMO_API_KEY",
            default_model="mimo-v2.5-pro",
            model_prefixes=("mimo",),
            replays_reasoning=True,
        ),
        Row(
            name="ollama",
            wire="ollama",
            url="http://127.0.0.1:11434",
            url_variables=("OLLAMA_BASE_URL", "OLLAMA_HOST"),
        ),
        Row(
            name="openai",
            wire="openai",
            url="https://api.openai.com/v1",
            url_variables=("OPENAI_BASE_URL",),
            key_variable="OPENAI_API_KEY",
            default_model="gpt-4o-mini",
            model_prefixes=("gpt-3", "gpt-4", "gpt-5", "gpt-6", "chatgpt", "o1", "o3", "o4"),
            max_tokens_field="max_completion_tokens",
        ),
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

    @property
    def is_own_service(self) -> bool:
        """False when the row's wire is pointed at some other server."""
        return self.url.rstrip("/") == self.row.url
