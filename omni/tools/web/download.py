"""Getting the bytes at a URL, through its redirects and within limits."""

from contextlib import aclosing

import httpx2
from msgspec import Struct

from omni.core.errors import ToolError
from omni.tools.web import guard, route
from omni.tools.web.content import kind_of

MAX_BYTES = 5_000_000  # after decompression; the rest is left unread
MAX_REDIRECTS = 10
MAX_URL_LENGTH = 8000


class Download(Struct, frozen=True):
    url: str
    redirected: bool
    status: int
    media_type: str
    charset: str
    body: bytes
    cut: bool


async def download(address: str, images: bool) -> Download:
    url = _parse(address)
    first_host = route.host_of(url)
    for hop in range(MAX_REDIRECTS + 1):
        host = route.host_of(url)
        if not guard.names_local(host):  # a public host may not lead back in, even if a local one led to it
            first_host = host
        try:
            async with route.get(url, first_host) as response:
                if not response.has_redirect_location:
                    return await _receive(response, url, hop > 0, images)
                url = _parse(response.headers["location"], url)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            raise ToolError(_explain(error, host)) from None
    raise ToolError(f"There were over {MAX_REDIRECTS} redirects; the site may need cookies. Use another source.")


def _parse(address: str, base: httpx2.URL | None = None) -> httpx2.URL:
    subject, advice = "The URL", "Give a whole one, such as https://example.com/page."
    if base:
        subject, advice = "The URL that the page redirects to", "Use another source."
    try:
        url = base.join(address) if base else httpx2.URL(address)
        if len(str(url)) > MAX_URL_LENGTH or not 0 <= (url.port or 0) < 2**16:
            raise ValueError("it is too long, or its port is out of range")
        if b"%" in url.raw_host:  # a proxy might decode it into a host that the guard never saw
            raise ValueError("its host has a character that no host may have")
    except (httpx2.InvalidURL, ValueError) as error:
        raise ToolError(f"{subject} is not valid ({str(error)[:200]}). {advice}") from None
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise ToolError(f"{subject} must start with http:// or https:// and a host. {advice}")
    if url.userinfo:
        raise ToolError(f"{subject} holds a user name or password, which is never sent. Use a URL without one.")
    return url


async def _receive(response: httpx2.Response, url: httpx2.URL, redirected: bool, images: bool) -> Download:
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    kind, body = kind_of(media_type), bytearray()
    if response.is_success and kind == "image" and not images:
        raise ToolError(f"The URL is an image ({media_type}), which you cannot see. Look for a text version.")
    if response.is_success and kind == "binary":
        raise ToolError(f"The URL is {media_type[:100]}, not text. Look for a text version, or download it with bash.")
    if response.is_success or kind == "text":  # an API explains its error; a site's error page is only noise
        async with aclosing(response.aiter_bytes()) as chunks:
            async for chunk in chunks:  # httpx2 inflates at most 1 MiB at a time
                body += chunk
                if len(body) > MAX_BYTES:
                    break
    charset, cut = response.charset_encoding or "", len(body) > MAX_BYTES
    return Download(str(url), redirected, response.status_code, media_type, charset, bytes(body[:MAX_BYTES]), cut)


def _explain(error: Exception, host: str) -> str:
    reason = str(error)[:300].rstrip(".") or type(error).__name__
    if isinstance(error, httpx2.ProxyError):
        return f"The proxy would not reach {host}: {reason}. Use another source, or tell the user."
    if not isinstance(error, httpx2.ConnectError):
        return f"The answer from {host} was broken: {reason}. Try once more, then use another source."
    if route.is_tls_failure(error):
        return f"No secure connection to {host}: {reason}. Check the scheme and the port, or use another source."
    return f"Could not connect to {host}: {reason}. Check the URL, and that the server and any proxy are running."
