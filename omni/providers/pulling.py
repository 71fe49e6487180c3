"""Having Ollama download a model."""

import re
from collections.abc import AsyncGenerator
from contextlib import closing
from typing import Any

from msgspec import Struct

from omni.core.errors import PassingError, ProviderError
from omni.core.text import one_line
from omni.providers.faults import accepted, decode
from omni.providers.ollama import server_url
from omni.providers.rows import Target
from omni.providers.wire import endpoint_for

# By Ollama's wording. The first that fits is given.
_FIXES = {
    r"no space left|not enough space|quota exceeded": "Free some disk space, or pick a smaller model.",
    r"newer version": "Update Ollama from ollama.com/download.",
    r"file does not exist": "Its library has no such model. Pick another.",
    r"dial tcp|no such host|timeout|max retries|connection re|tls:": "Check the network, then try again.",
}


class Progress(Struct, frozen=True):
    """In bytes, over the layers seen so far. Ollama names each only when it gets to it, so `total` grows."""

    completed: int = 0
    total: int = 0
    is_verifying: bool = False  # all is downloaded; reading it back can take a minute


class _Line(Struct):
    status: str = ""
    digest: str = ""
    total: int = 0
    completed: int = 0  # left out until the first byte has come
    error: Any = None


async def pull(target: Target) -> AsyncGenerator[Progress, None]:
    """Ends only once the model is whole. Closing it early stops the download, and the next pull resumes that."""
    layers: dict[str, _Line] = {}
    with closing(endpoint_for(target, server_url(target.url))) as endpoint:
        async with accepted(target, endpoint, "/api/pull", {"model": target.model}) as response:
            async for data in response.lines():
                if not data.strip():
                    continue
                line = decode(data, _Line, endpoint.url)
                if line.error:
                    raise _failure(target, str(line.error))
                if line.status == "success":
                    return
                if line.digest:
                    layers[line.digest] = line
                is_verifying = line.status.startswith(("verifying", "writing", "removing"))
                total = sum(layer.total for layer in layers.values())
                # Progress comes on a timer, so a layer's last line is usually short of its total.
                completed = total if is_verifying else sum(layer.completed for layer in layers.values())
                yield Progress(min(completed, total), total, is_verifying)
    raise PassingError(f"Ollama stopped before {target.model} was whole. Try again: the download resumes.")


def _failure(target: Target, said: str) -> ProviderError:
    fix = next((fix for words, fix in _FIXES.items() if re.search(words, said, re.IGNORECASE)), "Try again.")
    return ProviderError(f"Ollama could not get {target.model}: {one_line(said, 120)}\n{fix}")
