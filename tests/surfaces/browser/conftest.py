"""One browser and one `omni serve` for each module, and a new page and script for each test."""

import pytest
from playwright.sync_api import sync_playwright

from tests.support import ModelServer, Omni
from tests.surfaces.browser.user import CHROMIUM, NO_CHROMIUM, TOKEN, User


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip(NO_CHROMIUM)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def served(browser, tmp_path_factory):
    """An `Omni` that is serving at its `url`."""
    home, project, model = tmp_path_factory.mktemp("user"), tmp_path_factory.mktemp("project"), ModelServer()
    omni = Omni(home / ".omni", project.resolve(), model)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"HOME": home, "OLLAMA_HOST": model.url, "OMNI_SERVER_TOKEN": TOKEN}.items():
            patch.setenv(name, str(value))
        omni.url = omni.start("serve", "--port", "0", "--no-probe").stdout.readline().decode().strip()
    yield omni
    omni.close()
    model.close()


@pytest.fixture
def model(served):
    served.server._script.clear()
    served.server.holding.clear()
    return served.server


@pytest.fixture(scope="module")
def context(browser):
    return browser.new_context(viewport={"width": 1100, "height": 700})


@pytest.fixture
def visitor(context, served, model):
    """Has not signed in. The test fails if the page raises an error or breaks its content security policy."""
    user = User(context.new_page(), served.url)
    yield user
    user.page.evaluate("location.protocol === 'http:' && localStorage.clear()")
    user.page.close()
    assert not user.faults


@pytest.fixture
def user(visitor):
    return visitor.sign_in()
