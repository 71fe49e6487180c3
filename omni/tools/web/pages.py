"""From a URL to the part of its text that fits in one result."""

import asyncio
from urllib.parse import unquote

from omni.core.errors import ToolError
from omni.safety.redaction import Redactor
from omni.tools.base import ToolContext
from omni.tools.images import as_image
from omni.tools.web.content import as_text, kind_of
from omni.tools.web.download import Download, download

MAX_SECONDS = 30  # for all of it: lookups, redirects, reading and conversion
KEPT_PAGES = 4
_ERROR_CHARACTERS = 500
_STATUS_ADVICE = {
    401: "It needs a login, which web_fetch cannot give. Use another source, or ask the user for the text.",
    403: "The site refuses access. Use another source, or ask the user for the text.",
    404: "Check the URL, or fetch a page above it and follow its links.",
    407: "The proxy needs a login. Tell the user.",
    429: "Too many requests. Do other work before you try again.",
}

# By redactor as well as URL, since each session has its own secrets and marks.
_recent: dict[tuple[Redactor, str], str] = {}


async def read(url: str, offset: int, ctx: ToolContext) -> str:
    _refuse_secrets(url, ctx.redactor)
    key = (ctx.redactor, url)
    # Only going on uses the copy: a page that is read from the top may be one that the model has just changed.
    text = _recent.get(key) if offset else None
    if text is None:
        try:
            async with asyncio.timeout(MAX_SECONDS):
                text = await _load(url, ctx)
        except TimeoutError:
            raise ToolError(f"The page took over {MAX_SECONDS} s. Try a smaller page or another source.") from None
    _recent.pop(key, None)
    _recent[key] = text
    while len(_recent) > KEPT_PAGES:
        del _recent[next(iter(_recent))]
    return part(text, offset, ctx.room)


def _refuse_secrets(url: str, redactor: Redactor) -> None:
    for spelling in (url, unquote(url)):
        if redactor.text(spelling) != spelling or "[REDACTED-" in spelling.upper():
            raise ToolError("The URL holds a secret, which must not be sent. Leave it out, or ask the user.")


async def _load(url: str, ctx: ToolContext) -> str:
    got = await download(url, images=ctx.attach is not None)
    if got.status >= 300:
        raise ToolError(await _failure(got, ctx.redactor))
    if ctx.attach and kind_of(got.media_type) == "image":
        ctx.attach(as_image(got.body))
        return "[The image is attached.]"
    text = await _text(got, ctx.redactor)
    if not text.strip():
        text = "[The page has no text. If it needs JavaScript, look for its raw file or its API.]"
    if got.cut:
        text += f"\n[Only the first {len(got.body):,} bytes were downloaded.]"
    return ctx.redactor.text(f"[Redirected to {got.url}]\n") + text if got.redirected else text


async def _text(got: Download, redactor: Redactor) -> str:
    """Redacted whole, because a secret that an offset cuts in two would no longer be recognised."""
    return await asyncio.to_thread(redactor.text, await as_text(got.body, got.media_type, got.charset, got.url))


async def _failure(got: Download, redactor: Redactor) -> str:
    usual = "The server failed. Try once more, then use another source." if got.status >= 500 else "Try another URL."
    said = "" if b"\0" in got.body or not got.body else (await _text(got, redactor))[:_ERROR_CHARACTERS]
    return f"HTTP {got.status} from {got.url}. {_STATUS_ADVICE.get(got.status, usual)}\n{said}".rstrip()


def part(text: str, offset: int, room: int) -> str:
    """As much from `offset` as fits in `room` bytes, with the offset of the rest."""
    if offset >= len(text):
        raise ToolError(f"The page has only {len(text):,} characters. Use a smaller offset.")
    data = text[offset : offset + room + 1].encode(errors="replace")
    if len(data) <= room:
        return data.decode()
    space = max(room - len(_more(len(text), len(text))), 0)
    shown = data[:space].decode(errors="ignore") or text[offset]  # never nothing, or the model would go round
    line_end = shown.rfind("\n") + 1
    if line_end > len(shown) * 0.8:
        shown = shown[:line_end]
    return shown + _more(offset + len(shown), len(text))


def _more(end: int, total: int) -> str:
    return f"\n[The page has {total} characters. Use offset={end} for more.]"
