"""Who may use the server. A page of any site can reach a loopback port, so every request is checked."""

import ipaddress
import re
import secrets
import time
from collections.abc import Collection, Mapping
from hashlib import sha256

from omni.config.paths import Paths
from omni.core.errors import ConfigError
from omni.core.files import write_atomically
from omni.core.system import locked

TICKET_SECONDS = 600
MAX_KEYS = 200
MIN_OPEN_TOKEN = 16  # characters, on an address that others can reach
KEY_PROTOCOL = "omni.key."  # a page cannot set a header on a WebSocket, but it can offer a subprotocol


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def token_for(paths: Paths, environment: Mapping[str, str], host: str) -> str:
    """The user's own, or else one that is made once and kept."""
    if not (token := environment.get("OMNI_SERVER_TOKEN", "").strip()):
        with locked(paths.home):
            if not paths.server_token.exists():
                write_atomically(paths.server_token, f"{secrets.token_urlsafe(32)}\n".encode(), new_mode=0o600)
        token = paths.server_token.read_text("utf-8-sig", "replace").strip()
    if not re.fullmatch(r"[!-~]+", token):
        where = f"OMNI_SERVER_TOKEN, or delete {paths.server_token}"
        raise ConfigError(f"The token must be ASCII, with no spaces, and not empty. Correct {where}.")
    if len(token) < MIN_OPEN_TOKEN and not is_loopback(host):
        raise ConfigError(f"Others can reach {host}, so OMNI_SERVER_TOKEN needs {MIN_OPEN_TOKEN} characters or more.")
    return token


class Access:
    """A browser never holds the token. It trades a ticket, or the token, for a key that lasts while the server runs."""

    def __init__(self, token: str, names: Collection[str]) -> None:
        """`names` are the host names that the server is known by, beside localhost."""
        self._token, self._names = _digest(token), {"localhost", *(name.lower() for name in names)}
        self._keys: list[bytes] = []
        self._tickets: dict[bytes, float] = {}

    def ticket(self) -> str:
        """Good for one sign-in, so that it is worth nothing in a browser's history."""
        self._tickets[_digest(ticket := secrets.token_urlsafe(24))] = time.monotonic() + TICKET_SECONDS
        return ticket

    def key_for(self, secret: str) -> str | None:
        digest = _digest(secret)
        if digest != self._token and self._tickets.pop(digest, 0) < time.monotonic():
            return None
        key = secrets.token_urlsafe(32)
        self._keys = [*self._keys, _digest(key)][-MAX_KEYS:]
        return key

    def admits(self, headers: Mapping[str, str]) -> bool:
        offered = (word.strip() for word in headers.get("sec-websocket-protocol", "").split(","))
        given = [bearer(headers), *(word.removeprefix(KEY_PROTOCOL) for word in offered)]
        return any(_digest(secret) in (self._token, *self._keys) for secret in given)

    def objection(self, headers: Mapping[str, str]) -> str:
        """To a request that was meant for another site's name, or that another site's page made."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        named = re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", host)
        if not (named and self._is_ours(named[1] or named[2])):
            return "This server is not known by that name. `omni serve --allow-host NAME` adds one."
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return "A page from another site may not use this server."
        return ""

    def _is_ours(self, name: str) -> bool:
        try:
            address = ipaddress.ip_address(name)
        except ValueError:
            return name in self._names
        # Nobody can point an address at another machine, as they can a name.
        return address.is_loopback or not all(map(is_loopback, self._names))


def bearer(headers: Mapping[str, str]) -> str:
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def _digest(secret: str) -> bytes:
    """What is compared, so that the time taken tells nothing of a secret."""
    return sha256(secret.encode(errors="replace")).digest()
