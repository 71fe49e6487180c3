"""Whole screens, as text and then as styled runs. `UPDATE_SNAPSHOTS=1 scripts/test -k snapshots` rewrites them."""

import os
from contextlib import suppress
from pathlib import Path

import pytest

from omni.surfaces.tui import entries, status
from tests.surfaces.tui.user import call, until

EDIT = call("edit", path="cart.py", old_text="sum(prices)", new_text="round(sum(prices), 2)")
ANSWER = {"text": "The total is now **rounded**:\n\n```python\ntotal([0.1, 0.2])  # 0.3\n```"}


@pytest.fixture(autouse=True)
def _the_same_everywhere(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.parent))
    monkeypatch.setattr(entries, "__version__", "1.0")
    monkeypatch.setattr(entries, "turn_cost", lambda end: f"{end.steps} steps")
    monkeypatch.setattr(status.StatusLine, "_count", lambda *_: None)  # speeds, and sizes that depend on the path
    monkeypatch.setattr(status, "SANDBOX_DELAY_SECONDS", 600)
    (project / "cart.py").write_text("def total(prices):\n    return sum(prices)\n")


def drawn(app):
    strips = [strip.simplify() for strip in app.screen._compositor.render_strips()]
    runs = (
        f"{number:2} {part.text.strip()[:40]!r} {part.style}"
        for number, strip in enumerate(strips, 1)
        for part in strip
        if part.text.strip()
    )
    return "\n".join([*(strip.text.rstrip() for strip in strips), "", *runs, ""])


async def matches(user, name):
    path = Path(__file__).with_name("snapshots") / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        await user.pilot.pause(0.5)
        path.write_text(drawn(user.app), "utf-8")
    expected = path.read_text("utf-8")
    with suppress(AssertionError):  # the comparison below shows the difference
        await until(lambda: drawn(user.app) == expected)
    assert drawn(user.app) == expected


def use_theme(project, name):
    (project.parent / "home").mkdir()
    (project.parent / "home/settings.json").write_text(f'{{"theme": "{name}"}}')


@pytest.mark.parametrize("theme", ["dark", "light"])
async def test_a_finished_turn(start, project, theme):
    use_theme(project, theme)
    async with start(call("read_file", path="cart.py"), EDIT, ANSWER, mode="auto") as user:
        await user.say("Round the total")
        await matches(user, f"turn-{theme}")


async def test_an_approval(start):
    async with start(call("read_file", path="cart.py"), EDIT) as user:
        await user.opens("Round the total", "[y] Yes")
        await matches(user, "approval-dark")


async def test_a_picker(start, project):
    use_theme(project, "light")
    async with start(size=(60, 14)) as user:
        await user.opens("/theme", "▸ light")
        await matches(user, "picker-light")
