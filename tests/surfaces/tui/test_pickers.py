from omni.core import events as ev
from omni.surfaces.tui.entries import Prompt
from omni.surfaces.tui.themes import theme_name
from tests.support import Model
from tests.surfaces.tui.user import call, until


async def test_a_model_is_picked_and_used_in_the_next_run(start, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    server.models.append(Model("big:70b"))
    async with start() as user:
        await user.opens("/model", "ollama:coder:7b")
        await user.press(*"big", "enter")
        await user.sees("build · ollama:big:70b")
    async with start(model=None) as user:
        await user.sees("build · ollama:big:70b")


async def test_a_conversation_is_found_by_its_words_and_forked_or_resumed(start):
    async with start({"text": "They are ripe."}) as user:
        await user.say("apples")
        original = user.session.id
        await user.opens("/clear", "help")
        await user.no_longer_sees("apples")
        await user.say("pears")
        await user.opens("/sessions", "Conversations · 2")
        await user.press(*"ripe", "tab")
        await user.sees("Forked as")
        assert user.session.id != original and "They are ripe." in user.screen and "pears" not in user.screen
        await user.opens("/sessions", "Conversations · 3")
        await user.press(*original[-6:], "enter")
        await user.sees(f"Continuing {original}")


async def test_rewinding_takes_back_the_turn_and_its_files(start, project):
    async with start({"text": "Hello."}, call("write_file", path="a.txt", content="x"), mode="auto") as user:
        await user.say("apples")
        await user.say("pears")
        await user.opens("/rewind", "▸ 2. pears")
        assert (project / "a.txt").exists()
        await user.press("enter")
        await user.sees("Back to just before: pears")
        assert not (project / "a.txt").exists() and "❯ apples" in user.screen


async def test_a_theme_is_previewed_then_dropped_or_kept(start):
    async with start() as user:
        await user.opens("/theme", "▸ dark")
        await user.press("down")
        await until(lambda: user.app.theme == theme_name("light"))
        await user.press("escape")
        await until(lambda: user.app.theme == theme_name("dark"))
        await user.opens("/theme", "▸ dark")
        await user.press(*"ember", "enter")
        await user.sees("The theme is ember.")
    async with start() as user:
        assert user.app.theme == theme_name("ember")


async def test_the_palette_runs_a_command_and_gives_the_draft_back(start):
    async with start() as user:
        await user.press(*"draft", "ctrl+p", *"/plan", "enter")
        await user.sees("plan · mock")
        assert user.prompt.text == "draft"


async def test_search_reaches_far_back_and_escape_returns_to_the_end(start):
    async with start() as user:
        user.transcript.replay([ev.ModelReply(f"reply {number}.") for number in range(2000)], Prompt("go"))
        await user.press("ctrl+f", *"ply 17.")
        await user.sees("reply 18.")
        await user.press("escape")
        await user.sees("reply 1999.")
        await user.press("ctrl+f", *"ply 17.", "enter")
        await user.no_longer_sees("enter stays there")
        await user.sees("reply 18.")
        await user.sees("latest: ctrl+l")


async def test_a_code_block_is_copied_without_its_fence(start):
    async with start({"text": "Try:\n\n```python\nif x:\n    y()\n```"}) as user:
        await user.say("how")
        await user.press("ctrl+y", *"code", "enter")
        await user.sees("clipboard")
        assert user.app.clipboard == "if x:\n    y()"
