"""The destructive commands here only ever go to the decision function."""

import json

import pytest

from omni.config.options import Options
from omni.core.tool import Effect
from omni.safety.gate import Action, Gate
from omni.safety.redaction import Redactor
from omni.session.guarding import make_gate
from omni.session.setup import load_setup
from omni.workspace import Workspace
from tests.support import call

MODES = ["plan", "build", "auto"]


def decide(omni, mode, effect, name, **options):
    workspace = Workspace(omni.project)
    gate = make_gate(load_setup(Options(**options), omni.project), mode, workspace, Redactor())
    try:
        if effect is Effect.EXECUTE:
            return gate.decide(Action("bash", effect, command=name))
        return gate.decide(Action("edit", effect, name, workspace.resolve(name)))
    finally:
        gate.sandbox.close()


@pytest.mark.parametrize("mode", MODES)
def test_no_approval_lifts_a_denial(omni, mode):
    omni.configure(permissions={"mode": "allow_all", "autoAllow": ["bash"]})
    for command in ("rm -rf /", "rm -rf ~", "rm -rf ..", "mkfs.ext4 /dev/sda1", "echo > /dev/sda", ":(){ :|:& };:"):
        assert decide(omni, mode, Effect.EXECUTE, command, allow=("rm",)).verdict == "deny"


def test_only_the_users_own_config_turns_a_denial_into_a_question(omni):
    omni.write(".omni/config.json", '{"permissions": {"denyDestructive": false}}')
    assert decide(omni, "auto", Effect.EXECUTE, "rm -rf ~", trust_project=True).verdict == "deny"
    assert "denyDestructive" in load_setup(Options(trust_project=True), omni.project).warnings[0]
    omni.configure(permissions={"denyDestructive": False, "mode": "allow_all"})
    assert [decide(omni, mode, Effect.EXECUTE, "rm -rf ~").verdict for mode in MODES] == ["deny", "ask", "ask"]


@pytest.mark.parametrize(
    ("effect", "name"),
    [
        *((Effect.READ, name) for name in (".env", ".ENV", "a/../.env.local", "to-secret", "linked/.env", "ID_RSA")),
        *((Effect.READ, name) for name in ("../a", "out/a", "out/../a", "~/a", "~/.omni/trust.json", "../project2/a")),
        *((Effect.WRITE, name) for name in (".git/config", ".GIT/hooks/a", "a/.git/config", "to-git/config")),
        *((Effect.WRITE, name) for name in (".omni/config.json", ".vscode/tasks.json", ".envrc", ".zshrc", "../a")),
        *((Effect.EXECUTE, name) for name in ("cat .env", "sudo ls", "cat ~/a", "echo > .git/config")),
    ],
)
def test_guarded_things_ask_whatever_is_approved(omni, effect, name):
    (omni.project / "linked").mkdir()
    links = {"to-secret": ".env", "linked/.env": "../plain", "out": "../user", "to-git": ".git", ".envrc": "plain"}
    for link, target in links.items():
        (omni.project / link).symlink_to(target)
    omni.configure(permissions={"mode": "allow_all"})
    for mode in ("build", "auto"):
        decision = decide(omni, mode, effect, name, allow=("edit", "bash"))
        assert (decision.verdict, decision.guarded) == ("ask", True)


@pytest.mark.parametrize("name", [".env.example", "tests/a.key", "cert.pem", ".git/config", "a/../b", "../project/b"])
def test_ordinary_reads_do_not_ask(omni, name):
    assert decide(omni, "plan", Effect.READ, name).verdict == "allow"


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        *((one, "allow") for one in ("npm test", "npm 'test' -- a", "ls && npm test | head", "make lint; npm test")),
        *((one, "ask") for one in ("npm tests", "npm", "npm test && curl a", "npm test > a", "X=1 npm test")),
        ("npm test $(touch a)", "ask"),
    ],
)
def test_a_prefix_is_matched_on_the_words_of_every_part(omni, command, verdict):
    omni.configure(permissions={"autoAllow": ["make lint"]})
    assert decide(omni, "build", Effect.EXECUTE, command, allow=("npm test",)).verdict == verdict


def touch(name):
    return call("bash", command=f"touch {name}")


@pytest.mark.parametrize(("answer", "again", "later"), [("y", "y", "y"), ("a", "", "y"), ("p", "", "")])
async def test_how_long_an_approval_lasts(omni, server, answer, again, later):
    server.script(touch("a"), touch("b"), "Done.", "VERDICT=ok", touch("c"))
    await omni.turn(answers=answer + again)
    await omni.turn(answers=later, attended=True)
    assert sorted(path.name for path in omni.project.iterdir()) == ["a", "b", "c"]
    omni.project = omni.write("../other/file").parent
    assert not (await omni.tools(touch("d"), mode="build"))[0].ok


async def test_approving_file_changes_covers_every_file_tool_and_no_command(omni, server):
    server.script(call("write_file", path="a", content="1"), call("edit", path="a", old_text="1", new_text="2"))
    server.script(touch("b"))
    assert [result.ok for result in (await omni.turn(answers="an")).results] == [True, True, False]


async def test_a_guarded_question_offers_no_standing_approval(omni, server):
    server.script(call("write_file", path=".envrc", content="a"))
    [question] = (await omni.turn(answers="y", mode="auto")).of("question")
    assert [choice.key for choice in question.choices] == ["y", "n"] and omni.read(".envrc") == "a"


async def test_permissions_lists_and_revokes(omni, server):
    server.script(touch("a"), "Done.", "VERDICT=ok", touch("b"))
    async with omni.session(attended=True, allow=("npm test",)) as chat:
        await chat.say("go", "p")
        rows = [" ".join(row.split()) for row in (await chat.say("/permissions")).said.split("\n")]
        assert rows[2:] == ["1 npm test by --allow", "2 touch this project"]
        assert "Usage" in (await chat.say("/permissions revoke 3")).said
        assert "Revoked touch" in (await chat.say("/permissions revoke 2")).said
        assert not (await chat.say("again", "n")).results[0].ok
    assert "touch" not in omni.read(omni.home / "trust.json")


def test_allow_on_the_command_line_and_each_decision_in_the_trace(omni, server):
    server.script(touch("a"), call("bash", command="mkdir b"))
    run = omni.run("-p", "go", "--allow", "touch")
    assert run.code == 3 and "--allow mkdir" in run.err and [path.name for path in omni.project.iterdir()] == ["a"]
    lines = [line.replace(" ", "") for line in omni.read(omni.traces[0]).split("\n") if '"permission"' in line]
    assert ['"allowed":true' in line for line in lines] == [True, False] and "approved:touch" in lines[0]


def test_a_rule_that_is_a_chain_is_wrong_usage(omni):
    run = omni.run("-p", "go", "--allow", "a && b")
    assert run.code == 2 and "is not a rule" in run.err


async def test_an_error_in_the_gate_denies(omni, server, monkeypatch):
    monkeypatch.setattr(Gate, "decide", lambda self, action: 1 / 0)
    server.script(touch("a"))
    [decision] = (await omni.turn(mode="auto")).of("permission")
    assert not decision.allowed and "could not be checked" in decision.reason and not (omni.project / "a").exists()


async def test_a_damaged_list_of_approvals_denies(omni, server):
    omni.write(omni.home / "trust.json", "{")
    [result] = await omni.tools(touch("a"), mode="build", allow=("touch",))
    assert not result.ok and "trust.json" in result.output


def test_explain_runs_nothing(omni):
    assert json.loads(omni.run("permissions", "explain", "--json", "--", "touch a").out)["verdict"] == "ask"
    assert not (omni.project / "a").exists()
