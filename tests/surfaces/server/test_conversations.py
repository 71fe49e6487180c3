"""Conversations over the WebSocket, and reading them over HTTP."""

import socket
import threading

import pytest

from omni.surfaces.server.wire import MAX_MESSAGE_BYTES
from tests.support import Reply, call, until
from tests.surfaces.server.client import Client


def write(name):
    return call("write_file", path=name, content="text\n")


def numbers(frames):
    return [frame["seq"] for frame in frames]


def test_each_conversation_has_its_own_approvals(served, model):
    clients, questions = [served.open() for _ in range(4)], []
    for number, client in enumerate(clients):
        model.script(write(f"own{number}.txt"))
        questions.append(client.say(f"Write own{number}.", until="question")[-1])
    assert {served.state_of(client.session) for client in clients} == {"asking"}
    clients[0].send("answer", id=questions[1]["id"], choice="y")  # not its own
    for client, question, choice in zip(clients, questions, "anyn", strict=True):
        assert client.answer(question, choice).of("question.answered")[0]["choice"] == choice
    assert sorted(path.name for path in served.omni.project.glob("own*")) == ["own0.txt", "own2.txt"]
    for number, client in enumerate(clients):
        assert client.frames.prompts == [f"Write own{number}."]
        assert numbers(client.frames) == list(range(1, len(client.frames) + 1))
    model.script(write("again0.txt"))
    assert clients[0].say("Again.").end["changed"] == ["again0.txt"]
    model.script(write("again1.txt"))
    assert clients[1].answer(clients[1].say("Again.", until="question")[-1], "n").of("tool.denied")


def test_two_clients_share_a_conversation_and_the_first_answer_counts(served, model):
    one = served.open()
    two = served.open(session=one.session)
    model.script(write("shared.txt"))
    question = one.say("Write it.", until="question")[-1]
    assert two.until("question")[-1] == question
    two.answer(question, "n")
    one.answer(question, "y")
    assert one.frames == two.frames and not (served.omni.project / "shared.txt").exists()


async def test_a_turn_goes_on_with_no_client_and_the_client_catches_up(served, model):
    first, release = served.open(), threading.Event()
    model.script(Reply("One half, and another.", hold=release))
    first.say("Talk.", until="model.delta")
    first.socket.close()
    assert served.state_of(first.session) == "busy"
    release.set()
    await until(lambda: served.state_of(first.session) == "idle")
    second, whole = served.open(**first.place), served.join(session=first.session)
    whole.until("turn.end")
    whole.until("session.idle")
    assert second.hello["after"] == first.place["after"] and first.frames + second.frames == whole.frames
    assert "".join(frame["text"] for frame in whole.frames.of("model.delta")) == "One half, and another."


def test_a_question_waits_for_a_client_to_come_back(served, model):
    first = served.open()
    model.script(write("later.txt"))
    first.say("Write it.", until="turn.start")
    first.socket.close()
    second = served.join(**first.place)
    assert second.answer(second.until("question")[-1], "y").end["changed"] == ["later.txt"]


def test_a_place_that_is_not_known_starts_from_the_top(served):
    first = served.open()
    for wrong in ({"stream": "other"}, *({"after": after} for after in ("999", "-1", "x", "²", "", "9" * 5000))):
        again = served.open(**first.place | wrong)
        assert again.hello["after"] == 0 and again.frames == first.frames


def test_catching_up_across_clear(served):
    client = served.open()
    client.say("Before the clear.")
    old = client.place
    cleared = client.say("/clear")
    assert cleared[0]["type"] == "session.start" and client.session != old["session"]
    assert served.open(session=client.session).frames == cleared
    assert served.open(**old | {"session": client.session}).frames == cleared
    left = served.open(**old)  # a tab that missed the /clear goes on with the conversation that it knew
    assert (left.hello["after"], left.session, left.frames.prompts) == (0, old["session"], ["Before the clear."])


def test_interrupt_and_set_mode_act_during_a_turn(served, model):
    client = served.open()
    model.script(Reply("On and on.", hold=threading.Event()))
    client.say("Talk.", until="model.delta")
    client.send("set_mode", mode="plan")
    client.send("interrupt")
    frames = client.until("session.idle")
    assert frames.of("session.state")[0]["mode"] == "plan" and frames.end["status"] == "interrupted"


def test_quit_closes_that_conversation_for_all_its_clients(served):
    one, other = served.open(), served.open()
    one.say("Before the quit.")
    two = served.join(session=one.session)
    one.send("submit", text="/quit")
    assert [(client.closed(), client.frames[-1]["type"]) for client in (one, two)] == [(1000, "session.quit")] * 2
    assert other.say("Still here?").end["status"] == "done"


def test_a_conversation_that_is_closing_is_opened_anew(served):
    client = served.open()
    client.say("Before the quit.")
    client.say("/quit", until="session.quit")
    tabs = [served.socket(f"/ws?session={client.session}") for _ in range(2)]
    one, two = map(Client, tabs)
    assert one.hello["stream"] == two.hello["stream"] != client.hello["stream"]
    assert one.until("session.idle").prompts == ["Before the quit."]


def test_a_client_that_never_reads_holds_up_nobody_and_has_no_queue(serve, server):
    served = serve(before="from omni.surfaces.server import backlog; backlog.PASSING_BYTES = 1000")
    reader = served.open()
    path = f"/ws?session={reader.session}"
    stuck, leaver, _for_ever = (served.socket(path, receive_buffer=4096, max_queue=1) for _ in range(3))
    for _ in range(6):  # 6 MB of echoes, which is more than a socket holds
        assert len(reader.say("/" + "x" * 1_000_000).of("notice")[0]["text"]) > 1_000_000
    server.script(*(" ".join(f"turn{turn}_{n}" for n in range(400)) for turn in range(3)))
    assert all(reader.say("Talk.").end["status"] == "done" for _ in range(3))
    late = Client(stuck)
    while len(late.frames.of("turn.end")) < 3:
        late.until("turn.end")
    assert late.frames.of("model.reply", "notice") == reader.frames.of("model.reply", "notice")
    assert "turn0" not in str(late.frames.of("model.delta"))  # so nothing was piled up for it
    assert numbers(late.frames) == sorted(set(numbers(late.frames)))
    leaver.socket.sendall(b"\x88\x80\0\0\0\0")  # says goodbye, with its frames still unread
    served.get("/health")
    served.stop()


BAD = ["", "{", "[]", "null", '{"type":"launch"}', '{"type":"submit"}', '{"type":"set_mode","mode":"root"}', b"\xff"]
BAD += ['{"type":"submit","text":"\\ud800"}', '{"type":"turn.end"}', '{"type":"interrupt","x":' + "[" * 100_000]


def test_a_bad_frame_gets_an_error_and_only_its_sender_sees_it(served):
    client = served.open()
    other = served.open(session=client.session)
    for message in BAD:
        client.socket.send(message)
        [error] = client.until("server.error")
        assert not error["fatal"] and len(error["message"]) < 400
    client.socket.send(b'{"type":"submit","text":"As bytes."}')
    assert other.until("session.idle").prompts == ["As bytes."] and not other.frames.of("server.error")


def test_text_that_is_not_utf8_closes_the_socket(served):
    client = served.open()
    client.socket.send(b"\xff", text=True)
    assert client.closed() == 1007


def test_the_limit_on_a_message(served):
    client = served.open()
    client.socket.send('{"type":"set_mode","mode":"plan"}'.ljust(MAX_MESSAGE_BYTES))
    client.until("session.state")
    # Only the frame's head, since unread bytes would make the server reset the connection.
    client.socket.socket.sendall(b"\x81\xff" + (MAX_MESSAGE_BYTES + 1).to_bytes(8) + bytes(4))
    assert client.closed() == 1009
    assert served.open(session=client.session).hello["stream"] == client.hello["stream"]
    assert served.http("/api/render", bytes(MAX_MESSAGE_BYTES + 1)).status == 413


@pytest.mark.parametrize("session", ["nothing", "../../config", "\0"])
def test_an_unknown_conversation_is_a_fatal_error(served, session):
    client = served.join(session=session)
    assert client.hello["fatal"] and "no conversation" in client.hello["message"] and client.closed() == 1008


def test_listing_and_reading(served, model):
    older, newer, empty = (served.open() for _ in range(3))
    model.script("An aardvark.")
    older.say("Name a zoological thing.")
    newer.say("Another zoological thing.")

    def listed(query):
        return [one["id"] for one in served.get(f"/api/sessions?{query}")["sessions"]]

    assert listed("q=zoological") == [newer.session, older.session] and empty.session not in listed("")
    assert listed("limit=1") == [newer.session] and listed("q=%FF%00") == []
    [one] = served.get("/api/sessions?q=AARDVARK+name")["sessions"]
    assert one.items() >= {"title": "Name a zoological thing.", "turns": 1, "state": "idle"}.items()
    stored = served.get(f"/api/sessions/{older.session[-6:]}")
    assert stored["id"] == older.session and stored["events"][-1]["answer"] == "An aardvark."
    assert served.get("/version")["project"] == str(served.omni.project)
    assert served.http("/api/render", b'["*a*", "<b>"]').data == ["<p><em>a</em></p>\n", "<p>&lt;b&gt;</p>\n"]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        *((f"/api/sessions?limit={limit}", None, 400) for limit in ("0", "1001", "x", "%C2%B2")),
        *(("/api/render", body, 400) for body in (b"", b"[1]", b'["\xff"]')),
        *((path, None, 404) for path in ("/api/sessions/nothing", "/api/sessions/..%2Fconfig", "/nothing")),
        ("/health", b"", 405),
    ],
)
def test_a_fault_is_json(served, path, body, status):
    response = served.http(path, body)
    assert response.status == status and response.data["error"]


def test_a_request_that_is_not_http_or_is_cut_short_does_no_harm(served):
    head = f"POST /api/render HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {served.token}\r\n"
    for data in (b"\x16\x03\x01 hello\r\n\r\n", f"{head}Content-Length: 9\r\n\r\n[".encode()):
        with socket.create_connection(("127.0.0.1", served.port)) as line:
            line.sendall(data)
    served.get("/health")
