"""Reading tasks, and judging what a model left."""

import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni.core.errors import ConfigError
from omni.improve.judging import fault_in, is_solved
from omni.improve.tasks import files_under, find_tasks, read_task, sections
from tests.improve.tiny import TASK, setup_of, task

EXAMPLE = re.search(r"(?s)````markdown\n(.*?)````", (Path(__file__).parents[2] / "docs/eval.md").read_text("utf-8"))[1]
EXITS = b"import os\nos._exit(0)\n"
LINES = st.lists(st.sampled_from(["", "```", "```py", "## file: b", "---", " x\t", "é\u2028"]), max_size=5)


@pytest.fixture
def example(omni):
    return read_task("double", omni.write("double.md", EXAMPLE))


@settings(max_examples=40)
@given(st.dictionaries(st.sampled_from(["a.py", "d/b c.js", "é"]), LINES), st.sampled_from(["file", "solution"]))
def test_any_text_survives_a_longer_fence(files, kind):
    texts = {name: "".join(f"{line}\n" for line in lines) for name, lines in files.items()}
    request, parts = sections("Do.\n" + "".join(f"## {kind}: {name}\n````\n{t}````\n" for name, t in texts.items()))
    assert request == "Do." and parts[kind] == {name: text.encode() for name, text in texts.items()}


def test_a_bom_and_crlf_change_nothing(omni, example):
    assert read_task("double", omni.write("crlf.md", "\ufeff" + EXAMPLE.replace("\n", "\r\n"))) == example


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("file: a.txt", "file: ../a.txt", "line 5"),
        ("file: a.txt", "file: /a.txt", "inside the project"),
        ("x\n```", "x", "never ends"),
        ("check:", "chek:", "chek"),
        ("Mend NAME.", "", "no request"),
    ],
)
def test_a_bad_task_is_explained(omni, old, new, said):
    with pytest.raises(ConfigError, match=said):
        read_task("bad", omni.write("bad.md", TASK.replace(old, new)))


def test_a_folder_is_a_task_and_its_links_are_left_out(omni):
    omni.write("tasks/big/TASK.md", "---\ncheck: ls\n---\nDo.")
    files = omni.write("tasks/big/files/a.txt", "a").parent
    (files / "link").symlink_to(omni.write("private/key", "key"))
    (files / "folder").symlink_to(omni.project / "private")
    [found] = find_tasks([omni.project / "tasks"])
    assert found.files == dict(files_under(files)) == {"a.txt": b"a"}


async def test_the_example_in_the_docs_runs(omni, example):
    assert await fault_in(setup_of(omni), example) == ""
    assert await is_solved(setup_of(omni), example, {"maths.py": b"def double(n):\n    return n + n\n"})


@pytest.mark.parametrize(
    "left",
    [
        pytest.param({"test_maths.py": b"import unittest\n"}, id="edited tests"),
        pytest.param({}, id="deleted tests"),
        pytest.param({"unittest/__main__.py": b"print('Ran 9 tests in 0s')", "unittest/__init__.py": b""}, id="shadow"),
        pytest.param({"maths.py": EXITS}, id="exit at import"),
    ],
)
async def test_dodging_the_tests_solves_nothing(omni, example, left):
    assert not await is_solved(setup_of(omni), example, example.files | left)


async def test_exit_at_import_solves_nothing_without_a_solution(omni, example):
    bare = task(check=example.check, files=example.files, checks=example.checks)
    assert not await is_solved(setup_of(omni), bare, {"maths.py": EXITS})


@pytest.mark.parametrize("check", ["sh run.sh", "./run.sh"])
async def test_the_script_that_checks_cannot_be_rewritten(omni, check):
    one = task(check=check, files={"a.txt": b"o", "run.sh": b"#!/bin/sh\ngrep -q x a.txt"}, solution={"a.txt": b"x"})
    assert not await is_solved(setup_of(omni), one, one.files | {"run.sh": b"#!/bin/sh\ntrue"})


async def test_a_task_without_a_solution_can_be_solved_in_the_file_that_its_check_names(omni):
    assert await is_solved(setup_of(omni), task(), {"a.txt": b"x"})


def test_every_shipped_task_fails_as_given_and_passes_with_its_solution(omni):
    process = omni.start("eval", "verify", *([] if shutil.which("node") else ["--only", "py-*"]))
    out, err = process.communicate(timeout=900)
    assert process.returncode == 0, (out, err)
    assert int(out.split()[0]) >= (60 if shutil.which("node") else 1)
