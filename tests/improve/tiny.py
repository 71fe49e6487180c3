"""Tasks that take no time to check, and a model that solves them when its request suits it."""

from omni.config.options import Options
from omni.improve.tasks import Task
from omni.session.setup import load_setup
from tests.support import call

FENCE = "```"
TASK = f"""---
check: grep -q x a.txt
---
Mend NAME.
## file: a.txt
{FENCE}
o
{FENCE}
## solution: a.txt
{FENCE}
x
{FENCE}
"""


def task(name="one", check="grep -q x a.txt", files=None, checks=None, solution=None):
    return Task(name, f"Mend {name}.", check, "fix", False, files or {"a.txt": b"o"}, checks or {}, solution or {})


def write_tasks(omni, *names):
    """Returns the flags that choose them."""
    for name in names:
        omni.write(omni.project.parent / "tasks" / f"{name}.md", TASK.replace("NAME", name))
    return "--tasks", omni.project.parent / "tasks"


def setup_of(omni):
    return load_setup(Options(no_probe=True), omni.project)


def is_opening(seen):
    return bool(seen.body.get("tools")) and all(one["role"] != "assistant" for one in seen.messages)


def able(when=lambda seen: True):
    return lambda seen: call("bash", command="echo x > a.txt") if is_opening(seen) and when(seen) else "Done."
