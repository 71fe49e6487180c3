"""One client's WebSocket."""

import asyncio
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from omni.core.errors import OmniError
from omni.core.text import encodable
from omni.surfaces.server.rooms import Room, Rooms
from omni.surfaces.server.wire import CommandHelp, Failure, Hello, command_in, encoded

_BATCH = 50  # frames, after which a client that is catching up lets the others have a turn


async def serve_socket(socket: WebSocket, rooms: Rooms) -> None:
    await socket.accept("omni" if "omni" in socket.scope["subprotocols"] else None)
    with suppress(WebSocketDisconnect):
        try:
            room = await rooms.enter(socket.query_params.get("session", ""))
        except (OmniError, OSError) as error:
            await socket.send_text(encoded(Failure(encodable(str(error)), fatal=True)))
            await socket.close(1008)
            return
        with room.watched():
            both = [asyncio.create_task(work(socket, room)) for work in (_write, _read)]
            try:
                await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in both:
                    task.cancel()
                await asyncio.gather(*both, return_exceptions=True)  # whatever failed, the client has gone


async def _write(socket: WebSocket, room: Room) -> None:
    backlog, said = room.backlog, socket.query_params.get("after", "")
    is_known = socket.query_params.get("stream") == backlog.stream and said.isascii() and said[:20].isdigit()
    after = int(said[:20]) if is_known and int(said[:20]) <= backlog.last else 0
    commands = [CommandHelp(one.name, one.arguments, encodable(one.summary)) for one in room.session.commands]
    await socket.send_text(encoded(Hello(room.session.id, backlog.stream, after, commands)))
    sent = 0
    async for frame in backlog.frames(after):
        await socket.send_text(frame)
        if (sent := sent + 1) % _BATCH == 0:
            await asyncio.sleep(0)
    await socket.close()


async def _read(socket: WebSocket, room: Room) -> None:
    while (message := await socket.receive())["type"] == "websocket.receive":
        command = command_in(message.get("text") or message.get("bytes") or "")
        if isinstance(command, Failure):
            await socket.send_text(encoded(command))
        else:
            room.send(command)
