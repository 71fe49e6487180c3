"""Completion, history, and answering the model's questions."""

import asyncio

from textual import events

from tests.surfaces.tui.user import call, until

ASK = call("ask_user", question="Which store?", choices=["Postgres", "SQLite"])


async def test_a_path_is_completed_and_attached(start, project):
    (project / "src").mkdir()
    (project / "src/cart.py").write_text("quince")
    async with start() as user:
        await user.press(*"see @crt")
        await user.sees("▸ src/cart.py")
        await user.press("enter")
        await user.has_typed("see @src/cart.py ")
        await user.press("enter")
        await user.sees("Attached src/cart.py")
        await user.sees("quince")


async def test_history_by_arrows_keeps_the_draft_and_can_be_searched_in_a_later_run(start):
    async with start() as user:
        await user.say("red apples")
        await user.say("green pears")
        await user.press(*"draft")
        for key, text in [("up", "green pears"), ("up", "red apples"), ("down", "green pears"), ("down", "draft")]:
            await user.press(key)
            await user.has_typed(text)
    async with start() as user:
        await user.press("ctrl+r", *"APP re", "enter")
        await user.has_typed("red apples")
        assert not user.session.engine.history.prompts


async def test_the_model_s_question_is_answered_by_a_key_or_in_words(start, quick_answers):
    async with start(ASK, {**ASK, "text": "Once more."}) as user:
        await user.submit("go")
        await user.sees("[2] SQLite")
        await user.press("2")
        await user.sees("The user answered: SQLite")
        await user.sees("Once more.")
        await user.sees("[2] SQLite")
        await user.press("n")
        await asyncio.sleep(0.05)  # long enough to have been taken for "Skip"
        await user.press(*"either", "enter")
        await user.sees("The user answered: neither")


async def test_search_text_never_answers_a_question_that_came_meanwhile(start, project, quick_answers):
    async with start(call("write_file", path="a.txt", content="x"), {"text": "Written."}) as user:
        await user.press("ctrl+r")
        await user.sees("Typed before")
        user.app.submit("go")
        await user.sees("a question is waiting")
        await user.press("y")
        await asyncio.sleep(0.05)
        await user.press("enter", "escape")
        await user.sees("[y] Yes")
        await asyncio.sleep(0.05)
        assert user.prompt.text == "" and not (project / "a.txt").exists()
        await user.press("y")
        await until((project / "a.txt").exists)


async def test_a_long_paste_is_a_mark_until_it_is_sent(start):
    log = "\n".join(f"line {number}" for number in range(50))
    async with start({"text": "Read."}) as user:
        for keys, typed in [(["backspace"], ""), (["?"], "[paste 1: 50 lines]?")]:
            user.app.post_message(events.Paste(log))
            await user.has_typed("[paste 1: 50 lines]")
            await user.press(*keys)
            await user.has_typed(typed)
        await user.press("enter")
        await user.sees("Read.")
        assert user.session.typed.lines == [f"{log}?"] and user.transcript.conversation.prompt_of(1) == f"{log}?"
        await user.press("!")
        user.app.post_message(events.Paste(log))
        await user.has_typed(f"!{log}")


async def test_a_command_that_must_wait_is_queued_until_the_turn_ends(start, quick_answers):
    async with start(ASK, {"text": "Fine."}, ASK) as user:
        await user.opens("go", "[2] SQLite")
        await user.submit("/undo")
        await user.sees("queued: /undo")
        assert "❯ /undo" not in user.screen
        await user.press("2")
        await user.sees("❯ /undo")
        assert "queued" not in user.screen and user.prompt.text == ""
        await user.opens("again", "[2] SQLite")
        await user.submit("/fix this\nand that")
        await user.sees("queued: /fix this and that")
        await user.press("escape")
        await user.has_typed("/fix this\nand that")
