import gzip
import re
import socket
import ssl
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from omni.core.errors import ToolError
from omni.core.messages import Image
from omni.safety.redaction import Redactor
from omni.tools.base import ToolContext
from omni.tools.web import download, pages, route
from omni.tools.web.tool import FetchArgs, web_fetch

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
SECRET = "hunter2/hunter2"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        if self.path == "/silent":
            self.rfile.read()  # until the client leaves
            return
        status, headers, body = self.server.pages[self.path]
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests, self.tls = {}, [], None
        self.url = f"http://127.0.0.1:{self.server_port}"

    def get_request(self):
        connection, address = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection, address

    def add(self, path, body=b"", kind="text/plain", status=200, **headers):
        self.pages[path] = (status, {"Content-Type": kind, **headers}, body)
        return self.url + path


@pytest.fixture
def site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.005,), daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture(autouse=True)
def _no_lookups(monkeypatch):
    real = socket.getaddrinfo

    def getaddrinfo(host, *args, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            raise socket.gaierror("no lookups in tests")
        return real(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)


@pytest.fixture
def fetch():
    redactor = Redactor()
    redactor.learn({"API_KEY": SECRET})

    def fetch(url, offset=0, **options):
        ctx = ToolContext(
            workspace=None, shell=None, may_read=None, redactor=redactor, set_mode=None, seen={}, **options
        )
        return web_fetch.run(FetchArgs(url, offset), ctx)

    return fetch


async def test_html_after_a_redirect(site, fetch):
    page = "<meta charset=cp1252><script>noise</script><h1>Café</h1><a href=next>more</a>"
    url = site.add("/new/page", page.encode("cp1252"), "text/html")
    text = await fetch(site.add("/old", status=302, Location="/new/page", Set_Cookie="a=b"))
    assert text == f"[Redirected to {url}]\n# Café\n\n[more]({site.url}/new/next)"
    assert "Cookie" not in site.requests[1].headers


@pytest.mark.parametrize(
    ("kind", "encoding"),
    [
        ("application/json", "utf-8"),
        ("application/ld+json", "utf-8-sig"),
        ("Text/Plain; charset=ISO-8859-1", "latin-1"),
        ("text/plain; charset=utf-16", "utf-16"),
        ("text/plain; charset=nonsense", "utf-8"),
        ("text/plain; charset=hex", "utf-8"),
        ("", "utf-8"),
    ],
)
async def test_text_passes_through(site, fetch, kind, encoding):
    assert await fetch(site.add("/", '{"<b>": "é"}\n'.encode(encoding), kind)) == '{"<b>": "é"}\n'


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ({"kind": "application/pdf"}, "application/pdf, not text"),
        ({"kind": "image/png", "body": PNG}, "cannot see"),
        ({"kind": "", "body": PNG}, "binary"),
        ({"status": 404, "kind": "text/html", "body": b"<p>noise"}, "HTTP 404 .* follow its links.$"),
        ({"status": 500, "kind": "application/json", "body": b'"no table"'}, '(?s)HTTP 500 .*"no table"'),
        ({"status": 302}, "HTTP 302"),
        ({"status": 302, "Location": "/"}, "over 10 redirects"),
        ({"status": 302, "Location": "ftp://127.0.0.1/"}, "redirects to must start with http"),
        ({"status": 302, "Location": "http://a:b@127.0.0.1/"}, "password"),
        ({"status": 302, "Location": "http://[bad"}, "not valid"),
        ({"body": b"not gzip", "Content_Encoding": "gzip"}, "broken"),
        ({"body": b"short", "Content-Length": 99}, "broken"),
    ],
)
async def test_failures_are_explained(site, fetch, page, message):
    with pytest.raises(ToolError, match=message):
        await fetch(site.add("/", **page))


@pytest.mark.parametrize("url", ["", "page.html", "file:///a", "http://", "http://127.0.0.1:99999", "http://a\n\ud800"])
async def test_bad_urls(fetch, url):
    with pytest.raises(ToolError, match="Give a whole one"):
        await fetch(url)


async def test_a_dead_server(fetch, dead_url):
    with pytest.raises(ToolError, match="Could not connect"):
        await fetch(dead_url)


async def test_a_silent_server(site, fetch, monkeypatch):
    monkeypatch.setattr(pages, "MAX_SECONDS", 0.1)
    with pytest.raises(ToolError, match="took over"):
        await fetch(site.url + "/silent")


@pytest.mark.parametrize("query", [SECRET, quote(SECRET, safe=""), "[REDACTED-abc123]", "%5BREDACTED-abc123%5D"])
async def test_secrets_are_not_sent(site, fetch, query):
    with pytest.raises(ToolError, match="secret"):
        await fetch(f"{site.url}/?q={query}")
    assert not site.requests


async def test_an_offset_cannot_split_a_secret(site, fetch):
    assert "hunter2" not in await fetch(site.add("/", SECRET.encode()), offset=1)


async def test_an_image_is_attached_with_its_real_type(site, fetch):
    images = []
    assert "attached" in await fetch(site.add("/", PNG, "image/jpeg"), attach=images.append)
    with pytest.raises(ToolError, match="not a PNG"):
        await fetch(site.add("/", b"<html>", "image/png"), attach=images.append)
    assert images == [Image("image/png", PNG)]


async def test_a_long_page_comes_in_parts_from_one_request(site, fetch):
    whole = "".join(f"línea {n} 日本語\n" for n in range(200)) + "語" * 900
    url, parts, offset = site.add("/", whole.encode()), [], 0
    while more := re.search(r"\n\[.*offset=(\d+) for more.\]$", text := await fetch(url, offset, room=500)):
        assert len(text.encode()) <= 500
        parts.append(text[: more.start()])
        offset = int(more[1])
    assert "".join(parts) + text == whole and len(site.requests) == 1
    with pytest.raises(ToolError, match="smaller offset"):
        await fetch(url, len(whole))
    assert await fetch(site.add("/", b"changed")) == "changed"


async def test_only_a_few_pages_are_kept(site, fetch):
    for n in range(pages.KEPT_PAGES + 1):
        await fetch(site.add(f"/{n}", b"old"))
    assert await fetch(site.add("/0", b"new"), offset=1) == "ew"


async def test_size_is_limited_after_decompression(site, fetch, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 1000)
    url = site.add("/", gzip.compress(b"a" * 3_000_000), Content_Encoding="gzip")
    assert await fetch(url) == "a" * 1000 + "\n[Only the first 1,000 bytes were downloaded.]"


async def test_loopback_uses_no_proxy_and_no_netrc(site, fetch, dead_url, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password mine")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("ALL_PROXY", dead_url)
    assert await fetch(site.add("/", b"direct")) == "direct"
    assert "Authorization" not in site.requests[0].headers


async def test_other_hosts_go_through_the_proxy(site, fetch, monkeypatch):
    async def unknown(host):
        return []

    monkeypatch.setattr(route, "_resolve", unknown)
    monkeypatch.setenv("HTTP_PROXY", site.url)
    site.add("http://docs.test/", b"proxied")
    assert await fetch("http://docs.test/") == "proxied"
    monkeypatch.setenv("NO_PROXY", "docs.test")
    with pytest.raises(ToolError, match="not found"):
        await fetch("http://docs.test/")


@pytest.fixture
def certificate(site, tmp_path):
    """Makes the site serve TLS, for the name localhost only."""
    x509 = pytest.importorskip("cryptography.x509")
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    now, day, pem = datetime.now(UTC), timedelta(days=1), serialization.Encoding.PEM
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path = tmp_path / "localhost.pem"
    path.write_bytes(signed.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    site.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    site.tls.load_cert_chain(path)
    return path


async def test_tls_is_verified_by_name_on_the_checked_address(site, fetch, certificate, monkeypatch):
    site.add("/", b"secure")
    host = f"localhost:{site.server_port}"
    with pytest.raises(ToolError, match="No secure connection"):
        await fetch(f"https://{host}/")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert await fetch(f"https://{host}/") == "secure"
    assert site.requests[0].headers["Host"] == host
    with pytest.raises(ToolError, match="No secure connection"):
        await fetch(f"https://127.0.0.1:{site.server_port}/")


def test_importing_the_tool_loads_nothing_heavy():
    code = "import sys, omni.tools.web.tool; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"httpx2", "markdownify", "bs4", "omni.tools.web.pages", "omni.tools.web.guard"} & set(loaded)
