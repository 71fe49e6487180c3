"""A person at the page of a real `omni serve`."""

import shutil
import socket
import threading
from contextlib import suppress

from playwright.sync_api import expect

from tests.support import PATIENCE

TOKEN = "a-token-for-the-browser-tests"
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
NO_CHROMIUM = "the browser tests need Chromium on PATH"

expect.set_options(timeout=PATIENCE * 1000)


class Relay:
    """Carries connections to a port of ours, until it is cut."""

    def __init__(self, port):
        self.is_cut = self.swallows = False
        self._port, self._sockets = port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_cut = True
        while self._sockets:
            with suppress(OSError), self._sockets.pop() as one:
                one.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.is_cut = self.swallows = False

    def close(self):
        self.cut()
        with suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if self.is_cut:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if not self.swallows:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


class User:
    def __init__(self, page, url):
        self.page, self.url, self.keys = page, url, page.keyboard
        self.prompt = page.get_by_role("textbox", name="Prompt")
        self.log, self.question = page.locator("#transcript"), page.locator("#question")
        self.faults, self.requests = [], []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda said: "Content Security Policy" in said.text and self.faults.append(said.text))
        page.on("request", lambda request: self.requests.append(request.url))

    def sign_in(self, url=None):
        self.page.goto(f"{url or self.url}/#ticket={TOKEN}")  # the token is as good as a ticket
        expect(self.page.locator("#usage")).to_contain_text("%")
        return self

    def say(self, text):
        self.prompt.fill(text)
        self.prompt.press("Enter")

    def choose(self, label):
        self.question.get_by_role("button", name=label, exact=True).click()

    def sees(self, text):
        expect(self.log).to_contain_text(text)

    def sees_turns_end(self, count=1):
        expect(self.page.locator("#transcript > .ending")).to_have_count(count)
