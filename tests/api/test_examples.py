import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from omni import api
from tests.support import PATIENCE, call

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def example(omni):
    omni.configure(policy={"strategy": "full"}, agents={"critic": {"enabled": False}})

    def run(name, *arguments, typed=""):
        command = [sys.executable, ROOT / "examples" / f"{name}.py", *arguments]
        done = subprocess.run(command, cwd=omni.project, input=typed, capture_output=True, text=True, timeout=PATIENCE)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


def test_run_a_task(example, server):
    server.script(call("write_file", path="a.txt", content="hi"), "Wrote it.")
    assert example("run_a_task", "go") == "Wrote it.\nChanged: a.txt\n"


def test_follow_events(example, omni, server):
    server.script(call("bash", command="touch made"), "Made it.")
    assert example("follow_events", "go", typed="y\n").endswith("Made it.\n[done]\n") and omni.read("made") == ""


def test_add_a_tool(example, omni, server):
    server.script(call("read_ticket", number=7), call("write_file", path="vendor/x", content=""), "The discount.")
    assert example("add_a_tool", "go") == "The discount.\n" and not (omni.project / "vendor").exists()
    assert "ignores the discount" in server.chats[-1].text and "not ours" in server.chats[-1].text


def test_add_a_provider(example):
    program = shlex.join([sys.executable, "-c", "import sys; print('User: quince' in sys.stdin.read())"])
    assert example("add_a_provider", program, "quince").strip() == "True"


@pytest.mark.parametrize("page", ["writing-a-tool.md", "writing-a-provider.md"])
async def test_the_manuals_plugins_load(omni, server, page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL):
        exec(code, names)
        server.script("Hello.")
        model = "parrot:polly" if names["plugin"].providers else None
        async with api.open(omni.project, model=model, strategy="full", plugins=[names["plugin"]]) as conversation:
            assert (await conversation.run("hi")).status == "done"
    assert names


def test_the_reference_is_up_to_date():
    """UPDATE_SNAPSHOTS=1 rewrites it."""
    made = subprocess.check_output([sys.executable, "-X", "utf8", ROOT / "scripts/reference.py"]).decode()
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (ROOT / "docs/reference.md").write_text(made, "utf-8")
    assert (ROOT / "docs/reference.md").read_text("utf-8") == made
