"""One process covers it all, since importing litellm takes seconds."""

import json

from tests.providers.services import KEY, Anthropic, error
from tests.support import Call, Refusal, Reply, call

WATCH = """
import sys
def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect") and "127.0.0.1" not in str(arguments):
        print("LEFT LOOPBACK", arguments, file=sys.stderr)
        raise OSError("not loopback")
sys.addaudithook(watch)
"""


def test_providers_through_litellm(omni, server):
    claude = Anthropic()
    variables = f"DEEPSEEK_API_KEY=saved-key\nANTHROPIC_API_KEY={KEY}\nANTHROPIC_API_BASE={claude.url}\n"
    omni.write(omni.home / ".env", variables)
    omni.write("a", "alpha")
    server.key = "saved-key"
    looking = call("read_file", path="a")
    looking.reasoning = "Let me ponder."
    server.script(Refusal(429, "Slow down"), looking, "It says alpha.")
    claude.enforce = lambda seen, body: claude.check_thinking(body, body.get("thinking", {}))
    claude.signature = lambda body, index, thought: f"signed {thought}"
    spent = error(400, type="invalid_request_error", message="Your credit balance is too low")
    claude.script(Reply(calls=[Call("glob", {"pattern": "*"})], reasoning="Now me."), "Claude is done.", spent)
    lines = "go\n/model litellm:nobody/x\n/model litellm:anthropic/claude-sonnet-5-5\nagain\nmore\n"
    flags = ["--plain", "--model", "deepseek:unlisted", "--base-url", f"{server.url}/v1", "--strategy", "full"]
    try:
        run = omni.run(*flags, "--think", "high", piped=lines, before=WATCH)
    finally:
        claude.close()
    shown = run.out + run.err
    for words in ("limiting requests", "It says alpha.", "no provider 'nobody'", "Claude is done.", "no quota"):
        assert words in shown, shown
    assert not any(noise in shown for noise in ("LEFT LOOPBACK", "Give Feedback", "Warning")), shown
    assert server.chats[-1].body["tools"] and server.chats[-1].messages[2]["reasoning_content"] == "Let me ponder."
    sent = json.dumps(claude.served[1])
    assert "signed Now me." in sent and "cache_control" in sent and not claude.broken
