import pytest

from omni.config.options import Options
from omni.session import recall
from omni.session.guarding import make_redactor
from omni.session.setup import load_setup


@pytest.fixture
def typed(omni):
    """Adds lines as one run would, and gives what that run then recalls."""

    def typed(*texts, project=omni.project):
        setup = load_setup(Options(), project)
        history = recall.TypedLines(setup, make_redactor(setup))
        for text in texts:
            history.add(text)
        return history.lines

    return typed


def test_lines_outlast_a_run_privately_once_each_and_in_their_own_project(omni, typed):
    typed("one", "two\nlines", " ", "one")
    typed("elsewhere", project=omni.write("../other/a").parent)
    assert typed() == ["two\nlines", "one"]
    assert (omni.home / "history.jsonl").stat().st_mode & 0o777 == 0o600


def test_a_key_is_recalled_in_this_run_but_never_saved(omni, typed, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-test-0123456789abcdefghij")
    assert typed(f"use {key}") == [f"use {key}"]
    assert typed()[0].startswith("use ") and key not in omni.read(omni.home / "history.jsonl")


def test_nothing_is_saved_with_traces_off(omni, typed):
    omni.configure(storage={"tracesEnabled": False})
    assert typed("one") == ["one"] and not (omni.home / "history.jsonl").exists()


@pytest.mark.parametrize("damage", [b"\xff\0\n[]\n", b'{"text": 1}\n', b'{"project": "/cut sho'], ids=repr)
def test_damage_costs_no_other_line(omni, typed, damage):
    typed("one")
    with (omni.home / "history.jsonl").open("ab") as file:
        file.write(damage)
    typed("two")
    assert typed() == ["one", "two"]


def test_a_file_that_cannot_be_written_is_no_fault(omni, typed):
    (omni.home / "history.jsonl").mkdir(parents=True)
    assert typed("one") == ["one"]


def test_the_oldest_lines_go_and_a_huge_one_is_not_saved(omni, typed, monkeypatch):
    monkeypatch.setattr(recall, "MAX_FILE_BYTES", 4000)
    lines = [f"line {number}" for number in range(100)]
    typed(*lines, "x" * (recall.MAX_LINE_CHARACTERS + 1))
    kept = typed()
    assert kept and kept == lines[-len(kept) :] and (omni.home / "history.jsonl").stat().st_size <= 4000
