"""Who may use the server. Every connection is to loopback: other names are only ever in a header."""

import re
import stat
import time

import pytest
from websockets.exceptions import InvalidStatus

from omni.config.paths import find_paths
from omni.core.errors import ConfigError
from omni.surfaces.server import access
from omni.surfaces.server.access import Access, token_for
from tests.surfaces.server.client import TOKEN, Client, request

GUARDED = ("/health", "/version", "/api/schema", "/api/sessions", "/api/sessions/1", "/api/render", "/ws", "/nothing")


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def refusal(served, **options):
    with pytest.raises(InvalidStatus) as caught:
        served.socket(**options)
    return caught.value.response.status_code


@pytest.mark.parametrize("headers", [{}, bearer(""), bearer(TOKEN[:-1]), bearer("é"), {"Authorization": TOKEN}])
def test_every_route_needs_the_token(served, headers):
    for path in GUARDED:
        for body in (None, b"[]"):
            response = served.http(f"{path}?token={TOKEN}", body, headers)
            assert (response.status, list(response.data)) == (401, ["error"]), path
    assert served.http("/api/sign-in", b"", headers).status == 401
    assert refusal(served, headers=headers) == 401
    assert refusal(served, headers=headers, subprotocols=["omni", "omni.key.wrong"]) == 401


def test_only_the_page_is_public(served):
    page = served.http("/", headers={})
    assert page.status == 200 and "default-src 'none'" in page.headers["content-security-policy"]
    assert served.http("/static/index.html", headers={}).status == 200
    for path in ("../app.py", "%2e%2e/app.py", "../../version", "%00", "x" * 5000):
        assert served.http(f"/static/{path}", headers={}).status == 404, path
    assert refusal(served, path="/static/index.html", headers={}) == 401


@pytest.mark.parametrize("path", ["/", "/health", "/static/index.html"])
def test_no_other_path_is_a_websocket(served, path):
    assert refusal(served, path=path) == 404


def test_a_key_opens_every_route_but_makes_no_more_keys(served):
    key = served.http("/api/sign-in", b"").data["key"]
    assert key != TOKEN and served.http("/health", headers=bearer(key)).data == {"status": "ok"}
    socket = served.socket(headers={}, subprotocols=["omni", f"omni.key.{key}"], origin=served.url)
    assert socket.subprotocol == "omni" and Client(socket).hello["type"] == "server.hello"
    assert served.http("/api/sign-in", b"", bearer(key)).status == 401


@pytest.mark.parametrize("host", ["other.test", "localhost.other.test", "127.0.0.1.other.test"])
def test_a_foreign_host_is_refused_even_with_the_token(served, host):
    for path in ("/", "/health"):
        assert served.http(path, headers=served.bearer | {"Host": f"{host}:{served.port}"}).status == 403
    assert refusal(served, host=host) == 403


@pytest.mark.parametrize("origin", ["http://other.test", "null", "http://127.0.0.1", "http://127.0.0.1:1"])
def test_a_foreign_origin_is_refused_even_with_the_token(served, origin):
    for path, body in (("/health", None), ("/api/sign-in", b"")):
        response = served.http(path, body, served.bearer | {"Origin": origin})
        assert response.status == 403 and "access-control-allow-origin" not in response.headers
    assert refusal(served, origin=origin) == 403


@pytest.mark.parametrize("host", ["localhost", "[::1]", "proxy.test"])
def test_the_servers_own_names_are_accepted(served, host):
    named = f"{host}:{served.port}"
    assert served.http("/health", headers=served.bearer | {"Host": named, "Origin": f"https://{named}"}).status == 200
    assert Client(served.socket(host=host, origin=f"http://{named}")).hello["type"] == "server.hello"


@pytest.mark.parametrize(
    ("bound", "host", "is_ours"),
    [
        ("127.0.0.1", "LOCALHOST:80", True),
        ("127.0.0.1", "192.0.2.7:80", False),
        ("127.0.0.1", "0.0.0.0:80", False),
        ("127.0.0.1", "", False),
        ("127.0.0.1", "other.test@localhost", False),
        ("127.0.0.1", "localhost:80:80", False),
        ("0.0.0.0", "192.0.2.7:80", True),
        ("::", "[2001:db8::7]:80", True),
        ("0.0.0.0", "other.test", False),
        ("Box.test", "box.test:80", True),
    ],
)
def test_which_hosts_are_ours(bound, host, is_ours):
    assert (Access(TOKEN, [bound]).objection({"host": host}) == "") is is_ours


def test_a_ticket_is_no_key_and_expires(monkeypatch):
    gate = Access(TOKEN, [])
    ticket, late = gate.ticket(), time.monotonic() + access.TICKET_SECONDS + 1
    assert not gate.admits({"authorization": f"Bearer {ticket}"})
    monkeypatch.setattr(time, "monotonic", lambda: late)
    assert gate.key_for(ticket) is None


def test_the_oldest_key_makes_way():
    gate = Access(TOKEN, [])
    keys = [gate.key_for(TOKEN) for _ in range(access.MAX_KEYS + 1)]
    assert [gate.admits({"authorization": f"bearer {key}"}) for key in keys[:2]] == [False, True]


def test_which_tokens_will_do(omni):
    paths = find_paths(omni.project, {})
    assert token_for(paths, {"OMNI_SERVER_TOKEN": " short\n"}, "::1") == "short"
    for token, host, words in (("short", "0.0.0.0", "16"), ("short", "", "16"), ("a b", "::1", "no spaces")):
        with pytest.raises(ConfigError, match=words):
            token_for(paths, {"OMNI_SERVER_TOKEN": token}, host)
    omni.write(paths.server_token, "\n")
    with pytest.raises(ConfigError, match="not empty"):
        token_for(paths, {}, "::1")


def test_a_terminal_gets_a_link_that_works_once_and_a_private_token_is_made(omni):
    terminal = omni.terminal("serve", "--port", "0")
    terminal.expect("#ticket=")
    terminal.expect("\n")
    port, ticket = re.search(r"http://127\.0\.0\.1:(\d+)/#ticket=(\S+)", terminal.screen).groups()
    first, second = (request(int(port), "/api/sign-in", b"", bearer(ticket)) for _ in range(2))
    assert (first.status, second.status) == (200, 401)
    file = omni.home / "server-token"
    token = file.read_text().strip()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and len(token) >= 32
    assert all(request(int(port), "/health", None, bearer(one)).status == 200 for one in (token, first.data["key"]))
    terminal.type("\x03")
    assert terminal.wait() == 0 and token not in terminal.screen
    assert token_for(find_paths(omni.project, {}), {}, "127.0.0.1") == token


def test_the_token_reaches_no_command_model_or_trace(served, model):
    """`Served.stop` looks for it in stdout and stderr."""
    client = served.open()
    [result] = client.say("!env | cut -d= -f1").of("tool.result")
    assert "PATH" in result["output"] and "OMNI_SERVER_TOKEN" not in result["output"]
    assert client.say(f"I pasted {TOKEN} by mistake.").end["status"] == "done"
    trace = (served.omni.home / "traces" / f"{client.session}.jsonl").read_text()
    assert "by mistake" in trace and TOKEN not in trace + str(client.frames) + model.chats[-1].text
