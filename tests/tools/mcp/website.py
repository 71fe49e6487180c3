"""The shop over loopback HTTP, with an authorisation server of its own."""

import json
import secrets
import threading
from base64 import urlsafe_b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.tools.mcp.shop import Shop


class Website(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url, self.shop = f"{self.origin}/mcp", Shop(2)
        self.guarded, self.is_down, self.call_scope, self.forgotten_status = False, False, None, 404
        self.sessions, self.tokens, self.logins, self.grants, self.headers_seen = set(), {}, [], [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=None, **headers):
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Type": "application/json", "Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_DELETE(self):
        self.reply(200)

    def do_GET(self):
        site, address = self.server, urlsplit(self.path)
        if address.path.startswith("/.well-known/oauth-protected-resource"):
            self.reply(200, {"resource": site.url, "authorization_servers": [site.origin]})
        elif address.path == "/.well-known/oauth-authorization-server":
            names = {"authorization": "authorize", "token": "token", "registration": "register"}
            endpoints = {f"{name}_endpoint": f"{site.origin}/{path}" for name, path in names.items()}
            self.reply(200, {"issuer": site.origin, "code_challenge_methods_supported": ["S256"], **endpoints})
        elif address.path == "/authorize":
            site.logins.append(query := dict(parse_qsl(address.query)))
            self.reply(302, Location=f"{query['redirect_uri']}?{urlencode({'code': 'c', 'state': query['state']})}")
        else:
            self.reply(405)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.server.is_down:
            return
        if self.path == "/register":
            self.reply(201, {**json.loads(body), "client_id": "omni", "token_endpoint_auth_method": "none"})
        elif self.path == "/token":
            self.grant(dict(parse_qsl(body)))
        elif self.path == "/mcp":
            self.serve(json.loads(body))
        else:
            self.reply(404)

    def grant(self, form):
        site = self.server
        site.grants.append(form["grant_type"])
        if form["grant_type"] == "authorization_code":
            proof = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
            assert proof == site.logins[-1]["code_challenge"]
        token = secrets.token_hex(16)
        site.tokens[f"Bearer {token}"] = site.logins[-1].get("scope", "").split() if site.logins else []
        self.reply(200, {"access_token": token, "token_type": "Bearer", "refresh_token": "r", "expires_in": 3600})

    def serve(self, message):
        site, method = self.server, message.get("method")
        site.headers_seen.append(self.headers)
        scopes = site.tokens.get(self.headers["Authorization"])
        if site.guarded and scopes is None:
            return self.reply(401, WWW_Authenticate="Bearer")
        if site.call_scope and method == "tools/call" and site.call_scope not in scopes:
            return self.reply(403, WWW_Authenticate=f'Bearer error="insufficient_scope", scope="{site.call_scope}"')
        if method == "initialize":
            site.sessions.add(session := secrets.token_hex(8))
            return self.reply(200, site.shop.answer(message), Mcp_Session_Id=session)
        if self.headers["Mcp-Session-Id"] not in site.sessions:
            return self.reply(site.forgotten_status)
        answer = site.shop.answer(message)
        return self.reply(200 if answer else 202, answer)
