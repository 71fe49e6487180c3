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

from omni.core.errors import ConfigError
from omni.session.setup import Setup
from omni.surfaces.server.access import Access
from omni.surfaces.server.app import make_app
from omni.surfaces.server.rooms import Rooms
from omni.surfaces.server.wire import MAX_MESSAGE_BYTES

ANSWER_SECONDS = 600
PARTING_SECONDS = 2  # for a client that has stopped reading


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
    rooms, access, stopped = Rooms(setup, answer_seconds), Access(token, [host, *names]), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    config = uvicorn.Config(
        make_app(rooms, access),
        interface="asgi3",
        lifespan="off",
        ws="websockets-sansio",
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,  # it costs 300 KB a socket, and time for each token
        access_log=False,
        log_config=None,
        log_level=logging.ERROR,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=PARTING_SECONDS,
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
