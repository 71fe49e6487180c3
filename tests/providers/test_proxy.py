import shutil
import socket
import ssl
import subprocess
from base64 import b64encode

import pytest

from tests.support import ModelServer, Refusal

pytestmark = pytest.mark.usefixtures("quick_retries")
LOGIN = "Basic " + b64encode(b"me:p@ss").decode()


@pytest.fixture(autouse=True)
def _every_name_is_loopback(monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest, **named: resolve("127.0.0.1", *rest, **named))


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl to make a certificate")
    path = tmp_path_factory.mktemp("tls") / "model.pem"
    command = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=model.test -addext subjectAltName=DNS:model.test"
    subprocess.run([*command.split(), "-keyout", path.with_suffix(".key"), "-out", path], check=True)
    return path


@pytest.fixture
def proxy(certificate, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    proxy = ModelServer(tls)
    for name in ("http_proxy", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://me:p%40ss@127.0.0.1:{proxy.port}")
    yield proxy
    proxy.close()


@pytest.fixture
def ask(omni, server):
    async def ask(scheme, host="model.test"):
        return (await omni.turn(model="openai:m", base_url=f"{scheme}://{host}:{server.port}/v1")).end

    return ask


async def test_http_goes_through_the_proxy(ask, server, proxy):
    assert (await ask("http")).status == "done"
    [seen] = proxy.chats
    assert seen.target == f"http://model.test:{server.port}/v1/chat/completions"
    assert seen.headers["proxy-authorization"] == LOGIN and not server.requests


async def test_https_is_tunnelled_and_each_side_sees_only_its_own_secret(ask, server, proxy, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("OPENAI_API_KEY", "the-key")
    assert (await ask("https")).status == "done"
    outer, *_, inner = proxy.requests
    assert (outer.method, outer.target) == ("CONNECT", f"model.test:{server.port}")
    assert (outer.headers["proxy-authorization"], outer.headers.get("authorization")) == (LOGIN, None)
    assert (inner.headers.get("proxy-authorization"), inner.headers["authorization"]) == (None, "Bearer the-key")


async def test_an_unknown_certificate_is_refused_with_the_fix(ask, proxy):
    end = await ask("https")
    assert end.status == "error" and "SSL_CERT_FILE" in end.reason and not proxy.chats


async def test_a_refusing_proxy_is_named(ask, proxy):
    proxy.overrides["CONNECT"] = Refusal(407)
    reason = (await ask("https")).reason
    assert "proxy" in reason and "407" in reason and "p%40ss" not in reason


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "model.test"])
async def test_loopback_and_no_proxy_go_direct(ask, server, proxy, monkeypatch, host):
    monkeypatch.setenv("no_proxy", "other.test,model.test")
    assert (await ask("http", host)).status == "done"
    assert server.chats and not proxy.requests


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_an_unusable_proxy_is_blamed_and_not_bypassed(ask, server, dead_url, monkeypatch, scheme):
    monkeypatch.setenv("all_proxy", dead_url.replace("http", scheme))
    end = await ask("http")
    assert end.status == "error" and "proxy" in end.reason and not server.requests
