"""Sending one request to a host that the guard has passed, directly or through the user's proxy."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from urllib.request import getproxies, proxy_bypass

import httpx2

from omni import __version__
from omni.core.errors import ToolError
from omni.tools.web import guard

NEXT_ADDRESS_SECONDS = 4  # to connect, while the host has another address to try
_HEADERS = {
    "User-Agent": f"omni/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip, deflate",
}


def host_of(url: httpx2.URL) -> str:
    return url.raw_host.decode("ascii")


@asynccontextmanager
async def get(url: httpx2.URL, first_host: str) -> AsyncIterator[httpx2.Response]:
    """On a bare transport, which has no cookies, no .netrc and no redirects of its own."""
    host = host_of(url)
    _check(first_host, host, [])  # some names are refused without even a lookup
    addresses = guard.fixed_addresses(host) or await _resolve(host)
    _check(first_host, host, addresses)
    proxy = await asyncio.to_thread(_proxy, url)
    if not (addresses or proxy):  # behind a proxy, often only the proxy can look names up
        raise ToolError(f"The host {host} was not found. Check its spelling; if that is right, you may be offline.")
    async with await asyncio.to_thread(_transport, url, proxy) as transport:
        if proxy:  # by name, since that is what proxies filter on
            response = await transport.handle_async_request(httpx2.Request("GET", url, headers=_HEADERS))
        else:
            response = await _send_direct(transport, url, addresses)
        async with aclosing(response):
            yield response


def _check(first_host: str, host: str, addresses: list[str]) -> None:
    if reason := guard.refusal(first_host, host, addresses):
        raise ToolError(reason)


async def _resolve(host: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def _proxy(url: httpx2.URL) -> str | None:
    if guard.is_loopback(host_of(url)):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode("ascii")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _transport(url: httpx2.URL, proxy: str | None) -> httpx2.AsyncHTTPTransport:
    # Plain HTTP is spared the loading of certificates; an empty context trusts nothing.
    verify = url.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx2.AsyncHTTPTransport(verify=verify, proxy=proxy)
    except (ValueError, ImportError, httpx2.InvalidURL):  # not quoted: it may hold the proxy's password
        raise ToolError("The proxy cannot be used. Ask the user to set it to an http or https address.") from None
    except OSError as error:
        raise ToolError(f"Certificates could not be loaded: {error}. Ask the user to check SSL_CERT_FILE.") from None


async def _send_direct(transport: httpx2.AsyncHTTPTransport, url: httpx2.URL, addresses: list[str]) -> httpx2.Response:
    """To the very addresses that were checked, so that a second lookup cannot give another."""

    async def send(address: str, seconds: float | None) -> httpx2.Response:
        headers = {"Host": url.netloc.decode("ascii"), **_HEADERS}
        extensions = {"sni_hostname": host_of(url), "timeout": {"connect": seconds}}
        request = httpx2.Request("GET", url.copy_with(host=address), headers=headers, extensions=extensions)
        return await transport.handle_async_request(request)

    for address in addresses[:-1]:
        with suppress(httpx2.ConnectTimeout):
            try:
                return await send(address, NEXT_ADDRESS_SECONDS)
            except httpx2.ConnectError as error:
                if is_tls_failure(error):  # the next address would only hide the reason
                    raise
    return await send(addresses[-1], None)


def is_tls_failure(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error is not None
