"""What a response holds, by its media type, and turning that into text or an image."""

import asyncio
import codecs
import re
import sys
from contextlib import suppress
from typing import Literal

from omni.core.errors import ToolError
from omni.tools.images import SIGNATURES

_TEXTUAL = re.compile(
    r"text/.*|.*\+(json|xml|yaml)|application/(x-)?"
    r"(json[5l]?|ndjson|xml|yaml|toml|(java|ecma|type)script|sh|shellscript|python|sql|graphql|tex|www-form-urlencoded)"
)
_NOT_CHARSETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape"}  # Python's own; some take quadratic time


def kind_of(media_type: str) -> Literal["html", "text", "image", "binary"]:
    if media_type in ("text/html", "application/xhtml+xml"):
        return "html"
    if not media_type or _TEXTUAL.fullmatch(media_type):
        return "text"
    return "image" if media_type in SIGNATURES else "binary"


def decode(body: bytes, charset: str | None) -> str:
    with suppress(LookupError, ValueError):
        if charset and codecs.lookup(charset).name not in _NOT_CHARSETS:
            return body.decode(charset, errors="replace").removeprefix("\ufeff")
    return body.decode("utf-8-sig", errors="replace")


async def as_text(body: bytes, media_type: str, charset: str, url: str) -> str:
    if kind_of(media_type) == "html":
        return await _convert(body, charset, url)
    text = decode(body, charset)
    if "\0" in text:
        raise ToolError("The content is binary, not text. Look for a text or HTML version.")
    return text


async def _convert(body: bytes, charset: str, url: str) -> str:
    """In a process: a thread would compete with the event loop, and could not be stopped at the deadline."""
    pipe, command = asyncio.subprocess.PIPE, (sys.executable, "-I", "-m", "omni.tools.web.markdown")
    failed = "The page could not be converted. Look for a raw or plain-text version."
    try:
        child = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL
        )
    except OSError as error:
        raise ToolError(f"{failed} ({error})") from None
    try:
        output, _ = await child.communicate(f"{url}\n{charset}\n".encode() + body)
    except BaseException:
        with suppress(ProcessLookupError):
            child.kill()
        await child.communicate()  # `wait` alone would hang on a full pipe
        raise
    if child.returncode:
        raise ToolError(failed)
    return output.decode()
