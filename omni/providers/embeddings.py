"""Texts to vectors, by Ollama's /api/embed or the OpenAI-style /embeddings."""

from collections.abc import Sequence
from contextlib import closing

from msgspec import Struct

from omni.core.errors import ConfigError, ProviderError
from omni.providers.faults import query
from omni.providers.rows import Target
from omni.providers.wire import endpoint_for


class _OllamaReply(Struct):
    embeddings: list[list[float]]


class _Embedding(Struct):
    embedding: list[float]
    index: int = 0  # some gateways leave it out, and keep the order


class _OpenAIReply(Struct):
    data: list[_Embedding]


async def embed(target: Target, texts: Sequence[str]) -> list[list[float]]:
    """A vector for each text, in order, from one request that is not retried."""
    if target.row.wire not in ("ollama", "openai") or not target.model:
        raise ConfigError(
            f"Omni cannot get embeddings from {target.row.name}:{target.model}. "
            "Set memory.embeddingModel to ollama:MODEL or openai:MODEL."
        )
    body: dict[str, object] = {"model": target.model, "input": texts}
    if target.row.wire == "ollama":
        from omni.providers.ollama import server_url

        with closing(endpoint_for(target, server_url(target.url))) as endpoint:
            body |= {"truncate": True, "keep_alive": target.keep_alive}
            vectors = (await query(target, endpoint, "/api/embed", _OllamaReply, body)).embeddings
    else:
        with closing(endpoint_for(target)) as endpoint:
            reply = await query(target, endpoint, "/embeddings", _OpenAIReply, body | {"encoding_format": "float"})
            vectors = [one.embedding for one in sorted(reply.data, key=lambda one: one.index)]
    if len(vectors) != len(texts) or not all(vector and len(vector) == len(vectors[0]) for vector in vectors):
        raise ProviderError(f"{target.model} did not give a vector for each text. Is it an embedding model?")
    return vectors
