"""Turning what a server returns into text."""

import json
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress

from mcp import types

from omni.config.bundled import prompt
from omni.core.errors import ToolError
from omni.core.messages import Image
from omni.core.text import encodable
from omni.tools.images import as_image

Attach = Callable[[Image], None] | None


def result_text(result: types.CallToolResult, attach: Attach) -> str:
    parts = [block_text(block, attach) for block in result.content]
    data = result.structured_content
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if data is not None and not _is_repeated(data, texts):
        parts.append(json.dumps(data, ensure_ascii=False))
    return encodable("\n".join(filter(None, parts))) or prompt("mcp/failed" if result.is_error else "mcp/empty")


def block_text(block: types.ContentBlock, attach: Attach = None) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.EmbeddedResource):
        return (
            f"{prompt('mcp/link', uri=block.resource.uri, about='').strip()}\n{contents_text(block.resource, attach)}"
        )
    if isinstance(block, types.ResourceLink):
        return prompt("mcp/link", uri=block.uri, about=block.description or block.name)
    return _binary(block.data, block.mime_type, attach)


def contents_text(contents: types.TextResourceContents | types.BlobResourceContents, attach: Attach) -> str:
    if isinstance(contents, types.TextResourceContents):
        return contents.text
    return _binary(contents.blob, contents.mime_type or "application/octet-stream", attach)


def _binary(encoded: str, kind: str, attach: Attach) -> str:
    try:
        data = b64decode(encoded)
    except ValueError:
        data = b""
    if kind.startswith("text/"):
        return data.decode(errors="replace")
    if attach:
        with suppress(ToolError):
            attach(image := as_image(data))
            return prompt("mcp/image", kind=image.media_type)
    return prompt("mcp/not-shown", kind=kind, size=f"{len(data):,}")


def _is_repeated(data: object, texts: list[str]) -> bool:
    """Most servers also send structured content as text, either whole or without a one-key wrapper."""
    forms = [data, *data.values()] if isinstance(data, dict) and len(data) == 1 else [data]
    values: list[object] = []
    for text in texts:
        values.append(text)
        with suppress(ValueError, RecursionError):
            values[-1] = json.loads(text)
    return any(form in texts or form in values or (bool(texts) and form in (texts, values)) for form in forms)
