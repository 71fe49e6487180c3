"""Measures what Omni itself costs, against a scripted model on loopback that answers at once."""

import json
import socketserver
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from rig import Rig, Run, new_parser, positive, print_conditions, print_table, source_path, temporary_rig


@dataclass(frozen=True)
class Step:
    tool: str
    arguments: dict[str, str]
    proof: str  # in the next request only if the call really ran


def _reply(delta: dict[str, object], finish_reason: str) -> bytes:
    event = json.dumps({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
    body = f"data: {event}\n\ndata: [DONE]\n\n".encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


def _call(number: int, step: Step) -> bytes:
    function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
    call = {"index": 0, "id": f"cseen{number}", "type": "function", "function": function}
    return _reply({"tool_calls": [call]}, "tool_calls")


class ScriptedModel(socketserver.TCPServer):
    """Plays one conversation on the OpenAI wire.

    Not `http.server`: on Linux a child's peak memory starts from its parent's, so this process must stay small.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.replies = [*(_call(*numbered) for numbered in enumerate(steps)), _reply({"content": "Done."}, "stop")]
        self.arrivals: list[float] = []
        self.sizes: list[int] = []
        self.last_body = b""

    def answer(self, body: bytes) -> bytes:
        self.arrivals.append(time.perf_counter())
        self.sizes.append(len(body))
        self.last_body = body
        return self.replies[len(self.arrivals) - 1]


class _Connection(socketserver.StreamRequestHandler):
    server: ScriptedModel
    disable_nagle_algorithm = True

    def handle(self) -> None:
        while request_line := self.rfile.readline():
            length = 0
            while header := self.rfile.readline().strip():
                name, _, value = header.partition(b":")
                if name.lower() == b"content-length":
                    length = int(value)
            body = self.rfile.read(length)
            if b"/chat/completions" in request_line:
                self.wfile.write(self.server.answer(body))
            else:
                self.wfile.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")


def converse(rig: Rig, steps: Sequence[Step]) -> tuple[Run, ScriptedModel]:
    with ScriptedModel(steps) as model:
        threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
        server = ("--model", "openai:scripted", "--base-url", f"http://127.0.0.1:{model.server_address[1]}/v1")
        limits = ("--max-steps", str(len(steps) + 1), "--context", "1000000")
        run = rig.run("-p", "hi", "--mode", "auto", "--no-probe", *server, *limits)
        model.shutdown()
    if missing := [step for step in steps if step.proof.encode() not in model.last_body]:
        sys.exit(f"The model never got the result of {missing[0]}.")
    return run, model


def ms_per_step(rig: Rig, steps: Sequence[Step]) -> float:
    _, model = converse(rig, steps)
    return (model.arrivals[-1] - model.arrivals[0]) * 1000 / len(steps)


def measure(rig: Rig, steps: int) -> dict[str, float]:
    reads = [Step("read_file", {"path": source_path(n)}, f"marker_{n}_") for n in range(steps)]
    echoes = [Step("bash", {"command": f"echo shell_''{n}_"}, f"shell_{n}_") for n in range(steps)]
    run, model = converse(rig, [])
    return {
        "Start to first request, ms": (model.arrivals[0] - run.started) * 1000,
        "Peak memory, MB": run.peak_mb,
        "First request, bytes": model.sizes[0],
        "Read step, ms": ms_per_step(rig, reads),
        "Shell step, ms": ms_per_step(rig, echoes),
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--steps", type=positive, default=50, help="reads, or commands, in one conversation")
    options = parser.parse_args()
    with temporary_rig(options.omni, files=options.steps) as rig:
        _warm_up, *samples = (measure(rig, options.steps) for _ in range(options.runs + 1))
    columns = {name: [sample[name] for sample in samples] for name in samples[0]}
    print_conditions(options.runs)
    print_table(
        ("Figure", "Median", "Least", "Most"),
        [(name, *(f"{round(pick(seen), 1):g}" for pick in (median, min, max))) for name, seen in columns.items()],
    )


if __name__ == "__main__":
    main()
