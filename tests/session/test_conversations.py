import sqlite3
from contextlib import closing

from tests.support import Model


async def test_a_fork_has_the_past_and_leaves_the_original_alone(omni, server):
    async with omni.session() as chat:
        assert "no saved conversation" in (await chat.say("/fork")).said
        await chat.say("apples")
        original = chat.session.id
        await chat.say("/fork")
        await chat.say("pears")
        assert chat.session.id != original and "apples" in server.chats[-1].text
    await omni.turn("plums", resume=original)
    assert "apples" in server.chats[-1].text and "pears" not in server.chats[-1].text


async def test_a_conversation_that_is_open_elsewhere_can_be_forked(omni, server):
    async with omni.session() as first, omni.session() as second:
        await first.say("apples")
        await second.say(f"/fork {first.session.id}")
        await second.say("pears")
    assert "apples" in server.chats[-1].text and len(omni.traces) == 2


async def test_a_search_needs_every_word_in_a_prompt_or_an_answer(omni, server):
    server.script("They are Ripe.", "They are 100% green.")
    await omni.turn("apples")
    await omni.turn("pears")
    async with omni.session() as chat:
        for words, titles in {"they": "apples pears", "RIPE apple": "apples", "%": "pears", "ripe pears": ""}.items():
            said = (await chat.say(f"/sessions {words}")).said
            assert [title for title in ("apples", "pears") if title in said] == titles.split()
        assert "has all of those words" in said


async def test_an_index_from_before_search_is_migrated_and_filled(omni, server):
    server.script("They are ripe.")
    await omni.turn("apples")
    await omni.turn("/sessions")
    with closing(sqlite3.connect(omni.home / "db.sqlite")) as database:
        assert database.execute("SELECT title FROM sessions WHERE turns").fetchall() == [("apples",)]
        later = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('sessions', 'profiles')"
        drops = "".join(f"DROP TABLE {name};" for (name,) in database.execute(later).fetchall())
        database.executescript(f"{drops} PRAGMA user_version = 2")
    assert "apples" in (await omni.turn("/sessions ripe")).said
    assert not list(omni.home.glob("*.damaged"))


async def test_models_lists_those_that_can_chat_with_the_one_in_use_first(omni, server):
    server.models += [Model("big:70b"), Model("embed", ("embedding",)), Model("torn", broken=True)]
    lines = (await omni.turn("/models", model="ollama:big:70b")).of("command.output")[0].text.splitlines()
    assert [line.split()[0] for line in lines] == ["ollama:big:70b", "ollama:coder:7b"]
    assert "in use" in lines[0] and "tools" in lines[1]
