import asyncio
import json
import socket

import httpx2
import msgspec
import pytest
import uvicorn
from mcp.server.mcpserver import Context, MCPServer

from omni.config.settings import McpServerSettings
from omni.core.errors import ToolError, UsageError
from omni.tools.mcp.remote import log_in
from tests.support.processes import until


async def sign_in(rig, website, *scopes):
    async def browse(url):
        async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
            await browser.get(url)

    await log_in("shop", msgspec.convert({"url": website.url}, McpServerSettings), rig.paths.home, scopes, browse)


def library():
    server = MCPServer("library", log_level="CRITICAL")
    server.resource("book://one", name="one", description="The first book")(lambda: "Once upon a time")
    server.resource("page://{number}", name="page")(lambda number: f"Page {number}")
    server.prompt("review")(lambda title, tone="kind": f"Review {title}, and be {tone}.")

    @server.tool()
    async def extend(ctx: Context):
        server.add_tool(lambda: "new", name="lend")
        await ctx.notify_tools_changed()
        return "extended"

    return server


def refusing_the_old_handshake(app):
    async def guarded(scope, receive, send):
        if b"mcp-protocol-version" in dict(scope.get("headers", [(b"mcp-protocol-version", b"")])):
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 400})
        return await send({"type": "http.response.body", "body": json.dumps({}).encode()})

    return guarded


@pytest.fixture
async def serve(rig):
    """Runs an SDK server's app in this process."""
    running = []

    async def start(app):
        listener = socket.create_server(("127.0.0.1", 0))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        running.append((server, asyncio.create_task(server._serve([listener]))))
        await until(lambda: server.started)
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield start
    await rig.servers.close()
    for server, task in running:
        server.should_exit = True
        await task


async def test_resources_and_prompts(rig, serve):
    servers = await rig.connect(books={"url": await serve(library().streamable_http_app()) + "/mcp"})
    assert "2 resources: book://one, page://{number}\n  1 prompt: review title [tone]" in servers.status()
    assert rig.offered() == ["find_tools", "read_resource", "mcp__books__extend"]
    assert "books book://one The first book" in await rig.call("read_resource")
    assert await rig.call("read_resource", uri="page://7") == "Page 7"
    with pytest.raises(ToolError, match="one of: books"):
        await rig.call("read_resource", server="other")
    assert await servers.prompt("books", "review", ["Emma"]) == "Review Emma, and be kind."
    assert (
        await servers.prompt("books", "review", ["tone=brief", "Little", "Women"])
        == "Review Little Women, and be brief."
    )
    for server, name, said in [("books", "review", "like this"), ("books", "x", "no prompt x"), ("x", "x", "no MCP")]:
        with pytest.raises(UsageError, match=said):
            await servers.prompt(server, name, [])


async def test_a_server_that_speaks_only_the_newest_protocol(rig, serve):
    url = await serve(refusing_the_old_handshake(library().streamable_http_app()))
    servers = await rig.connect(books={"url": f"{url}/mcp"})
    assert await rig.call("mcp__books__extend") == "extended"
    await until(lambda: "mcp__books__lend" in servers.tools)


async def test_the_older_sse_transport(rig, serve):
    await rig.connect(books={"type": "sse", "url": await serve(library().sse_app()) + "/sse"})
    assert await rig.call("read_resource", uri="book://one") == "Once upon a time"


async def test_headers_are_sent_and_loopback_skips_the_proxy(rig, website, dead_url, monkeypatch):
    for name in ("HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, dead_url)
    await rig.connect({"KEY": "k"}, shop={"url": website.url, "headers": {"Authorization": "Bearer ${KEY}"}})
    assert "costs 4" in await rig.call("mcp__shop__price_0", item="fig")
    assert {headers["Authorization"] for headers in website.headers_seen} == {"Bearer k"}


async def test_failures_say_what_to_check(rig, website, dead_url):
    website.guarded = True
    servers = await rig.connect(
        dead={"url": dead_url},
        astray={"url": f"{website.origin}/other"},
        keyed={"url": website.url, "headers": {"authorization": "wrong"}},
    )
    for said in ("Cannot reach it", "HTTP 404", "HTTP 401", "check its `headers`"):
        assert said in servers.status()


@pytest.mark.parametrize("status", [404, 400])
async def test_a_restarted_server_gets_a_new_session(rig, website, status):
    await rig.connect(shop={"url": website.url})
    website.sessions, website.forgotten_status = set(), status
    assert "costs 4" in await rig.call("mcp__shop__price_0", item="fig")
    assert not rig.warnings
    website.is_down = True
    with pytest.raises(ToolError, match="failed during the call"):
        await rig.call("mcp__shop__price_0", item="fig")
    website.is_down = False
    assert "costs 4" in await rig.call("mcp__shop__price_0", item="fig")


async def test_a_login_reaches_a_running_session_and_is_renewed(rig, website, dead_url, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", dead_url)
    website.guarded = True
    servers = await rig.connect(shop={"url": website.url})
    assert "shop: needs login" in servers.status() and "`omni mcp login shop`" in servers.status()
    assert not website.logins
    await sign_in(rig, website)
    assert "mcp__shop__price_0" in await rig.call("find_tools", query="price")
    website.tokens.clear()
    assert "costs 4" in await rig.call("mcp__shop__price_0", item="fig")
    assert website.grants == ["authorization_code", "refresh_token"]
    assert (rig.paths.home / "oauth.sqlite3").stat().st_mode & 0o777 == 0o600


async def test_a_call_that_needs_more_rights_names_the_scope(rig, website):
    website.guarded, website.call_scope = True, "buy"
    await sign_in(rig, website)
    await rig.connect(shop={"url": website.url})
    with pytest.raises(ToolError, match="omni mcp login shop --scope=buy"):
        await rig.call("mcp__shop__price_0", item="fig")
    await sign_in(rig, website, "buy")
    assert "costs 4" in await rig.call("mcp__shop__price_0", item="fig")


async def test_a_service_account_needs_no_login_but_must_name_its_issuer(rig, website):
    website.guarded = True
    oauth = {"grant": "client_credentials", "clientId": "ci", "clientSecret": "s"}
    servers = await rig.connect(
        shop={"url": website.url, "oauth": {**oauth, "issuer": website.origin}},
        vague={"url": website.url, "oauth": oauth},
    )
    assert "shop: ready" in servers.status() and "needs both `issuer` and `clientId`" in servers.status()
