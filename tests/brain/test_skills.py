from tests.subagents.shelf import skill, write
from tests.support import call

LOAD = call("skill", name="jam")


async def test_only_its_description_is_in_the_prompt_until_it_is_loaded(omni, server):
    omni.write(skill(omni).with_name("recipe.md"), "Boil it.")
    omni.write(omni.home / "skills/other.md", "Not its own.")
    files = (call("skill", name="jam", file=name) for name in ("recipe.md", "../other.md"))
    loaded, own, outside, unknown = await omni.tools(LOAD, *files, call("skill", name="ham"))
    assert b"Makes preserves." in server.chats[0].data and b"pectin" not in server.chats[0].data
    assert "pectin" in loaded.output and "recipe.md" in loaded.output and "Boil it." in own.output
    assert not outside.ok and not unknown.ok and "jam" in unknown.output


async def test_a_trigger_loads_it(omni, server):
    skill(omni, "triggers: [marmalade]")
    await omni.turn("Hello")
    await omni.turn("Some MARMALADE?")
    assert ["pectin" in seen.text for seen in server.chats] == [False, True]


async def test_a_loaded_skill_narrows_the_tools_for_that_turn(omni, server):
    skill(omni, "tools_only: [read_file]")
    server.script(LOAD, write("a.txt"), "No.", write("b.txt"))
    async with omni.session(mode="auto") as chat:
        await chat.say("go")
        await chat.say("again")
    assert [path.name for path in omni.project.glob("*.txt")] == ["b.txt"]


async def test_a_pin_lasts_through_resuming_until_it_is_taken_off(omni, server):
    skill(omni, "tools_only: [read_file]")
    async with omni.session() as chat:
        await chat.say("/skill jam")
        await chat.say("Hello")
    server.script(write("a.txt"), "No.", write("b.txt"))
    async with omni.session(mode="auto", continue_last=True) as chat:
        for line in ("go", "/skill off", "again"):
            await chat.say(line)
    assert [path.name for path in omni.project.glob("*.txt")] == ["b.txt"]
    assert server.chats[0].text.count("pectin") == server.chats[2].text.count("pectin") == 1


async def test_a_cloned_skill_offers_its_own_files_and_not_the_repository(omni):
    folder = skill(omni).parent
    omni.write(folder / ".git/config", "url = https://me:word@example.com")
    omni.write(folder / "references/recipe.md", "Boil it.")
    for number in range(120):
        omni.write(folder / f"node_modules/{number}/index.js")
    loaded, hidden = await omni.tools(LOAD, call("skill", name="jam", file=".git/config"))
    assert "references/recipe.md" in loaded.output and "index.js" not in loaded.output and not hidden.ok
