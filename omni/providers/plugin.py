"""A plugin's model, as a provider."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec.structs import asdict

from omni.core.errors import ConfigError, OmniError, ProviderError
from omni.core.plugins import Model
from omni.core.provider import Chunk, Finish, ModelInfo, Request
from omni.core.text import encodable
from omni.providers.rows import Target


@contextmanager
def _blaming(provider: str) -> Iterator[None]:
    try:
        yield
    except OmniError:
        raise
    except Exception as error:
        raise ProviderError(encodable(f"The plugin's provider {provider} failed: {error!r}.")) from error


class PluginModel:
    def __init__(self, target: Target, model: Model) -> None:
        self._model = model
        window, price = target.window or model.window, target.prices.get(target.model, model.price)
        self.info = ModelInfo(
            target.row.name, target.model, "", window, model.native_tools, "", None, price, model.images
        )

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        with _blaming(self.info.adapter):
            chunks, finish = self._model.stream(request), Finish()
            try:
                async for chunk in chunks:
                    if not isinstance(chunk, Chunk):
                        raise TypeError(f"it yielded a {type(chunk).__name__}, not Text, Reasoning, RawCall or Finish")
                    chunk = msgspec.convert(asdict(chunk), type(chunk))  # which checks its fields
                    if isinstance(chunk, Finish):
                        finish = chunk
                    else:
                        yield chunk
            finally:
                if isinstance(chunks, AsyncGenerator):
                    await chunks.aclose()
        yield finish

    async def is_loading(self) -> bool:
        return False

    async def check(self) -> None:
        """Making the model was the check."""

    def close(self) -> None:
        with suppress(Exception):  # the conversation has yet to be put away
            self._model.close()


async def connect(target: Target) -> PluginModel:
    if not (target.row.make and target.model):
        raise ConfigError(f"Name a model of {target.row.name}, as in --model {target.row.name}:NAME.")
    with _blaming(target.row.name):
        return PluginModel(target, target.row.make(target.model))
