"""An MCP server written by hand, so that it can misbehave: `shop.py TOOLS [QUIRK...]` serves it on stdio."""

import json
import os
import signal
import subprocess
import sys
import time

ITEM = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}
EXTRAS = ("returns", "environment", "hang", "die", "restock", "cancelled")
PAGE = 40


class Shop:
    def __init__(self, size, quirks=(), send=None):
        self.quirks, self.send, self.cancelled = quirks, send, []
        self.tools = [
            {"name": f"price_{n}", "description": f"The price in shop {n}.", "inputSchema": ITEM} for n in range(size)
        ]
        if "extras" in quirks:
            self.tools += [{"name": name, "inputSchema": {}} for name in EXTRAS]
            self.tools.append({"name": "as_task", "inputSchema": ITEM, "execution": {"taskSupport": "required"}})

    def answer(self, message):
        method, params = message.get("method"), message.get("params") or {}
        if method == "notifications/cancelled":
            self.cancelled.append(params["requestId"])
        if "id" not in message or "silent" in self.quirks or params.get("name") == "hang":
            if params.get("name") == "hang":
                progress = {"progressToken": params["_meta"]["progressToken"], "progress": 1, "total": 2}
                self.send({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress})
            return None
        try:
            outcome = {"result": self.result(method, params)}
        except LookupError as error:
            outcome = {"error": {"code": -32601, "message": f"unknown: {error}"}}
        return {"jsonrpc": "2.0", "id": message["id"], **outcome}

    def result(self, method, params):
        if method == "initialize":
            has = {"tools": {"listChanged": True}, **({"resources": {}} if "no-lists" in self.quirks else {})}
            return {"protocolVersion": "2025-06-18", "capabilities": has, "serverInfo": {"name": "s", "version": "1"}}
        if method == "tools/list":
            start = int(params.get("cursor") or 0)
            more = {"nextCursor": str(start + PAGE)} if start + PAGE < len(self.tools) else {}
            return {
                "tools": self.tools[start : start + PAGE],
                **({"nextCursor": "0"} if "loop" in self.quirks else more),
            }
        if method == "tools/call":
            return self.call(params["name"], params["arguments"])
        raise KeyError(method)

    def call(self, name, arguments):
        match name:
            case "returns":
                return arguments
            case "environment":
                text = json.dumps({**os.environ, "cwd": os.getcwd()})
            case "die":
                sys.exit("Error: out of quinces")
            case "cancelled":
                text = str(len(self.cancelled))
            case "restock":
                self.tools = [*self.tools[1:], *({"name": one, "inputSchema": {}} for one in arguments["names"])]
                self.send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
                text = "done"
            case _:
                text = f"{name}: {arguments['item']} costs 4"
        return {"content": [{"type": "text", "text": text}]}


def main(size, *quirks):
    def send(message):
        if "noisy" in quirks:
            sys.stdout.buffer.write(b'a stray line\n\xff\xfe\n{"level": "info"}\nno line end')
            print("x" * 400_000, "\non stderr", file=sys.stderr, flush=True)
        sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
        sys.stdout.buffer.flush()

    if "stubborn" in quirks:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "parent" in quirks:
        subprocess.Popen(["sleep", "60"], close_fds=False, stdin=subprocess.DEVNULL)
    while "slow" in quirks and not os.path.exists("go"):
        time.sleep(0.01)
    shop = Shop(int(size), quirks, send)
    for line in sys.stdin:
        open("asked", "w").close()
        if answer := shop.answer(json.loads(line)):
            send(answer)
    if "stubborn" in quirks:
        time.sleep(60)


if __name__ == "__main__":
    main(*sys.argv[1:])
