"""The real `omni serve` process, and a program that uses it over real sockets."""

import json
import signal
import socket
from contextlib import ExitStack
from http.client import HTTPConnection
from urllib.parse import urlencode

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support import PATIENCE

TOKEN = "t0ken-of-the-tests-4f9a1c"


class Frames(list):
    def of(self, *types):
        return [frame for frame in self if frame["type"] in types]

    @property
    def end(self):
        return self.of("turn.end")[-1]

    @property
    def prompts(self):
        return [frame["prompt"] for frame in self.of("turn.start")]


class Client:
    """`frames` holds all that it has read after the `hello`."""

    def __init__(self, socket):
        self.socket, self.frames = socket, Frames()
        self.hello = json.loads(socket.recv(PATIENCE))

    @property
    def session(self):
        return self.frames.of("session.start")[-1]["session"]

    @property
    def place(self):
        """The query that catches up from here."""
        return {"session": self.session, "stream": self.hello["stream"], "after": self.frames[-1]["seq"]}

    def send(self, type, **fields):
        self.socket.send(json.dumps({"type": type, **fields}))

    def until(self, *types):
        """Reads up to the next frame of one of these types, and returns what it read."""
        start = len(self.frames)
        while len(self.frames) == start or self.frames[-1]["type"] not in types:
            self.frames.append(json.loads(self.socket.recv(PATIENCE)))
        return Frames(self.frames[start:])

    def say(self, text, until="session.idle"):
        self.send("submit", text=text)
        return self.until(until)

    def answer(self, question, choice):
        self.send("answer", id=question["id"], choice=choice)
        return self.until("session.idle")

    def closed(self):
        """Reads to the end, and returns the close code."""
        try:
            self.until()
        except ConnectionClosed as closed:
            return closed.rcvd and closed.rcvd.code


class Served:
    def __init__(self, omni, *flags, token=TOKEN, **start):
        self.omni, self.token, self._sockets = omni, token, ExitStack()
        self.process = omni.start("serve", "--port", "0", "--no-probe", *flags, **start)
        self.url = self.process.stdout.readline().decode().strip()
        assert self.url, self.process.stderr.read().decode()
        self.port = int(self.url.rpartition(":")[2])

    @property
    def bearer(self):
        return {"Authorization": f"Bearer {self.token}"}

    def http(self, path, body=None, headers=None):
        """A POST if there is a body. The response has its `data`, parsed if it is JSON."""
        return request(self.port, path, body, self.bearer if headers is None else headers)

    def get(self, path):
        response = self.http(path)
        assert response.status == 200, response.data
        return response.data

    def state_of(self, session):
        return {one["id"]: one["state"] for one in self.get("/api/sessions")["sessions"]}.get(session)

    def socket(self, path="/ws", headers=None, host="127.0.0.1", receive_buffer=0, **options):
        """`host` is only what the Host header says: the connection is always to this server."""
        line = socket.socket()
        if receive_buffer:
            line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        line.connect(("127.0.0.1", self.port))
        options = {"max_size": None, "close_timeout": 0, "ping_interval": None, "open_timeout": PATIENCE, **options}
        headers = self.bearer if headers is None else headers
        opening = connect(f"ws://{host}:{self.port}{path}", sock=line, additional_headers=headers, **options)
        return self._sockets.enter_context(opening)

    def join(self, **query):
        return Client(self.socket(f"/ws?{urlencode(query)}"))

    def open(self, **query):
        """A client that has read the opening events."""
        client = self.join(**query)
        assert client.hello["type"] == "server.hello", client.hello
        client.until("session.idle")
        return client

    def hang_up(self):
        self._sockets.close()

    def stop(self, number=signal.SIGTERM):
        """Fails the test unless it leaves cleanly, having printed nothing but its greeting."""
        self.process.send_signal(number)
        run = self.omni.finish(self.process)
        assert (run.code, run.out) == (0, "") and run.err.endswith("Ctrl-C stops it.\n"), run
        assert self.token not in self.url + run.err
        return run


def request(port, path, body, headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.data = response.read()
    finally:
        connection.close()
    if response.headers["content-type"] == "application/json":
        response.data = json.loads(response.data)
    return response
