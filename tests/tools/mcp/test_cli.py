import json
import os
import sys

import pytest

from omni.cli.mcp import main
from omni.core.errors import ConfigError, UsageError


@pytest.fixture
def mcp(omni, monkeypatch, capsys):
    """Runs `omni mcp` in this process, which has already paid for the SDK's import."""
    monkeypatch.chdir(omni.project)

    def run(*arguments):
        return main(list(arguments)), "".join(capsys.readouterr())

    return run


def test_add_and_remove_keep_the_rest_of_the_config(omni, mcp):
    path = omni.configure(model="m", mine={"é": 1})
    mcp("add", "web", "--header", "X-Key: a:b", "http://127.0.0.1/mcp")
    mcp("add", "local", "--env", "A=b=c", "--", "npx", "-y", "--", "--project")
    web = {"type": "http", "url": "http://127.0.0.1/mcp", "headers": {"X-Key": "a:b"}}
    local = {"command": "npx", "args": ["-y", "--", "--project"], "env": {"A": "b=c"}}
    assert json.loads(path.read_text())["mcpServers"] == {"web": web, "local": local}
    with pytest.raises(UsageError, match="already has local"):
        mcp("add", "local", "--", "other")
    mcp("remove", "local")
    assert json.loads(path.read_text()) == {"model": "m", "mine": {"é": 1}, "mcpServers": {"web": web}}


@pytest.mark.parametrize(
    "line",
    [
        "add a",
        "add a npx",
        "add a.b -- x",
        "add a --env A -- x",
        "add a --header A:b -- x",
        "add a http://127.0.0.1 -- x",
        "remove a",
        "login a",
    ],
)
def test_wrong_usage_writes_nothing(omni, mcp, line):
    with pytest.raises(UsageError):
        mcp(*line.split())
    assert not (omni.home / "config.json").exists()


def test_a_broken_config_is_left_as_it_is(omni, mcp):
    path = omni.write(omni.home / "config.json", "{oops")
    with pytest.raises(ConfigError):
        mcp("add", "a", "--", "x")
    assert path.read_text() == "{oops"


def test_a_project_server_does_not_start_before_it_is_trusted(omni, mcp):
    assert "omni trust" in mcp("add", "a", "--project", "--", "touch", "started")[1]
    assert "not trusted" in mcp("list")[1]
    assert not (omni.project / "started").exists()


def test_list_shows_each_state(omni):
    shop = os.path.join(os.path.dirname(__file__), "shop.py")
    omni.configure(mcpServers={"shop": {"command": sys.executable, "args": [shop, "1"]}, "bad": {"command": "false"}})
    run = omni.run("mcp", "list")
    assert (run.code, run.err) == (1, "")
    assert run.out.startswith("shop: ready\n  1 tool: price_0\nbad: failed\n  It exited with code 1.")


def test_only_login_opens_the_browser_and_remove_forgets_it(omni, mcp, website, monkeypatch):
    from urllib.request import urlopen

    monkeypatch.setattr("webbrowser.open", lambda url: urlopen(url).close())
    website.guarded = True
    mcp("add", "shop", website.url)
    assert (omni.home / "config.json").stat().st_mode & 0o777 == 0o600
    assert "needs login" in mcp("list")[1] and not website.logins
    code, said = mcp("login", "shop")
    assert code == 0 and "shop: ready" in said
    mcp("remove", "shop")
    mcp("add", "shop", website.url)
    assert "needs login" in mcp("list")[1]
