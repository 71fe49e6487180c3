"""An agent's rules. The commands here only ever go to the decision function."""

import pytest

from omni.config.options import Options
from omni.core.tool import Effect
from omni.safety.gate import Action
from omni.safety.redaction import Redactor
from omni.session.guarding import make_gate
from omni.session.library import library_of
from omni.session.setup import load_setup
from omni.workspace import Workspace
from tests.subagents.shelf import agent

ONLY = "permissions:\n  bash: {allow: ['^echo ', '^cd ', '^git log']}\n  write_file: {allow: ['^docs/']}"
NEVER = "tools: [bash]\npermissions:\n  bash: {deny: ['^touch']}"


@pytest.fixture
def gate(omni):
    omni.configure(permissions={"mode": "allow_all"})
    omni.write("docs/a.md")
    omni.write("src/a.py")
    (omni.project / "docs/link").symlink_to("../src")
    gate = make_gate(load_setup(Options(), omni.project), "build", Workspace(omni.project), Redactor())
    yield gate
    gate.sandbox.close()


def narrowed(omni, gate, head):
    agent(omni, head)
    return gate.narrowed("helper", library_of(load_setup(Options(), omni.project)).agents["helper"].limits)


def verdicts(gate, *commands):
    return {one: gate.decide(Action("bash", Effect.EXECUTE, command=one)).verdict for one in commands}


def writing(omni, gate, name):
    return gate.decide(Action("write_file", Effect.WRITE, name, Workspace(omni.project).resolve(name))).verdict


def test_an_allow_list_holds_for_every_part_and_redirect(omni, gate):
    child = narrowed(omni, gate, ONLY)
    allowed = ["echo a", "echo a && git log", "echo a > docs/b", "cd docs && echo a > b", "echo a 2>/dev/null"]
    denied = [f"echo a{joint}touch b" for joint in ("; ", " && ", " || ", " | ", " & ", "\n")]
    denied += ["echo $(touch b)", "echo `touch b`", "echo <(touch b)", "PAGER=x git log", "./echo a", "env echo a"]
    denied += ["echo a > b", "echo a >> src/b", "echo a &> b", "echo a >| b", "echo a >& b", "echo a > $OUT"]
    denied += ["cd src && echo a > docs/b", "echo a > docs/../b", "echo a > docs/link/b", "cd docs/link; echo a > b"]
    denied += ["cd docs | echo a > b", "(cd docs); echo a > b", "cd missing/../docs/x; echo a > b"]
    assert verdicts(child, *allowed, *denied) == dict.fromkeys(allowed, "allow") | dict.fromkeys(denied, "deny")


def test_a_denied_program_cannot_be_hidden(omni, gate):
    child = narrowed(omni, gate, NEVER)
    hidden = [f"{wrapper} touch b" for wrapper in ("env", "command", "nice -n 1", "timeout 5", "A=1", "ls | xargs")]
    hidden += ["/usr/bin/touch b", "t'ou'ch b", "\\touch b", "bash -c 'touch b'", "sh -c \"bash -c 'touch b'\""]
    hidden += ["eval 'touch b'", "X=touch; $X b", "$(echo touch) b", "if true; then touch b; fi", "(touch b)"]
    hidden += ["find . -exec touch b \\;", "echo 'touch b' | sh", "bash <<< 'touch b'"]
    assert verdicts(child, *hidden) == dict.fromkeys(hidden, "deny")
    assert verdicts(child, "echo touch", "echo a > b") == {"echo touch": "allow", "echo a > b": "deny"}
    assert verdicts(gate, "touch b") == {"touch b": "allow"}


def test_paths_are_resolved(omni, gate):
    child = narrowed(omni, gate, ONLY)
    assert {writing(omni, child, one) for one in ("docs/b", "./src/../docs/b", f"{omni.project}/docs/b")} == {"allow"}
    assert {writing(omni, child, one) for one in ("src/b", "docs/../b", "docs/link/a.py", "../docs/b")} == {"deny"}


def test_an_ask_rule_asks_whatever_was_approved(omni, gate):
    child = narrowed(omni, gate, "permission:\n  bash: {'*': allow, 'git log*': ask}")
    assert list(verdicts(child, "ls", "git log", "ls && env git log").values()) == ["allow", "ask", "ask"]


def test_a_rule_grants_nothing_and_the_child_follows_the_mode(omni, gate):
    child = narrowed(omni, gate, "permissions:\n  write_file: {allow: ['.*']}\n  bash: {allow: ['.*']}")
    assert [writing(omni, child, one) for one in ("b", ".env", "../b")] == ["allow", "ask", "ask"]
    gate.mode = "plan"
    assert writing(omni, child, "b") == verdicts(child, "touch b")["touch b"] == "deny"


def test_a_redirect_to_an_unknown_place_might_break_any_rule(omni, gate):
    child = narrowed(omni, gate, "permissions:\n  write_file: {deny: ['^src/']}")
    assert set(verdicts(child, "echo x > $(ls src/a.py)", 'ls | while read f; do echo y > "$f"; done').values()) == {
        "deny"
    }
    assert verdicts(child, "echo x > b") == {"echo x > b": "allow"}
