import threading
from pathlib import Path

import pytest

from omni.core.commands import Interrupt
from tests.subagents.shelf import agent, dispatch, is_childs, models, offered, skill, write
from tests.support import Model, Refusal, Reply, call, until

HELP = call("helper", task="Find the medlar")
PRIVATE = "permissions:\n  read_file: {deny: ['^private/']}"


@pytest.fixture(autouse=True)
def _helper(omni):
    agent(omni)


def by_task(server, play):
    """Children ask in any order, so `play` is given each one's task, and its request."""
    server.fallback = lambda seen: play(seen.messages[1]["content"], seen) if is_childs(seen) else "Done."


async def test_a_child_has_its_own_context_model_and_tools(omni, server):
    server.models.append(Model("small:1b"))
    agent(omni, "model: small:1b\ntools: [read_file]")
    omni.write("a.txt", "bulky")
    server.script(HELP, call("read_file", path="a.txt"), write("b.txt"), "In the shed.")
    events = await omni.turn("A word about quinces", mode="auto", model="ollama:coder:7b")
    child, last = server.chats[1], server.chats[-1]
    assert models(server) == ["coder:7b", *["small:1b"] * 3, "coder:7b"] and offered(child) == {"read_file"}
    assert "medlar" in child.text and "quinces" not in child.text and not (omni.project / "b.txt").exists()
    assert "In the shed." in last.text and "bulky" not in last.text and events.end.status == "done"


async def test_a_child_gets_the_strategy_that_its_model_needs(omni, server):
    server.models.append(Model("plain:1b", capabilities=("completion",)))
    agent(omni, "model: plain:1b")
    server.script(HELP)
    events = await omni.turn(model="ollama:coder:7b", strategy="full")
    assert events.results[0].ok and {bool(offered(one)) for one in server.chats if one.body["model"] == "plain:1b"} == {
        0
    }
    assert offered(server.chats[-1])


async def test_its_step_budget_stops_only_the_child(omni, server):
    agent(omni, "maxIterations: 2")
    by_task(server, lambda task, seen: call("glob", pattern=f"*{len(server.chats)}"))
    server.script(HELP)
    events = await omni.turn()
    assert sum(map(is_childs, server.chats)) == 2 and not events.results[0].ok and events.end.status == "done"


@pytest.mark.parametrize("mode", ["plan", "build"])
async def test_a_child_cannot_write_where_its_parent_could_not(omni, server, mode):
    server.script(HELP, call("request_build_mode", reason="Please"), write("a.txt"))
    events = await omni.turn(mode=mode)
    assert not (omni.project / "a.txt").exists() and (mode == "plan" or events.end.status == "blocked")


async def test_it_asks_under_its_name_and_its_change_can_be_undone(omni, server):
    omni.write("a.txt", "old")
    server.script(HELP, call("edit", path="a.txt", old_text="old", new_text="new"))
    async with omni.session(attended=True) as chat:
        events = await chat.say("go", ["y"])
        assert "helper" in events.of("question")[0].title and events.end.changed == ("a.txt",)
        assert omni.read("a.txt") == "new"
        await chat.say("/undo")
    assert omni.read("a.txt") == "old"


@pytest.mark.parametrize("owner", ["agent", "skill"])
async def test_grep_does_not_show_what_read_file_is_denied(omni, server, owner):
    omni.write("private/a.txt", "fruit: sloe")
    omni.write("b.txt", "fruit: plum")
    if owner == "agent":
        agent(omni, PRIVATE)
    else:
        skill(omni, PRIVATE.replace("permissions", "permission_overrides"))
    first = HELP if owner == "agent" else call("skill", name="jam")
    server.script(first, call("read_file", path="private/a.txt"), call("grep", pattern="fruit"))
    await omni.turn()
    assert "sloe" not in server.chats[2].text and "plum" in server.chats[3].text
    assert "sloe" not in server.chats[3].text


async def test_a_stray_argument_does_not_hide_the_path_from_a_rule(omni, server):
    agent(omni, PRIVATE)
    omni.write("private/a.txt", "sloe")
    server.script(HELP, call("read_file", path="private/a.txt", pattern="x"))
    await omni.turn()
    assert "sloe" not in server.chats[2].text


@pytest.mark.parametrize("line", ["go", "/agent helper go"])
async def test_a_pinned_skills_limits_reach_a_child(omni, server, line):
    skill(omni, "permission_overrides:\n  write_file: {deny: ['^a']}")
    server.script(*[HELP] * (line == "go"), write("a.txt"))
    async with omni.session(mode="auto") as chat:
        await chat.say("/skill jam")
        assert (await chat.say(line)).of("agent.start")
    assert not (omni.project / "a.txt").exists()


async def test_its_cost_counts_toward_the_parents_budget(omni, server):
    omni.configure(providers={"openai": {"prices": {"coder:7b": {"input": 100_000, "output": 0}}}})  # $1 a request
    server.script(HELP)
    server.fallback = lambda seen: call("glob", pattern=f"*{len(server.chats)}")
    end = (await omni.turn(max_cost=2.5, **server.openai_options)).end
    assert end.status == "unfinished" and "--max-cost" in end.reason and len(server.chats) == 3


async def test_an_interrupt_reaches_running_and_waiting_children(omni, server):
    omni.configure(agents={"maxConcurrency": 1})
    server.script(dispatch("a", "b"), Reply("Hm", hold=threading.Event()))
    async with omni.session() as chat:
        chat.submit("go")
        await until(server.holding.is_set)
        chat.send(Interrupt())
        events = await chat.until("session.idle")
        await until(server.hung_up.is_set)
        assert {one.status for one in events.of("agent.end", "turn.end")} == {"interrupted"} and len(server.chats) == 2
        assert (await chat.say("again")).end.status == "done"


async def test_the_traces_name_each_other(omni, server):
    server.script(HELP, "In the shed.")
    async with omni.session() as chat:
        [start] = (await chat.say("go")).of("agent.start")
        child = chat.session.child_transcript(start.child)
        assert child[0].parent == chat.session.id and child[-1].answer == "In the shed."
    [trace] = omni.traces
    assert start.child in trace.read_text()


@pytest.mark.parametrize(("head", "remembers"), [("", False), ("history: keep", True)])
async def test_it_remembers_earlier_tasks_only_if_told_to(omni, server, head, remembers):
    agent(omni, head)
    server.script(HELP, "In the shed.", call("helper", task="And now?"))
    await omni.turn()
    assert is_childs(server.chats[3]) and ("In the shed." in server.chats[3].text) == remembers


async def test_a_child_cannot_delegate(omni, server):
    server.script(HELP, HELP, dispatch("a"))
    assert len((await omni.turn()).of("agent.start")) == 1
    assert not offered(server.chats[1]) & {"helper", "dispatch_agents"}


async def test_dispatch_is_bounded_keeps_order_and_survives_a_failure(omni, server):
    omni.configure(agents={"maxConcurrency": 2})
    release = threading.Event()

    def play(task, seen):
        if task == "d":  # so the first ends after the second and the third
            release.set()
        return (
            Refusal(400, "no luck") if task == "b" else Reply(f"Found {task}.", hold=release if task == "a" else None)
        )

    by_task(server, play)
    server.script(dispatch(*"abcd"))
    events = await omni.turn()
    places = [events.results[0].output.index(text) for text in ("Found a.", "no luck", "Found c.", "Found d.")]
    assert places == sorted(places) and events.results[0].ok and events.end.status == "done"
    moves = [1 if hasattr(one, "task") else -1 for one in events.of("agent.start", "agent.end")]
    assert max(sum(moves[:length]) for length in range(len(moves))) == 2


@pytest.mark.parametrize("exists", [False, True])
async def test_siblings_never_write_over_each_other_unseen(omni, server, exists):
    if exists:
        omni.write("a.txt", "old")
    both_have_read = threading.Barrier(2, timeout=10)

    def play(task, seen):
        step = sum(one["role"] == "tool" for one in seen.messages)
        if step == 1:
            both_have_read.wait()
        return [call("read_file", path="a.txt"), write("a.txt", task), "Over."][step]

    by_task(server, play)
    server.script(dispatch("one", "two"))
    heard = [one.event for one in (await omni.turn(mode="auto")).of("agent.event")]
    assert [one.ok for one in heard if hasattr(one, "ok") and one.name == "write_file"] == [True, False]


async def test_runaway_delegation_reaches_the_ladder(omni, server):
    server.fallback = lambda seen: (
        "Ok." if is_childs(seen) else dispatch(*(f"{len(server.chats)}{n}" for n in "abcdefgh"))
    )
    events = await omni.turn(max_steps=8)
    assert events.end.status == "unfinished"
    assert (events.of("intervention")[-1].signal, events.of("intervention")[-1].rung) == ("delegation", "stop")


async def test_the_user_calls_an_agent_and_the_main_model_hears_of_it_later(omni, server):
    server.script("In the shed.")
    async with omni.session() as chat:
        assert "helper" in (await chat.say("/agent nobody go")).end.reason
        assert (await chat.say("/agent helper Where's the medlar?")).end.answer == "In the shed."
        assert len(server.chats) == 1 and "Where's the medlar?" in server.chats[0].text
        await chat.say("And so?")
    assert "In the shed." in server.chats[1].text


def test_an_agent_from_the_command_line(omni, server):
    server.script("In the shed.")
    run = omni.run("-p", "Where?", "--agent", "helper")
    assert (run.code, run.out.strip()) == (0, "In the shed.") and [*map(is_childs, server.chats)] == [True]


async def test_the_users_hooks_reach_a_child(omni, server):
    omni.configure(hooks=[{"event": "preToolUse", "match": {"tool": "write_file"}, "command": "echo Frozen; exit 1"}])
    server.script(HELP, write("a.txt"))
    await omni.turn(mode="auto")
    assert "Frozen" in server.chats[2].text and not (omni.project / "a.txt").exists()


async def test_a_file_for_another_tool_does_not_pick_another_provider(omni, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-another-program")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    text = "---\ndescription: Reviews.\nmodel: openai/gpt-4o\n---\nA persona.\n"
    omni.write(omni.home.parent / ".config/opencode/agent/rev.md", text)
    assert (await omni.tools(call("rev", task="Look"), model="ollama:coder:7b"))[0].ok
    assert {seen.path for seen in server.chats} == {"/api/chat"} and any(map(is_childs, server.chats))


async def test_the_runs_step_limit_bounds_a_child(omni, server):
    server.script(HELP, *(write(f"{number}.txt") for number in range(5)))
    assert not (await omni.turn(mode="auto", max_steps=2)).results[0].ok and not (omni.project / "4.txt").exists()


async def test_the_example_in_the_manual_runs(omni, server):
    page = (Path(__file__).parents[2] / "docs/agents.md").read_text()
    omni.write(omni.home / "agents/docs/AGENT.md", page.split("```markdown\n")[1].split("```")[0])
    omni.write("README.md", "Port 80."), omni.write("a.py", "PORT = 80")
    edits = [call("edit", path=name, old_text="80", new_text="81") for name in ("README.md", "a.py")]
    server.script(*edits, "Corrected.")
    run = omni.run("agents", "run", "docs", "Check README.md", "--mode", "auto", "--no-probe")
    assert (run.code, run.out, omni.read("README.md"), omni.read("a.py")) == (
        0,
        "Corrected.\n",
        "Port 81.",
        "PORT = 80",
    )
