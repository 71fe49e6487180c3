"""What tests stand on: a scripted model server, and a throwaway home and project. Only the model is not real.

The fixtures in `tests/conftest.py` are `server`, a `ModelServer`, and `omni`, an `Omni` whose OLLAMA_HOST is that
server. Script the replies, run Omni, then look at its events, at the files and at what the server was sent:

    async def test_in_this_process(omni, server):
        omni.write("a.txt", "hello")
        server.script(call("read_file", path="a.txt"), "It says hello.")
        events = await omni.turn("What is in a.txt?")
        assert events.results[0].output == "hello" and events.end.status == "done"
        assert server.chats[1].messages[-1]["role"] == "tool"

    def test_as_a_process(omni, server):
        server.script(Refusal(503), "Done.")
        run = omni.run("-p", "go", "--json", *server.openai_flags)
        assert run.code == 0 and run.events.of("model.retry")

`omni.session(attended=True)` holds a conversation with questions, `omni.tool(...)` makes one call, `omni.start(...)`
leaves a process running, and `omni.terminal(...)` starts one on a pty. Each skips the probe unless `probe=True`.
"""

from tests.support.harness import Chat, Events, Omni, Run
from tests.support.processes import PATIENCE, Lifeline, Terminal, until
from tests.support.server import Call, Model, ModelServer, Raw, Refusal, Reply, Seen, call

__all__ = [
    "PATIENCE",
    "Call",
    "Chat",
    "Events",
    "Lifeline",
    "Model",
    "ModelServer",
    "Omni",
    "Raw",
    "Refusal",
    "Reply",
    "Run",
    "Seen",
    "Terminal",
    "call",
    "until",
]
