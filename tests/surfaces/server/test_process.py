"""Starting, stopping and the limits, each in a process of its own."""

import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

from omni.surfaces.server.rooms import MAX_CONVERSATIONS
from tests.support import Reply, call, until


def test_a_port_in_use(omni):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = omni.run("serve", "--port", taken.getsockname()[1])
    assert (run.code, run.out) == (1, "") and "in use" in run.err and "--port 0" in run.err


async def test_sigterm_saves_everything_and_a_client_catches_up_after_the_restart(serve, server, omni, lifeline):
    served = serve()
    talking, asking, running = (served.open() for _ in range(3))
    server.script("First.", Reply("Second.", hold=threading.Event()), call("write_file", path="a", content="a"))
    talking.say("One.")
    talking.say("Two.", until="model.delta")
    asking.say("Write.", until="question")
    running.say(f"!{lifeline.HOLD}sleep 600", until="tool.start")
    await until(lifeline.is_alive)
    served.stop()
    await until(lifeline.has_ended)
    assert talking.closed() in (1000, 1012) and not (omni.project / "a").exists()

    served = serve()
    again = served.open(**talking.place)
    assert again.hello["after"] == 0 and again.frames.prompts == ["One.", "Two."]
    assert [frame["status"] for frame in again.frames.of("turn.end")] == ["done", "interrupted"]
    assert len(again.frames.of("session.start")) == 1
    assert not served.open(**asking.place).frames.of("question")  # nobody could answer it
    assert again.say("Three.").end["status"] == "done" and "First." in server.chats[-1].text


async def test_a_question_that_nobody_answers_is_refused(serve, server, omni):
    served = serve("--answer-time", "0.01")
    client = served.open()
    server.script(call("write_file", path="a", content="a"), call("ask_user", question="Which?"))
    frames = client.say("Write.")
    assert [frame["choice"] for frame in frames.of("question.answered")] == ["n", "n"]
    refused, asked = (message["content"] for message in server.chats[2].messages if message["role"] == "tool")
    assert "nobody answered" in refused and "nobody answered" not in asked  # which would pass for the user's words
    assert not (omni.project / "a").exists() and served.state_of(client.session) == "idle"


def test_with_no_model_it_says_so_and_goes_on(serve, server, omni):
    models, server.models = server.models, []
    served = serve(before="import signal; signal.signal(signal.SIGHUP, signal.SIG_IGN)")  # as under nohup
    served.process.send_signal(signal.SIGHUP)
    client = served.join()
    assert client.hello["fatal"] and "model" in client.hello["message"] and client.closed() == 1008
    assert served.get("/api/sessions") == {"sessions": []}
    server.models = models
    assert served.open().say("Hello.").end["status"] == "done"
    shutil.rmtree(omni.project)
    assert served.join().hello["fatal"]
    served.stop(signal.SIGINT)


async def test_the_limit_on_conversations(serve, server):
    few_files = "import resource as r; r.setrlimit(r.RLIMIT_NOFILE, (64, r.getrlimit(r.RLIMIT_NOFILE)[1]))"
    served = serve(*server.openai_flags, before=few_files)
    first = served.open()
    first.say("The first.")
    with ThreadPoolExecutor(16) as pool:
        clients = list(pool.map(lambda _: served.join(), range(MAX_CONVERSATIONS + 4)))
    refused = [client.hello["message"] for client in clients if client.hello["type"] == "server.error"]
    assert len(refused) == 5 and f"{MAX_CONVERSATIONS} conversations are in use" in refused[0]
    first.socket.close()
    await until(lambda: served.join().hello["type"] == "server.hello")
    assert served.get(f"/api/sessions/{first.session}")["events"][-1]["type"] == "turn.end"
    served.stop()


async def test_only_a_conversation_with_no_client_and_no_work_is_swept(serve, server):
    served = serve(before="from omni.surfaces.server import rooms; rooms.IDLE_SECONDS = rooms.UNUSED_SECONDS = 0.02")
    watched, busy, empty = (served.open() for _ in range(3))
    server.script(Reply("On and on.", hold=threading.Event()))
    busy.say("Talk.", until="model.delta")
    busy.socket.close()
    empty.socket.close()

    def is_swept():
        threading.Event().wait(0.06)  # each look is a use
        client = served.join(session=empty.session)
        client.socket.close()
        return client.hello["type"] == "server.error"

    await until(is_swept)
    assert all(served.join(**one.place).hello["stream"] == one.hello["stream"] for one in (watched, busy))
