"""What is known of hosted models, from the table that litellm ships. Importing litellm itself takes seconds."""

from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec import Struct, field

from omni.core.provider import ModelInfo, Price, Think
from omni.providers.rows import Row, Target

UNKNOWN_WINDOW = 32_768
THINKING_TOKENS: dict[Think | None, int] = {"off": 2048, "low": 2048, None: 8192, "high": 16_384}


class Facts(Struct, frozen=True):
    """`None` is unknown."""

    alias_of: str | None = None  # such an entry holds nothing else
    mode: str | None = None
    deprecation_date: str | None = None
    calls_tools: bool | None = field(default=None, name="supports_function_calling")
    max_input_tokens: int | None = None
    max_output_tokens: int | None = None
    input_cost_per_token: float | None = None
    output_cost_per_token: float | None = None
    cache_read_input_token_cost: float | None = None
    cache_creation_input_token_cost: float | None = None
    images: bool | None = field(default=None, name="supports_vision")
    reasons: bool | None = field(default=None, name="supports_reasoning")
    takes_temperature: bool | None = field(default=None, name="supports_sampling_params")
    adaptive: bool | None = field(default=None, name="supports_adaptive_thinking")
    always_thinks: bool | None = field(default=None, name="thinking_always_on")
    thinks_unasked: bool | None = field(default=None, name="thinking_on_by_default")
    takes_level: bool | None = field(default=None, name="gemini_uses_thinking_level")
    effort_none: bool | None = field(default=None, name="supports_none_reasoning_effort")
    effort_minimal: bool | None = field(default=None, name="supports_minimal_reasoning_effort")

    @property
    def price(self) -> Price | None:
        """The table has zeros for models that are billed in some other way."""
        if not (self.input_cost_per_token and self.output_cost_per_token):
            return None
        cache = (self.cache_read_input_token_cost, self.cache_creation_input_token_cost)
        read, written = (round(cost * 1e6, 9) if cost else None for cost in cache)
        return Price(
            round(self.input_cost_per_token * 1e6, 9), round(self.output_cost_per_token * 1e6, 9), read, written
        )

    def least_effort(self) -> str:
        return "none" if self.effort_none else "minimal" if self.effort_minimal else "low"


def _table() -> dict[str, msgspec.Raw]:
    spec = find_spec("litellm")
    with suppress(OSError, msgspec.DecodeError):
        if spec and spec.origin:
            data = Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes()
            return msgspec.json.decode(data, type=dict[str, msgspec.Raw])
    return {}


def _facts(entry: msgspec.Raw) -> Facts | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(entry, type=Facts, strict=False)
    return None


@cache
def look_up(*names: str) -> Facts | None:
    """The first of these names that the table has."""
    table = _table()
    facts = next((_facts(table[name]) for name in names if name in table), None)
    return _facts(table[facts.alias_of]) if facts and facts.alias_of and facts.alias_of in table else facts


def tool_users(row: Row) -> dict[str, Facts]:
    """A provider's models that can call tools and are not being retired, the latest versions first."""
    starts = tuple(row.prefix + own for own in row.model_prefixes or [""] * bool(row.prefix))
    entries = sorted(
        ((name, _facts(entry)) for name, entry in _table().items() if name.startswith(starts)), reverse=True
    )
    return {
        name.removeprefix(row.prefix): facts
        for name, facts in entries
        if facts and facts.calls_tools and facts.mode in ("chat", "responses") and not facts.deprecation_date
    }


def listed(target: Target) -> Facts | None:
    return look_up(target.row.prefix + target.model)


def describe(target: Target, endpoint: str, facts: Facts | None) -> ModelInfo:
    """Another server may have other limits and prices under the same name, so it gets nothing from `facts`."""
    row = target.row
    known = facts if facts and target.is_own_service else Facts()
    window = target.window or known.max_input_tokens or (row.window if target.is_own_service else UNKNOWN_WINDOW)
    is_flat_rate = row.flat_rate_host and target.host.startswith(row.flat_rate_host)
    price = target.prices.get(target.model, None if is_flat_rate else known.price)
    return ModelInfo(row.name, target.model, endpoint, window, price=price, images=known.images)
