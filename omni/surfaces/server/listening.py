"""Running the server on a port."""

import asyncio
import gc
import logging
import signal
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from msgspec import Struct
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from omni.core.errors import ConfigError
from omni.core.system import allow_open_files, ending_signals, on_signal
from omni.session.setup import Setup
from omni.surfaces.server.access import Access
from omni.surfaces.server.app import make_app
from omni.surfaces.server.rooms import Rooms
from omni.surfaces.server.wire import MAX_MESSAGE_BYTES

ANSWER_SECONDS = 600
PARTING_SECONDS = 1  # for a client that has stopped reading
OPEN_FILES = 4096  # macOS starts a process with 256, and each conversation holds several


class Listening(Struct, frozen=True):
    url: str
    access: Access
    stopped: asyncio.Event  # by a signal

    def link(self) -> str:
        """Signs one browser in."""
        return f"{self.url}/#ticket={self.access.ticket()}"


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own would raise the signal again, before the conversations are closed."""
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(PARTING_SECONDS, self._cut_off)
        await super().shutdown(sockets)

    def _cut_off(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()


class _Socket(WebSocketsSansIOProtocol):
    def shutdown(self) -> None:
        if not self.transport.is_closing():  # or uvicorn raises, since the client has just said goodbye
            super().shutdown()


def _is_our_fault(record: logging.LogRecord) -> bool:
    """uvicorn logs a traceback for a client's bad text, which the close code has already answered."""
    return not str(record.msg).startswith("Invalid UTF-8")


@asynccontextmanager
async def listening(
    setup: Setup, token: str, host: str, port: int, names: Sequence[str] = (), answer_seconds: float = ANSWER_SECONDS
) -> AsyncIterator[Listening]:
    """On leaving, every turn is interrupted and every conversation saved."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise ConfigError(f"Cannot listen on {host}, port {port}: {cause}. Change --host, or try --port 0.") from None
    # asyncio sets this only on a socket that it made. Without it, a token can wait 40 ms for the last one's ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    allow_open_files(OPEN_FILES)
    logging.getLogger("uvicorn.error").addFilter(_is_our_fault)
    rooms, access, stopped = Rooms(setup, answer_seconds), Access(token, [host, *names]), asyncio.Event()
    for number in (signal.SIGINT, *ending_signals()):
        if (
            number in (signal.SIGINT, signal.SIGTERM) or signal.getsignal(number) != signal.SIG_IGN
        ):  # as it is under nohup
            on_signal(number, stopped.set)
    config = uvicorn.Config(
        make_app(rooms, access),
        interface="asgi3",
        lifespan="off",
        ws=_Socket,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,  # it costs 300 KB a socket, and time for each token
        access_log=False,
        log_config=None,
        log_level=logging.ERROR,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5 * PARTING_SECONDS,
    )
    server = _Server(config)
    serving, sweeping = asyncio.create_task(server.serve([listener])), asyncio.create_task(rooms.sweep())
    serving.add_done_callback(lambda _: stopped.set())
    gc.freeze()
    gc.enable()
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    try:
        yield Listening(f"http://{shown}:{listener.getsockname()[1]}", access, stopped)
    finally:
        sweeping.cancel()
        server.should_exit = True
        await rooms.close()
        await serving
        await rooms.close()  # any that was opened meanwhile
