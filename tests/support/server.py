"""A model server on loopback that plays a script, on Ollama's wire and on OpenAI's."""

import json
import select
import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import urlsplit


@dataclass
class Call:
    name: str
    arguments: dict | str  # a string is sent as it is, on the OpenAI wire


@dataclass
class Reply:
    """`cut`, `error` and `hold` act after the text and the calls have been sent, and before the reply's end."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    reasoning: str = ""
    finish: str = "stop"
    usage: tuple[int, int] = (10, 5)
    cut: bool = False  # drop the connection
    error: str = ""  # report this inside the 200
    hold: threading.Event | None = None  # wait until it is set, or the client hangs up


@dataclass
class Refusal:
    status: int
    message: str = "scripted fault"
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """A body of exact bytes, with one HTTP chunk for each piece."""

    pieces: list[bytes]
    content_type: str = "text/event-stream"
    status: int = 200


@dataclass
class Model:
    name: str
    capabilities: tuple[str, ...] = ("completion", "tools")
    limit: int = 131_072
    loaded: int = 0  # the window that it is loaded with
    family: str = "llama"
    parameters: str = ""
    broken: bool = False  # listed, but the server cannot read it


@dataclass
class Seen:
    """One request. `target` is a whole URL when the server was used as a proxy."""

    method: str
    target: str
    headers: dict
    data: bytes
    port: int  # the client's, which tells connections apart

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def body(self):
        return json.loads(self.data)

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        return "\n".join(message["content"] for message in self.messages)


def call(name, /, **arguments):
    """A reply that holds one call."""
    return Reply(calls=[Call(name, arguments)])


class ModelServer:
    """Once the script is used up, every chat request gets `fallback`."""

    def __init__(self, tls=None):
        self.models = [Model("coder:7b")]
        self.fallback = Reply("Done.")
        self.key = ""  # if set, a request without it gets a 401
        self.overrides = {}  # a `Refusal` or a `Raw` for a path, or for "CONNECT"
        self.requests = []
        self.holding, self.hung_up = threading.Event(), threading.Event()  # of a reply with `hold`
        self._script, self._connections = deque(), []
        self._listener = ThreadingTCPServer(("127.0.0.1", 0), _Handler)
        self._listener.daemon_threads = True
        self._listener.owner, self._listener.tls = self, tls
        self.port = self._listener.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        """Each is a text, a `Reply`, a `Refusal`, a `Raw`, or a function that makes one from the `Seen` request."""
        self._script.extend(replies)

    @property
    def chats(self):
        return [seen for seen in self.requests if seen.path.endswith(("/api/chat", "/chat/completions"))]

    @property
    def openai_options(self):
        return {"model": f"openai:{self.models[0].name}", "base_url": f"{self.url}/v1"}

    @property
    def openai_flags(self):
        return ["--model", self.openai_options["model"], "--base-url", self.openai_options["base_url"]]

    def drop_connections(self):
        while self._connections:
            with suppress(OSError):
                self._connections.pop().shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown()
        self._listener.server_close()
        self.drop_connections()

    def _answer(self, seen):
        self.requests.append(seen)
        if override := self.overrides.get(seen.path):
            return override
        if self.key and seen.headers.get("authorization") != f"Bearer {self.key}":
            return Refusal(401, f"Incorrect API key: {seen.headers.get('authorization', '')}")
        if seen.path.endswith(("/api/chat", "/chat/completions")):
            reply = self._script.popleft() if self._script else self.fallback
            reply = reply(seen) if callable(reply) else reply
            return Reply(reply) if isinstance(reply, str) else reply
        if seen.path == "/api/show":
            return self._show(seen.body["model"])
        listed = [{"name": one.name, "digest": one.name.encode().hex()} for one in self.models]
        loaded = [row | {"context_length": m.loaded} for row, m in zip(listed, self.models, strict=True) if m.loaded]
        pages = {
            "/api/tags": {"models": listed},
            "/api/ps": {"models": loaded},
            "/v1/models": {"data": [{"id": one.name} for one in self.models]},
        }
        return _json(pages[seen.path]) if seen.path in pages else Refusal(404, "page not found")

    def _show(self, name):
        for one in self.models:
            if one.name.lower() in (name.lower(), f"{name.lower()}:latest"):
                if one.broken:
                    return Refusal(500, "invalid file magic")
                info = {"general.architecture": one.family, f"{one.family}.context_length": one.limit}
                return _json({"capabilities": one.capabilities, "model_info": info, "parameters": one.parameters})
        return Refusal(404, f"model '{name}' not found")


def _json(value, status=200):
    return Raw([json.dumps(value).encode()], "application/json", status)


def _halves(text):
    return filter(None, (text[: len(text) // 2], text[len(text) // 2 :]))


def _ollama(reply):
    """The values that carry the reply, and those that end it."""
    said = [{"content": "", "thinking": part} for part in _halves(reply.reasoning)]
    said += [{"content": part} for part in _halves(reply.text)]
    said += [{"tool_calls": [{"function": {"name": one.name, "arguments": one.arguments}}]} for one in reply.calls]
    end = {"done": True, "done_reason": reply.finish, "prompt_eval_count": reply.usage[0], "eval_count": reply.usage[1]}
    body = [{"message": {"role": "assistant", **message}, "done": False} for message in said]
    return body, [{"error": reply.error} if reply.error else end]


def _openai(reply):
    said = [{"reasoning_content": part} for part in _halves(reply.reasoning)]
    said += [{"content": part} for part in _halves(reply.text)]
    for index, one in enumerate(reply.calls):
        said.append({"tool_calls": [{"index": index, "id": f"call_{index}", "function": {"name": one.name}}]})
        arguments = one.arguments if isinstance(one.arguments, str) else json.dumps(one.arguments)
        said += [{"tool_calls": [{"index": index, "function": {"arguments": part}}]} for part in _halves(arguments)]
    reason = "tool_calls" if reply.calls and reply.finish == "stop" else reply.finish
    end = [
        {"choices": [{"delta": {}, "finish_reason": reason}]},
        {"choices": [], "usage": {"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1]}},
        "[DONE]",
    ]
    body = [{"choices": [{"delta": delta}]} for delta in said]
    return body, [{"error": {"message": reply.error}}] if reply.error else end


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        self.server.owner._connections.append(self.connection)
        with suppress(OSError):  # clients hang up on purpose
            super().handle()

    def _seen(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        return Seen(self.command, self.path, headers, data, self.client_address[1])

    def do_CONNECT(self):
        """Plays both a proxy and the TLS server behind it, so a tunnel leads nowhere else."""
        owner = self.server.owner
        owner.requests.append(self._seen())
        refusal = owner.overrides.get("CONNECT")
        self.send_response(refusal.status if refusal else 200)
        self.end_headers()
        self.close_connection = True
        if not refusal:
            with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
                _Handler(tunnel, self.client_address, self.server)

    def do_POST(self):
        seen = self._seen()
        answer, native, headers = self.server.owner._answer(seen), seen.path.startswith("/api/"), {}
        if isinstance(answer, Reply):
            self._stream(answer, native)
            return
        if isinstance(answer, Refusal):
            error = answer.message if native else {"message": answer.message}
            answer, headers = _json({"error": error}, answer.status), answer.headers
        self._begin(answer.status, {"Content-Type": answer.content_type, **headers})
        self._send(*filter(None, answer.pieces), b"")

    do_GET = do_POST

    def _stream(self, reply, native):
        def framed(value):
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            return (f"{text}\n" if native else f"data: {text}\n\n").encode()

        body, end = (_ollama if native else _openai)(reply)
        self._begin(200, {"Content-Type": "application/x-ndjson" if native else "text/event-stream"})
        self._send(*map(framed, body))
        if reply.cut or (reply.hold and not self._wait_for(reply.hold)):
            self.close_connection = True
        else:
            self._send(*map(framed, end), b"")

    def _wait_for(self, release):
        self.server.owner.holding.set()
        while not release.is_set():
            if select.select([self.connection], [], [], 0.01)[0]:
                self.server.owner.hung_up.set()
                return False
        return True

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "Transfer-Encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, *pieces):
        self.wfile.write(b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces))
