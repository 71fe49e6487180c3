import json

from markdown_it import MarkdownIt

from omni.store import ledger
from tests.support import call

AWKWARD = "\n``\x01`\n````\n# heading\n<script>x</script><img src=x>\x1b]0;title\x07\x9b2J\u2028🙂"


def record(omni, server, *replies, flags=()):
    server.script(*replies)
    assert omni.run("-p", "mend it", "--mode", "auto", *flags).code == 0
    return omni.traces[-1]


def test_every_verb_reads_a_real_turn(omni, server):
    path = record(omni, server, call("bash", command="echo quince | tee -a log"), "Done.", flags=("--check", "true"))
    asked = len(server.chats)
    shown = omni.run("trace", "show", "last").out
    assert all(words in shown for words in ("mend it", "Model reading", "Tool: bash", "Checks"))
    assert "\nquince\n" in omni.run("trace", "replay", path.stem[-6:], "--speed", "1000").out
    assert omni.read("log") == "quince\n" and len(server.chats) == asked
    scored = json.loads(omni.run("trace", "score", path, "--json").out)
    assert scored["score"] > 0.9 and "passed" in scored["turns"][0]["reasons"][0]
    assert omni.run("trace", "check", "last", "--status", "done", "--max-errors", "0").code == 0
    run = omni.run("trace", "check", "last", "--max-steps", "1", "--must-contain", "plan", "--status", "error")
    assert run.code == 1 and "3 violations" in run.out
    assert omni.run("trace", "verify", path.stem[:8]).code == 0
    path.write_bytes(path.read_bytes().replace(b"quince", b"medlar"))
    assert omni.run("trace", "verify", "last").code == 1
    run = omni.run("trace", "export", "last", "--format", "oasg")
    assert "was edited" in run.err and '"trace_is_intact":false' in run.out


def test_outside_text_stays_text(omni, server):
    record(omni, server, call("read_file", path=AWKWARD), AWKWARD)
    out = {name: omni.run("trace", "export", "last", "--format", name).out for name in ("html", "markdown", "oasg")}
    out |= {verb: omni.run("trace", verb, "last").out for verb in ("show", "replay")}
    assert not any(code in text for text in out.values() for code in "\x1b\x07\x9b")
    for page in (out["html"], MarkdownIt().render(out["markdown"])):
        assert "&lt;script&gt;" in page and not any(tag in page for tag in ("<script", "<img", "<h1>heading"))
    assert ledger.verify(out["oasg"].encode().splitlines()).is_valid


def test_a_subagent_is_shown_checked_and_verified_with_its_parent(omni, server):
    omni.write(omni.home / "agents/scout/AGENT.md", "---\nname: scout\ndescription: Looks.\n---\nLook.")
    record(omni, server, call("scout", task="look"), call("glob", pattern="*.pear"), "None.", "Done.")
    [child] = omni.home.glob("traces/agents/*.jsonl")
    shown = omni.run("trace", "show", "last").out
    assert "│ Call      glob *.pear" in shown and "Subagent: scout" in shown
    assert "scout → glob" in omni.run("trace", "replay", "last").out
    assert omni.run("trace", "check", "last").code == omni.run("trace", "verify", child.stem).code == 0
    child.write_bytes(b"".join(child.read_bytes().splitlines(keepends=True)[:-1]))
    assert omni.run("trace", "verify", "last").code == 1


async def test_the_users_own_commands_and_refusals_break_no_invariant(omni, server):
    server.script(call("write_file", path="a", content="x"), call("nonesuch"), "Done.")
    async with omni.session(attended=True) as chat:
        await chat.say("go", ["y"])
        for line in ("!touch b", "/undo"):
            await chat.say(line)
    assert omni.run("trace", "check", "last").out.endswith(" 0 violations.\n")


def test_what_is_not_a_trace_is_refused_with_the_fix(omni):
    omni.write("other.jsonl", "{}\n")
    for wanted in ("last", "nonesuch", "gone.jsonl", "other.jsonl"):
        run = omni.run("trace", "show", wanted)
        assert run.code == 1 and "`omni" in run.err
