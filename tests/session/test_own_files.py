"""Custom commands and instruction files, and what they cost someone who has none."""

import pytest

from tests.subagents.shelf import agent, is_childs, offered
from tests.support import call


async def test_a_command_takes_arguments_and_never_runs_them(omni, server):
    omni.write(omni.home / "commands/greet.md", "Greet $1. In full: $ARGUMENTS")
    async with omni.session(mode="auto") as chat:
        assert "/greet" in (await chat.say("/help")).said
        await chat.say("/greet Ada !`touch ran`")
    assert "Greet Ada" in server.chats[0].text and "In full: Ada !`touch ran`" in server.chats[0].text
    assert not (omni.project / "ran").exists()


@pytest.mark.parametrize("answers", [["y"], ["n"], []])
async def test_a_commands_shell_piece_needs_approval(omni, server, answers):
    omni.write(omni.home / "commands/state.md", "It is !`touch ran; echo ripe`")
    await omni.turn("/state", answers)
    assert (omni.project / "ran").exists() == (answers == ["y"])
    assert ["It is ripe" in seen.text for seen in server.chats] == [True] * (answers == ["y"])


async def test_a_command_can_go_to_an_agent(omni, server):
    agent(omni)
    omni.write(omni.home / "commands/look.md", "---\nagent: helper\n---\nLook around.")
    await omni.turn("/look")
    assert [*map(is_childs, server.chats)] == [True]


async def test_nested_instructions_apply_to_their_folder_once(omni, server):
    for name, text in {"a/AGENTS.md": "Quince", "a/b/CLAUDE.md": "Medlar", "c/AGENTS.md": "Sloe"}.items():
        omni.write(name, text)
    omni.write("a/b/x.txt", "x")
    omni.write("a/y.txt", "y")
    await omni.tools(call("read_file", path="a/b/x.txt"), call("read_file", path="a/y.txt"))
    counts = [[seen.text.count(word) for word in ("Quince", "Medlar", "Sloe")] for seen in server.chats]
    assert counts == [[0, 0, 0], [1, 1, 0], [1, 1, 0]]


async def test_claude_md_is_read_only_where_there_is_no_agents_md(omni, server):
    for name, text in {"CLAUDE.md": "Medlar", "AGENTS.md": "Quince"}.items():
        omni.write(name, text)
        await omni.turn()
    assert [("Medlar" in seen.text, "Quince" in seen.text) for seen in server.chats] == [(True, False), (False, True)]


async def test_init_drafts_from_the_project_and_asks_before_writing(omni, server):
    omni.write("orchard/trees.py")
    server.script(call("write_file", path="AGENTS.md", content="Trees."))
    await omni.turn("/init", ["y"])
    assert "orchard/" in server.chats[0].text and omni.read("AGENTS.md") == "Trees."


def test_someone_with_no_such_files_pays_nothing(omni, server):
    report = "import atexit, sys; atexit.register(lambda: print('yaml' in sys.modules))"
    assert omni.run("-p", "go", "--strategy", "lean", before=report).out.split() == ["Done.", "False"]
    new = {"skill", "remember", "dispatch_agents", "explore", "test", "critique"}
    assert offered(server.chats[0]) and not offered(server.chats[0]) & new
