"""HTTP/1.1 over asyncio. The full clients take longer to import than all of Omni takes to start."""

import asyncio
import socket
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from urllib.parse import SplitResult, quote, urlsplit

import h11
import msgspec

from omni import __version__
from omni.core.errors import ConfigError, PassingError, ProviderError

CONNECT_SECONDS = 10
FIRST_BYTE_SECONDS = 3 * 3600  # a laptop can take an hour over a long prompt
SILENCE_SECONDS = 30 * 60  # Ollama holds back a tool call until all of it is written
LINGER_SECONDS = 1  # for the end of a response whose reply is whole
MAX_LINE_BYTES = 32_000_000  # also of a body that is read whole
MAX_STREAM_BYTES = 128_000_000


class Unreachable(PassingError):
    """No connection could be made."""


class _Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer
        self.state = h11.Connection(h11.CLIENT)

    async def exchange(self, request: h11.Request, body: bytes = b"") -> h11.Response:
        parts = (self.state.send(event) or b"" for event in (request, h11.Data(body), h11.EndOfMessage()))
        self.writer.write(b"".join(parts))
        while not isinstance(event := await self.next_event(has_begun=False), h11.Response):
            pass
        return event

    async def next_event(self, *, has_begun: bool) -> object:
        while (event := self.state.next_event()) is h11.NEED_DATA:
            try:
                async with asyncio.timeout(SILENCE_SECONDS if has_begun else FIRST_BYTE_SECONDS) as limit:
                    self.state.receive_data(await self.reader.read(1 << 16))
            except TimeoutError:
                if has_begun or not limit.expired():
                    raise
                raise ProviderError(
                    f"The server sent no reply in {FIRST_BYTE_SECONDS / 3600:g} hours. Restart it, or lower --context."
                ) from None
        return event

    def close(self) -> None:
        self.writer.transport.abort()


class Response:
    def __init__(self, head: h11.Response, connection: _Connection) -> None:
        self.status = head.status_code
        self.headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in head.headers}
        self._connection = connection

    async def lines(self, most: int = 0) -> AsyncGenerator[bytes, None]:
        """Split as bytes, on LF alone: U+2028 and its like are data."""
        pending, size, most = bytearray(), 0, most or MAX_STREAM_BYTES
        # Many servers send the head at once, and only then read the prompt.
        while isinstance(event := await self._connection.next_event(has_begun=size > 0), h11.Data):
            pending += event.data
            size += len(event.data)
            if size > most:
                raise ProviderError(f"The server sent a response of over {most:,} bytes. Is it a model server?")
            if b"\n" in event.data:
                *whole, pending = pending.split(b"\n")
                for line in whole:
                    yield bytes(line.removesuffix(b"\r"))
            elif len(pending) > MAX_LINE_BYTES:
                raise ProviderError(f"The server sent a line of over {MAX_LINE_BYTES:,} bytes. Is it a model server?")
        if pending:
            yield bytes(pending)

    async def read(self) -> bytes:
        body = bytearray()
        async with aclosing(self.lines(MAX_LINE_BYTES)) as lines:
            async for line in lines:
                body += line + b"\n"
        return bytes(body[:-1])

    async def finish(self) -> None:
        """Reads past what is left, so that the connection can be used again. It is no fault if that fails."""
        with suppress(OSError, h11.RemoteProtocolError):
            async with asyncio.timeout(LINGER_SECONDS):
                while self._connection.state.their_state is h11.SEND_BODY:
                    await self._connection.next_event(has_begun=True)


class Endpoint:
    """One server, with its connections kept open between requests."""

    def __init__(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        self._address = _parse(url)
        host = self._address.netloc.rpartition("@")[2]
        self.url = f"{self._address.scheme}://{host}{self._address.path.rstrip('/')}"  # safe to show: no credentials
        self._headers = {"Host": host, "User-Agent": f"omni/{__version__}", "Content-Type": "application/json"}
        for name, value in (_basic_auth("Authorization", self._address) | dict(headers or {})).items():
            self._headers[name.title()] = value  # one spelling, so that a later header replaces an earlier
        self._idle: list[_Connection] = []
        self.has_answered = False

    @property
    def is_loopback(self) -> bool:
        host = self._address.hostname or ""
        return host in ("localhost", "::1", "0.0.0.0") or (host.startswith("127.") and host.replace(".", "").isdigit())

    @asynccontextmanager
    async def open(self, path: str, body: object = None) -> AsyncIterator[Response]:
        """POSTs `body` as JSON, or GETs without one. Leaving early drops the connection, which stops the model."""
        data = b"" if body is None else msgspec.json.encode(body)
        connection = None
        try:
            while self._idle and not connection:
                connection = self._idle.pop()
                try:
                    head = await connection.exchange(self._request(path, data), data)
                except (OSError, h11.RemoteProtocolError):  # the server closed it while it was idle
                    connection.close()
                    connection = None
            if not connection:
                connection = await self._connect()
                head = await connection.exchange(self._request(path, data), data)
            self.has_answered = True
            yield Response(head, connection)
        except TimeoutError:
            raise PassingError(f"{self.url} went silent in the middle of a reply.") from None
        except (OSError, h11.RemoteProtocolError) as error:
            raise PassingError(
                f"The connection to {self.url} broke ({str(error)[:200] or type(error).__name__})."
            ) from error
        finally:
            if connection and connection.state.our_state is connection.state.their_state is h11.DONE:
                connection.state.start_next_cycle()
                self._idle.append(connection)
            elif connection:
                connection.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _request(self, path: str, data: bytes) -> h11.Request:
        path, _, query = path.partition("?")
        base = self._address.path.rstrip("/")
        if path.startswith("../"):
            base, path = base.rpartition("/")[0], path[2:]
        target = quote(base + path, safe="/%:@")
        if query := "&".join(filter(None, (self._address.query, query))):
            target += f"?{query}"
        headers = self._headers | {"Content-Length": str(len(data))}
        if self._address.scheme == "http" and (proxy := self._proxy()):
            target = f"http://{headers['Host']}{target}"
            headers |= _basic_auth("Proxy-Authorization", proxy)
        try:
            return h11.Request(method="POST" if data else "GET", target=target, headers=list(headers.items()))
        except (h11.LocalProtocolError, UnicodeError):
            # The library's own message would quote the key.
            raise ConfigError(
                f"The key, a header or the address for {self.url} holds a character that HTTP cannot carry. "
                "Enter it again."
            ) from None

    def _proxy(self) -> SplitResult | None:
        if self.is_loopback:
            return None
        from urllib.request import getproxies, proxy_bypass

        proxies = getproxies()
        url = proxies.get(self._address.scheme) or proxies.get("all")
        if not url or proxy_bypass(self._headers["Host"]):
            return None
        try:
            return _parse(url if "://" in url else f"http://{url}")
        except ConfigError:
            raise ConfigError(
                f"Cannot use the proxy {url.rpartition('@')[2]}: it must be an http or https address. "
                f"Change {self._address.scheme.upper()}_PROXY, or add {self._address.hostname} to NO_PROXY."
            ) from None

    async def _connect(self) -> _Connection:
        proxy = self._proxy()
        first = proxy or self._address
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                tls = ssl.create_default_context() if first.scheme == "https" else None
                reader, writer = await asyncio.open_connection(first.hostname, _port(first), ssl=tls)
                writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                if proxy and self._address.scheme == "https":
                    await self._tunnel(_Connection(reader, writer), proxy)
        except ssl.SSLError as error:
            raise ProviderError(
                f"TLS with {self.url} failed: {error.reason}. Check http or https in the address; "
                "for a private certificate authority, set SSL_CERT_FILE."
            ) from error
        except (OSError, UnicodeError) as error:
            way = f" through the proxy {first.hostname}" if proxy else ""
            why = "no answer in time" if isinstance(error, TimeoutError) else "no connection"
            raise Unreachable(f"Cannot reach {self.url}{way}: {why}.") from error
        return _Connection(reader, writer)

    async def _tunnel(self, connection: _Connection, proxy: SplitResult) -> None:
        target = self._headers["Host"] + ("" if self._address.port else ":443")
        headers = {"Host": target} | _basic_auth("Proxy-Authorization", proxy)
        try:
            head = await connection.exchange(h11.Request(method="CONNECT", target=target, headers=[*headers.items()]))
            if head.status_code >= 300:
                raise ProviderError(f"The proxy {proxy.hostname} answered {head.status_code} for {self.url}.")
            await connection.writer.start_tls(ssl.create_default_context(), server_hostname=self._address.hostname)
        except BaseException:
            connection.close()
            raise


def _parse(url: str) -> SplitResult:
    with suppress(ValueError):
        address = urlsplit(url.strip())
        if address.scheme in ("http", "https") and address.hostname and _port(address):
            return address
    raise ConfigError(f"{url.rpartition('@')[2]!r} is not an address. Write it like http://localhost:8080/v1.")


def _port(address: SplitResult) -> int:
    return address.port or (443 if address.scheme == "https" else 80)


def _basic_auth(header: str, address: SplitResult) -> dict[str, str]:
    if not address.username:
        return {}
    from base64 import b64encode
    from urllib.parse import unquote

    return {header: "Basic " + b64encode(unquote(f"{address.username}:{address.password or ''}").encode()).decode()}
