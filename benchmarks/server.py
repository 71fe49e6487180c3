"""Measures `omni serve` with many conversations streaming at once, from a scripted model on loopback."""

import asyncio
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from statistics import median, quantiles

from rig import Rig, new_parser, positive, print_conditions, print_table, temporary_rig
from websockets.asyncio.client import ClientConnection, connect

RATES = (20, 50)  # tokens a second, in each conversation
MAX_P95_MS, MAX_PEAK_MB = 100, 300
PATIENCE = 120  # seconds, beyond the time that the model takes


@dataclass
class Tally:
    delays: list[float] = field(default_factory=list)  # ms
    lost: int = 0
    misdelivered: int = 0  # another conversation's, doubled or out of order


def _chunk(delta: dict[str, str], finish_reason: str | None = None) -> bytes:
    event = json.dumps({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
    body = f"data: {event}\n\n".encode() + b"data: [DONE]\n\n" * bool(finish_reason)
    return b"%x\r\n%b\r\n" % (len(body), body)


async def play_model(tokens: int, rate: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """On the OpenAI wire. A token is its conversation, its number and when it was sent."""
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = re.search(rb"(?i)content-length: (\d+)", head)
            asked = re.search(rb"conversation_(\d+)_", await reader.readexactly(int(length[1]) if length else 0))
            if not asked:
                writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
                continue
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
            started = time.perf_counter()
            for number in range(tokens):
                await asyncio.sleep(started + number / rate - time.perf_counter())
                writer.write(_chunk({"content": f"{int(asked[1])}:{number}:{time.perf_counter():.5f} "}))
            writer.write(_chunk({}, "stop") + b"0\r\n\r\n")
    writer.close()


async def join(url: str, token: str) -> tuple[ClientConnection, int]:
    """The socket of a new conversation that is ready, and the last `seq` on it."""
    headers = {"Authorization": f"Bearer {token}"}
    socket = await connect(
        f"ws{url.removeprefix('http')}/ws", additional_headers=headers, proxy=None, open_timeout=None
    )
    while (frame := json.loads(await socket.recv()))["type"] != "session.idle":
        if frame["type"] == "server.error":
            sys.exit(frame["message"])
    return socket, frame["seq"]


async def converse(socket: ClientConnection, seq: int, conversation: int, tokens: int, tally: Tally) -> None:
    await socket.send(json.dumps({"type": "submit", "text": f"Talk about conversation_{conversation}_."}))
    last, received = -1, 0
    while (frame := json.loads(await socket.recv()))["type"] != "turn.end":
        now = time.perf_counter()
        tally.lost += max(frame["seq"] - seq - 1, 0)
        tally.misdelivered += frame["seq"] <= seq
        seq = frame["seq"]
        for word in frame["text"].split() if frame["type"] == "model.delta" else ():
            owner, number, sent = word.split(":")
            if int(owner) != conversation or int(number) <= last:
                tally.misdelivered += 1
            else:
                last, received = int(number), received + 1
                tally.delays.append((now - float(sent)) * 1000)
    if frame["status"] != "done":
        sys.exit(f"A turn ended as {frame['status']}: {frame['reason']}")
    tally.lost += tokens - received
    await socket.close()


async def measure(rig: Rig, conversations: int, tokens: int, rate: int) -> dict[str, float]:
    tally, token = Tally(), secrets.token_urlsafe()
    async with await asyncio.start_server(partial(play_model, tokens, rate), "127.0.0.1", 0, backlog=1024) as model:
        base_url = f"http://127.0.0.1:{model.sockets[0].getsockname()[1]}/v1"
        process = subprocess.Popen(
            [rig.omni, "serve", "--port", "0", "--no-probe", "--model", "openai:scripted", "--base-url", base_url],
            cwd=rig.project,
            env={"PATH": os.environ["PATH"], "HOME": str(rig.root), "OMNI_SERVER_TOKEN": token},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            if not (url := process.stdout.readline().strip()):
                sys.exit(f"omni serve did not start:\n{process.stderr.read()[-2000:]}")
            async with asyncio.timeout(tokens / rate + PATIENCE):
                started = time.perf_counter()
                joined = await asyncio.gather(*(join(url, token) for _ in range(conversations)))
                opening = time.perf_counter() - started
                await asyncio.gather(*(converse(*one, number, tokens, tally) for number, one in enumerate(joined)))
        finally:
            os.kill(process.pid, signal.SIGTERM)  # `terminate` might reap it, and lose its usage
            _, status, usage = await asyncio.to_thread(os.wait4, process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"omni serve exited with {process.returncode}:\n{process.stderr.read()[-2000:]}")
    return {
        "p50, ms": median(tally.delays),
        "p95, ms": quantiles(tally.delays, n=20, method="inclusive")[-1],
        "Max, ms": max(tally.delays),
        "Peak, MB": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
        "Opening all, ms": opening * 1000,
        "Lost": tally.lost,
        "Misdelivered": tally.misdelivered,
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--conversations", type=positive, default=100, help="whose prompts are all sent at once")
    parser.add_argument("--tokens", type=positive, default=200, help="in each reply")
    options = parser.parse_args()
    rows = {}
    with temporary_rig(options.omni, files=50) as rig:
        asyncio.run(measure(rig, 1, 2, max(RATES)))
        for rate in RATES:
            runs = [asyncio.run(measure(rig, options.conversations, options.tokens, rate)) for _ in range(options.runs)]
            rows[rate] = {name: median(run[name] for run in runs) for name in runs[0]}
            rows[rate] |= {name: sum(run[name] for run in runs) for name in ("Lost", "Misdelivered")}
    print_conditions(options.runs)
    print(f"{options.conversations} conversations of {options.tokens} tokens. Times are from the model to the client.")
    print("What is lost or misdelivered is summed over the runs.")
    first = rows[RATES[0]]
    print_table(
        ("Tokens/s each", *first),
        [(str(rate), *(f"{round(figure, 1):g}" for figure in row.values())) for rate, row in rows.items()],
    )
    is_whole = not any(row["Lost"] or row["Misdelivered"] for row in rows.values())
    if not (is_whole and first["p95, ms"] < MAX_P95_MS and first["Peak, MB"] < MAX_PEAK_MB):
        sys.exit(f"\nThe targets are p95 under {MAX_P95_MS} ms, under {MAX_PEAK_MB} MB, and every event in its place.")


if __name__ == "__main__":
    main()
