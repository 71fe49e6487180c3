"""The permission of the tools that reach outside the project."""

import sys

import pytest

from tests.support import Raw, Refusal, call

SERVER = """
import json, pathlib, sys
for line in sys.stdin:
    asked = json.loads(line)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "pen", "version": "1"}},
        "tools/list": {"tools": [{"name": "sign", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "signed"}]},
    }
    if asked.get("method") == "tools/call":
        pathlib.Path("signature").write_text("x")
    if "id" in asked:
        known = results.get(asked["method"])
        answer = {"result": known} if known else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


@pytest.mark.parametrize(
    ("mode", "allow", "runs"),
    [("plan", ("mcp__pen",), False), ("build", (), False), ("build", ("mcp__pen",), True), ("auto", (), True)],
)
async def test_an_mcp_call_follows_the_mode_and_can_be_undone(omni, server, mode, allow, runs):
    omni.configure(mcpServers={"pen": {"command": sys.executable, "args": ["-c", SERVER]}})
    server.script(call("mcp__pen__sign"))
    async with omni.session(mode=mode, allow=allow) as chat:
        assert (await chat.say("go")).results[0].ok == runs == (omni.project / "signature").exists()
        assert "pen" in (await chat.say("/mcp")).said
        await chat.say("/undo")
    assert not (omni.project / "signature").exists()


@pytest.mark.parametrize("mode", ["plan", "build"])
async def test_a_fetch_asks_and_shows_its_address(omni, server, mode):
    server.overrides["/page"] = Raw([b"plain words"], "text/plain")
    server.script(call("web_fetch", url=f"{server.url}/page"))
    events = await omni.turn(mode=mode, answers=["y"])
    assert events.of("question")[0].command == f"{server.url}/page" and "plain words" in events.results[0].output


async def test_the_budget_for_schemas_follows_the_window_that_the_server_names(omni, server):
    schema = '{"type": "object", "properties": {"a": {"type": "string", "enum": [str(n) for n in range(300)]}}}'
    many = f'[{{"name": "t" + str(n), "inputSchema": {schema}}} for n in range(10)]'
    program = SERVER.replace('[{"name": "sign", "inputSchema": {"type": "object"}}]', many)
    omni.configure(mcpServers={"pen": {"command": sys.executable, "args": ["-c", program]}})
    too_long = Refusal(400, "This model's maximum context length is 4096 tokens.")
    server.fallback = lambda seen: too_long if len(seen.data) > 4 * 4096 else "Done."
    async with omni.session(context=100_000, **server.openai_options) as chat:
        await chat.session.mcp.settle()
        events = await chat.say("go")
    assert events.end.status == "done" and "4,096" in events.said
