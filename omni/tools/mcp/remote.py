"""A server at a URL, and signing in to it."""

import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
from mcp.client import oauth
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from omni.config.settings import McpServerSettings
from omni.tools.mcp.faults import Fault, NeedsLogin

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_TIMEOUT = httpx2.Timeout(30, read=None)  # a call's own limit covers the reading


@asynccontextmanager
async def open_remote(settings: McpServerSettings, home: Path, saw_status: Callable[[int], None]) -> AsyncIterator[Any]:
    url = _address(settings)
    has_own_key = any(name.lower() == "authorization" for name in settings.headers) or urlsplit(url).password
    if not all(text.isascii() and text.isprintable() for pair in settings.headers.items() for text in pair):
        raise Fault("A header holds a character that HTTP cannot carry. Correct its `headers`.")

    async def hurry_goodbye(request: httpx2.Request) -> None:
        if request.method == "DELETE":
            request.extensions["timeout"] = httpx2.Timeout(1).as_dict()

    async def watch(response: httpx2.Response) -> None:
        if response.request.method == "POST" or settings.type == "sse":
            saw_status(response.status_code)

    def client(*_: object, **__: object) -> httpx2.AsyncClient:
        auth = None if has_own_key else _auth(settings, home)
        hooks = {"request": [hurry_goodbye], "response": [watch]}
        return _client(url, headers=settings.headers, auth=auth, event_hooks=hooks)

    if settings.type == "sse":
        async with sse_client(url, httpx_client_factory=client) as streams:
            yield streams
        return
    async with client() as http, streamable_http_client(url, http_client=http, keep_open_on_network_error=True) as both:
        yield both


async def log_in(
    name: str,
    settings: McpServerSettings,
    home: Path,
    scopes: Sequence[str] = (),
    open_url: Callable[[str], Awaitable[object]] | None = None,
) -> None:
    """The only place that opens a browser. `scopes` are asked for on top of those already granted."""
    if not settings.url or settings.oauth.grant == "client_credentials":
        raise Fault(f"{name} has no login: its credentials come from its entry under mcpServers.")
    auth = _auth(settings, home)
    params = {"error": "insufficient_scope", "scope": " ".join(scopes)}
    wanted = oauth.Challenge(server_url=auth.server_url, params=params)
    try:
        await oauth.authorize_in_browser(auth, wanted if scopes else None, open_url=open_url)
    except oauth.OAuthError as error:
        raise explain_oauth(name, error) from None


async def forget_login(settings: McpServerSettings, home: Path) -> None:
    try:
        await _auth(settings, home).delete_tokens(revoke=False)
    except oauth.OAuthError as error:
        raise Fault(f"Cannot delete its tokens: {error}.") from None


def explain_oauth(name: str, error: oauth.OAuthError) -> Fault:
    if isinstance(error, oauth.AuthorizationRequiredError):
        scopes = error.challenge.scopes if error.challenge and error.reason == "insufficient_scope" else ()
        command = shlex.join(["omni", "mcp", "login", name, *(f"--scope={scope}" for scope in scopes)])
        return NeedsLogin(f"It needs {'more rights' if scopes else 'a login'}. Run `{command}`.")
    if isinstance(error, oauth.PreRegistrationRequiredError):
        return Fault(
            f"{error.issuer} does not let clients register themselves. Register one there, and set "
            "`issuer`, `clientId` and `redirectUri` under this server's `oauth`."
        )
    cause = str(error).partition(". ")[0]  # the rest is advice on the SDK's own arguments
    return Fault(f"Authorisation failed: {cause}. Check its `url` and `oauth`, and try again.")


def _auth(settings: McpServerSettings, home: Path) -> oauth.UserAuth:
    """With no handler, a request that needs a login fails instead of opening a browser."""
    url, given = _address(settings), settings.oauth
    is_service = given.grant == "client_credentials"
    client = None
    if given.client_id and given.issuer:
        client = oauth.RegisteredClient(
            issuer=given.issuer, client_id=given.client_id, client_secret=given.client_secret
        )
    elif given.client_id or is_service:
        # Otherwise the server could name any issuer, and be sent the secret.
        raise Fault("Its `oauth` needs both `issuer` and `clientId`. Add the one that is missing.")
    try:
        server = oauth.ServerSettings(
            client=client,
            issuer=given.issuer,
            grant=oauth.client_credentials if is_service else None,
            scopes=(given.scopes or ()) if is_service else given.scopes,
            redirect_uri=given.redirect_uri,
            allow_fixed_redirect_uri=bool(given.issuer),  # one issuer cannot be mixed up with another
        )
        app = oauth.OAuthApp(
            "Omni",
            store=oauth.FileOAuthStore(home, encryption_key=None),
            client_metadata_url=given.client_metadata_url,
            server_settings={url: server},
            http_client_factory=lambda: _client(url),
        )
    except ValueError as error:
        raise Fault(f"Its `oauth` cannot be used: {error}.") from None
    return app.auth(url, user_id="local")


def _address(settings: McpServerSettings) -> str:
    try:
        url = httpx2.URL(settings.url or "")
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return settings.url or ""
    except (httpx2.InvalidURL, ValueError):
        pass
    raise Fault("Its `url` is not an address. Write it like https://example.com/mcp.")


def _client(url: str, **options: Any) -> httpx2.AsyncClient:
    """A mount of `None` goes direct, whatever proxy the environment names."""
    host = httpx2.URL(url).host
    direct = [*_LOOPBACK, *([host] if _is_loopback_v4(host) else [])]
    return httpx2.AsyncClient(timeout=_TIMEOUT, mounts={f"all://{one}": None for one in direct}, **options)


def _is_loopback_v4(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return False
    return address.version == 4 and (address.is_loopback or address.is_unspecified)
