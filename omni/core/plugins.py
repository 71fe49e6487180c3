"""What Python code can add to Omni. `omni.api` publishes these, and the manual's reference is made from them."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

from msgspec import Struct

from omni.core.errors import ConfigError
from omni.core.messages import ToolCall
from omni.core.provider import Chunk, Price, Request

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class FunctionTool(Generic[Parameters, Result]):
    """What `tool` makes of a function. It can still be called."""

    def __init__(self, function: Callable[Parameters, Result], read_only: bool) -> None:
        self.function, self.read_only = function, read_only

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return self.function(*args, **kwargs)


class Hook:
    """Watches and steers turns. Override the methods that matter. One instance may serve many conversations."""

    async def before_turn(self, prompt: str) -> str | None:
        """Text that this returns is told to the model after the prompt."""
        return None

    async def before_call(self, call: ToolCall) -> None:
        """Sees each permitted call, those of subagents and of Omni itself too. Raise `ToolError` to stop it."""

    async def after_call(self, call: ToolCall, ok: bool, output: str) -> str | None:
        """Text that this returns replaces the output that the model is shown."""
        return None

    async def before_finish(self, answer: str, changed: Sequence[str]) -> str | None:
        """Text that this returns sends the model back to work. After three times, the turn ends as unfinished."""
        return None


class Model(ABC):
    """One model of a provider of your own. Set the attributes on the class or in `__init__`."""

    window: int = 32_768
    """The tokens that it takes in one request."""
    native_tools: bool = True
    """False if it cannot be sent tools. Omni then describes them in the prompt, and reads calls from the text."""
    images: bool = False
    """Whether it takes images."""
    price: Price | None = None
    """For `/usage` and `--max-cost`."""

    def __init__(self, name: str) -> None:
        """`name` is what follows the colon in `--model PROVIDER:NAME`. Raise `ProviderError` if there is no such."""
        self.name = name

    @abstractmethod
    def stream(self, request: Request) -> AsyncIterator[Chunk]:
        """An async generator of the reply. Raise `PassingError` to be tried again, or `ProviderError` to fail."""

    def close(self) -> None:  # noqa: B027
        """Called when Omni has finished with the model. It is not awaited."""


class Plugin(Struct, frozen=True, kw_only=True):
    """Tools, hooks and providers. Pass it to `open`, or name it in an `omni.plugins` entry point."""

    tools: Sequence[FunctionTool[..., Any]] = ()
    hooks: Sequence[Hook] = ()
    providers: Mapping[str, Callable[[str], Model]] = {}

    def __post_init__(self) -> None:
        if not all(isinstance(one, FunctionTool) and hasattr(one.function, "__name__") for one in self.tools):
            raise ConfigError("Each of a plugin's tools must be a function under @tool.")
        if not all(isinstance(one, Hook) for one in self.hooks):
            raise ConfigError("Each of a plugin's hooks must be an instance of a Hook, as in hooks=[MyHook()].")
