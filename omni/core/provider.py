"""What the engine needs from a model's server."""

from collections.abc import AsyncGenerator, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from omni.core.messages import Message, Replay, Usage
from omni.core.tool import ToolSpec


class Sampling(Struct, frozen=True, omit_defaults=True):
    """`None` leaves a value to the server."""

    temperature: float | None = None
    seed: int | None = None
    max_tokens: int | None = None
    stop: tuple[str, ...] = ()


class Request(Struct, frozen=True):
    """The whole conversation so far. With `brief`, skip any reasoning that can be switched off."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    sampling: Sampling = Sampling()
    brief: bool = False


class Text(Struct, frozen=True):
    """A piece of the reply."""

    text: str


class Reasoning(Struct, frozen=True):
    """A piece of what the model thought first."""

    text: str


class RawCall(Struct, frozen=True):
    """A native call as it arrived: neither its name nor its arguments, which are JSON, have been checked."""

    name: str
    arguments: str


class Finish(Struct, frozen=True):
    """The last chunk of a whole reply. `cut_off` means that it ended at a limit."""

    cut_off: bool = False
    usage: Usage = Usage()
    replay: Replay | None = None


Chunk = Text | Reasoning | RawCall | Finish


class Reply(Struct, frozen=True):
    """A stream put together. `cut_off` means that it ended at a limit, not where the model chose."""

    text: str = ""
    reasoning: str = ""
    calls: tuple[RawCall, ...] = ()
    cut_off: bool = False
    usage: Usage = Usage()
    replay: Replay | None = None


Role = Literal["planner", "critic", "summariser", "classifier", "stronger"]
Think = Literal["off", "low", "high"]


class Price(Struct, frozen=True, rename="camel"):
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float | None = None  # of input read from the cache, if that differs
    cache_written: float | None = None

    def of(self, usage: Usage) -> float:
        read = self.input if self.cached is None else self.cached
        written = self.input if self.cache_written is None else self.cache_written
        fresh = usage.input - usage.cached - usage.cache_written
        return (
            fresh * self.input + usage.cached * read + usage.cache_written * written + usage.output * self.output
        ) / 1e6


class ModelInfo(Struct, frozen=True):
    adapter: str
    name: str
    endpoint: str
    window: int
    native_tools: bool = True  # False only when the server says so
    digest: str = ""
    parameters: int | None = None  # the size of the model
    price: Price | None = None
    images: bool | None = None  # whether it takes them, if that is known

    @property
    def label(self) -> str:
        return f"{self.adapter}:{self.name}"


class Provider(Protocol):
    """One model on one server."""

    info: ModelInfo

    def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        """Yields the reply as it comes. Closing the generator stops the model."""

    async def is_loading(self) -> bool:
        """Whether the server is known to be still loading the model."""

    async def check(self) -> None:
        """Raises `ProviderError` unless the server answers and accepts the key. Spends no tokens."""

    def close(self) -> None: ...
