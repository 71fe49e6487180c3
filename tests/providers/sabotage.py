"""Seeded ways to spoil a reply, and a server that sends the result byte for byte."""

import json
import os
import socket
import struct
from dataclasses import dataclass
from functools import reduce
from operator import getitem

from tests.support.server import _Handler

HEAD = b"HTTP/1.1 %d X\r\nContent-Type: %b\r\n%b\r\n"
NO_LINGER = struct.pack("HH" if os.name == "nt" else "ii", 1, 0)
CHUNKED = b"Transfer-Encoding: chunked\r\n"
ODD_VALUES = [
    *(b"null", b"true", b"0", b"-7", b"1.5", b"1e999", b"NaN", b"9" * 25, b"9" * 400, b'""', b'"x"', b'"\\u0000"'),
    *(b"[]", b"[null]", b"{}", b'{"thinking_tokens": "x"}', b'"\\ud83d"', b'"\xff"', b'"%b"' % (b"x" * 70_000)),
]
ODD_KEYS = ["usage", "output_tokens_details", "extra_content", "thinking_blocks", "summary", "input", "index", "error"]
COMPLAINTS = [
    *("", "Overloaded", "temperature", "invalid image", "bad signature", "roles must alternate", "\ud800", "\x1b[2J"),
    *("maximum context length is 1 tokens", "context length is " + "9" * 5000, "retryDelay: 1.2.3s"),
    "input token count " * 4000,
]
DELAYS = [b"0", b"-1", b"nan", b"9" * 400, b"\xff", b"Fri, 31 Dec 99999999999999999999 23:59:59 GMT"]
NOT_HTTP = [b"", b"SSH-2.0\r\n\r\n", b"HTTP/1.1 101 X\r\n\r\n", b"HTTP/1.1 200 X\r\nA: " + b"a" * 70_000]


@dataclass
class Spoilt:
    data: bytes
    ending: str = "close"  # or "reset", or "stall" until the client hangs up
    may_run: bool = False  # whether the reply's call may still count as whole


class Saboteur(_Handler):
    """Answers the next requests for a reply from its server's `spoilt`."""

    def do_POST(self):
        waiting = self.server.owner.spoilt
        if not waiting or self.path == "/api/show":
            return super().do_POST()
        spoilt, self.close_connection = waiting.pop(0), True
        self._seen()
        self.wfile.write(spoilt.data)
        if spoilt.ending == "stall":
            self.connection.recv(1)
        elif spoilt.ending == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, NO_LINGER)
            self.connection.close()
        return None


def sabotaged(server):
    server.spoilt, server._listener.RequestHandlerClass = [], Saboteur
    return server


def chunked(*pieces):
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces)


class Stream:
    """A whole reply. Its call is complete only with the event at `last`."""

    def __init__(self, events, last, *, is_sse):
        self.events, self.last = events, last
        self.frame, self.kind = (
            (b"data: %b\n\n", b"text/event-stream") if is_sse else (b"%b\n", b"application/x-ndjson")
        )
        self.head = HEAD % (200, self.kind, CHUNKED)
        self.lines = [self.line(event) for event in events]

    def line(self, event):
        return self.frame % (event if isinstance(event, str) else json.dumps(event)).encode()

    def with_line(self, at, line, *, may_run=False):
        return Spoilt(self.head + chunked(*self.lines[:at], line, *self.lines[at + 1 :], b""), may_run=may_run)


def _places(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in inner:
        yield (*path, key)
        yield from _places(item, (*path, key))


def _odd(chance):
    depth = chance.choice([chance.randrange(900, 1000), 40, 20_000])
    return (
        b'[{"signature":' * (depth // 2) + b"1" + b"}]" * (depth // 2)
        if chance.random() < 0.15
        else chance.choice(ODD_VALUES)
    )


def cut(stream, chance):
    """At any byte, whether or not HTTP can tell."""
    whole, body = len(b"".join(stream.lines[: stream.last + 1]).rstrip()), b"".join(stream.lines)
    at = chance.randrange(1, len(body))
    unframed = HEAD % (200, stream.kind, b"") + body[:at]
    data = chance.choice([unframed, stream.head + chunked(body[:at], b""), stream.head + chunked(body)[:at]])
    return Spoilt(data, chance.choice(["close", "close", "reset", "reset", "stall"]), at >= whole)


def no_reply(stream, chance):
    data = chance.choice([*NOT_HTTP, stream.head, stream.head[: chance.randrange(len(stream.head))]])
    return Spoilt(data, chance.choice(["close", "reset", "stall"]))


def mistyped(stream, chance):
    at = chance.choice([at for at, event in enumerate(stream.events) if isinstance(event, dict)])
    event = json.loads(json.dumps(stream.events[at]))
    *path, key = chance.choice([*_places(event)])
    holder = reduce(getitem, path, event)
    holder[chance.choice(ODD_KEYS) if isinstance(holder, dict) and chance.random() < 0.3 else key] = "ODD"
    return stream.with_line(at, stream.line(event).replace(b'"ODD"', _odd(chance)), may_run=True)


def garbled(stream, chance):
    """Damage to a field that Omni does not read may go unnoticed."""
    at = chance.randrange(stream.last + 1)
    line = stream.lines[at]
    byte = chance.randrange(len(line.rstrip()))
    damage = chance.choice([b"\xff", b"\xed\xa0\x80", b"\0", b"\\udc00"])
    return stream.with_line(at, line[:byte] + damage + line[byte:], may_run=True)


def malformed(stream, chance):
    at = chance.randrange(stream.last + 1)
    half = stream.lines[at][: chance.randrange(8, len(stream.lines[at].rstrip()))] + b"\n\n"
    return stream.with_line(at, chance.choice([half, b"<html>Bad gateway</html>\n", stream.frame % b"[1]"]))


def _complaint(chance):
    said = json.dumps(chance.choice(COMPLAINTS)).encode()
    return b'{"error":%b}' % chance.choice(
        [b'{"message":%b,"code":%b}' % (said, _odd(chance)), b'{"message":%b}' % said]
    )


def failed(stream, chance):
    at = chance.randrange(stream.last + 1)
    return stream.with_line(at, chance.choice([stream.frame, b"%b\n"]) % _complaint(chance) + stream.lines[at])


def refused(stream, chance):
    status = chance.choice([201, 301, 400, 400, 401, 402, 404, 408, 413, 422, 429, 429, 500, 503, 529, 999])
    head = HEAD % (status, b"application/json", b"Retry-After: %b\r\n" % chance.choice(DELAYS))
    body = chance.choice([_complaint(chance), _complaint(chance), _odd(chance), b"".join(stream.lines)])
    return Spoilt(head + body, chance.choice(["close"] * 5 + ["reset", "stall"]))


FAULTS = [cut, cut, no_reply, mistyped, mistyped, mistyped, garbled, garbled, malformed, failed, refused, refused]
