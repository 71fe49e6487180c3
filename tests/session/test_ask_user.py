import pytest

from tests.support import call


@pytest.mark.parametrize(
    ("answer", "heard"),
    [("2", "answered: SQLite"), ("n a flat file", "answered: a flat file"), ("n", "rather not answer")],
)
async def test_the_answer_reaches_the_model(omni, server, answer, heard):
    server.script(call("ask_user", question="Which store?", choices=["Postgres", "SQLite"]))
    events = await omni.turn("go", [answer], mode="auto")
    [question] = events.of("question")
    assert question.title == "Which store?" and [one.key for one in question.choices] == ["1", "2", "n"]
    assert heard in server.chats[1].messages[-1]["content"] and events.end.status == "done"


@pytest.mark.parametrize("attended", [True, False])
async def test_it_is_offered_only_when_somebody_is_there(omni, server, attended):
    await omni.turn(attended=attended)
    assert ("ask_user" in [tool["function"]["name"] for tool in server.chats[0].body["tools"]]) == attended


@pytest.mark.parametrize(("attended", "choices"), [(False, "ab"), (True, "abcdefghij")])
async def test_with_nobody_there_or_too_many_choices_it_fails_and_the_turn_goes_on(omni, server, attended, choices):
    server.script(call("ask_user", question="Which?", choices=list(choices)))
    events = await omni.turn(attended=attended)
    assert not events.results[0].ok and events.end.status == "done"
