import pytest


@pytest.mark.parametrize(
    ("name", "encoding"), [("AGENTS.md", "utf-8"), ("agents.md", "utf-8-sig"), ("AGENTS.md", "utf-16")]
)
async def test_agents_md_reaches_the_model(omni, server, name, encoding):
    omni.configure(systemPrompt="Be terse.")
    omni.write(name, "Use tabs.\r\nSay café.\r\n".encode(encoding))
    await omni.turn()
    system = server.chats[0].messages[0]["content"]
    assert "\nUse tabs.\nSay café." in system and "Be terse." in system


async def test_agents_md_cannot_lead_out_of_the_project(omni, server):
    (omni.project / "AGENTS.md").symlink_to(omni.write("../diary.md", "my diary"))
    await omni.turn()
    assert "my diary" not in server.chats[0].text


async def test_the_first_request_is_at_most_6000_bytes(omni, server, wire):
    await omni.turn("Fix the failing test.", **wire)
    offered = {tool["function"]["name"] for tool in server.chats[0].body["tools"]}
    assert offered >= {"read_file", "write_file", "edit", "glob", "grep", "bash"}
    assert len(server.chats[0].data) <= 6000


async def test_a_guided_model_is_not_asked_to_make_up_instructions(omni, server):
    omni.write("src/a.py")
    await omni.turn("/init", mode="auto", strategy="guided")
    assert "`src/`" in omni.read("AGENTS.md") and not server.chats
