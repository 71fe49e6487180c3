"""The routes, behind one guard."""

import asyncio
import mimetypes
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from omni import __version__
from omni.core.errors import OmniError
from omni.core.text import encodable
from omni.session import queries
from omni.surfaces.server import wire
from omni.surfaces.server.access import Access, bearer
from omni.surfaces.server.rooms import Rooms
from omni.surfaces.server.sockets import serve_socket

MAX_LISTED = 1000
_STATIC = Path(__file__).parent / "static"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class _Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def _route(path: str, answer: Callable[[Request], Awaitable[object]], method: str = "GET") -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            return _json(await answer(request))
        except (_Refusal, OmniError, OSError, ClientDisconnect) as error:
            return _json({"error": encodable(str(error))}, error.status if isinstance(error, _Refusal) else 500)

    return Route(path, endpoint, methods=[method])


class _Api:
    def __init__(self, rooms: Rooms, access: Access) -> None:
        self._rooms, self._access, self._setup = rooms, access, rooms.setup

    async def health(self, request: Request) -> object:
        return {"status": "ok"}

    async def version(self, request: Request) -> object:
        return {"version": __version__, "wire": wire.VERSION, "project": encodable(str(self._setup.paths.project))}

    async def schema(self, request: Request) -> object:
        return wire.schema()

    async def sign_in(self, request: Request) -> object:
        if not (key := self._access.key_for(bearer(request.headers))):
            raise _Refusal(
                401, "That is not the token, or the link has been used. `omni serve` says where the token is."
            )
        return {"key": key}

    async def sessions(self, request: Request) -> object:
        said = request.query_params.get("limit", "100")
        if not (said.isascii() and said.isdigit() and len(said) < 9 and 1 <= int(said) <= MAX_LISTED):
            raise _Refusal(400, f"limit must be a whole number from 1 to {MAX_LISTED}.")
        found = await queries.conversations(self._setup, request.query_params.get("q", ""), int(said))
        states = {room.session.id: "asking" if room.is_asking else "busy" for room in self._rooms if room.is_busy}
        return {"sessions": [msgspec.structs.asdict(one) | {"state": states.get(one.id, "idle")} for one in found]}

    async def session(self, request: Request) -> object:
        try:
            session = queries.conversation_id(self._setup, request.path_params["id"])
        except OmniError as error:
            raise _Refusal(404, str(error)) from None
        return {"id": session, "events": await asyncio.to_thread(queries.stored_events, self._setup, session)}

    async def render(self, request: Request) -> object:
        from omni.surfaces.server.rendering import as_html

        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > wire.MAX_MESSAGE_BYTES:
                raise _Refusal(413, f"The request is over {wire.MAX_MESSAGE_BYTES // 10**6} MB. Send less at once.")
        try:
            texts = msgspec.json.decode(body, type=list[str])
        except (msgspec.DecodeError, UnicodeError) as error:
            raise _Refusal(400, f"Send a JSON list of strings: {error}.") from None
        return await asyncio.to_thread(lambda: [*map(as_html, texts)])


async def _unrouted(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    response = _json({"error": f"{error.detail}."}, error.status_code)
    response.headers.update(error.headers or {})
    return response


async def _page(request: Request) -> Response:
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say text/plain, which no browser runs
    return FileResponse(_STATIC / "index.html")


def make_app(rooms: Rooms, access: Access) -> ASGIApp:
    api = _Api(rooms, access)
    routes = Starlette(
        routes=[
            Route("/", _page),
            Mount("/static", StaticFiles(directory=_STATIC)),
            _route("/health", api.health),
            _route("/version", api.version),
            _route("/api/schema", api.schema),
            _route("/api/sign-in", api.sign_in, "POST"),
            _route("/api/sessions", api.sessions),
            _route("/api/sessions/{id}", api.session),
            _route("/api/render", api.render, "POST"),
            WebSocketRoute("/ws", partial(serve_socket, rooms=rooms)),
        ],
        exception_handlers={HTTPException: _unrouted},
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers, path = Headers(scope=scope), scope["path"]
        # The page tells nothing, and signing in checks its own secret.
        is_public = scope["type"] == "http" and (path in ("/", "/api/sign-in") or path.startswith("/static/"))
        app: ASGIApp = routes
        if objection := access.objection(headers):
            app = _json({"error": objection}, 403)
        elif not (is_public or access.admits(headers)):
            app = _json({"error": "Send the token as `Authorization: Bearer TOKEN`."}, 401)
        elif scope["type"] == "websocket" and path != "/ws":  # StaticFiles would raise
            app = _json({"error": "The WebSocket is at /ws."}, 404)
        await app(scope, receive, send_with_headers)

    return guarded
