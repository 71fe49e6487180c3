import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni.brain.critic import read_verdict
from tests.subagents.shelf import models, offered, write
from tests.support import Model, Refusal

FAIL = "VERDICT=fail SCORE=0.1\nISSUES: the pips are left in"


async def change(omni, server, *replies, **options):
    server.script(write("a.txt", "quince\n"), "My own reasons.", *replies)
    return await omni.turn("Add the fruit", **{"allow": ("write_file",), "model": "ollama:coder:7b", **options})


async def test_it_sees_the_request_and_the_diff_alone_after_the_check(omni, server):
    server.models.append(Model("judge:7b"))
    omni.configure(agents={"critic": {"model": "judge:7b"}})
    events = await change(omni, server, FAIL, check="true")
    seen, [critique] = server.chats[-1], events.of("critique")
    assert models(server) == ["coder:7b", "coder:7b", "judge:7b"] and not offered(seen)
    assert "Add the fruit" in seen.text and "+quince" in seen.text and "own reasons" not in seen.text
    assert critique.issues == ("the pips are left in",) and events.end.answer == "My own reasons."
    assert [one for one in events if hasattr(one, "passed") or one is critique][-1] is critique


async def test_it_is_only_for_changes_in_build_mode(omni, server):
    await change(omni, server, mode="auto")
    await omni.turn("Hello")
    assert len(server.chats) == 3


async def test_it_sends_the_model_back_once(omni, server):
    omni.configure(agents={"critic": {"autoRetry": True}})
    server.fallback = FAIL
    events = await change(omni, server, FAIL, write("b.txt"), "Mended.")
    assert "pips" in server.chats[3].text and sum(one.retries for one in events.of("critique")) == 1
    assert (events.end.status, events.end.answer) == ("done", "Mended.")


@pytest.mark.parametrize("reply", [Refusal(400), "", "Hard to say."])
async def test_its_failure_never_ends_a_turn(omni, server, reply):
    omni.configure(agents={"critic": {"autoRetry": True}})
    end = (await change(omni, server, reply)).end
    assert (end.status, end.answer, len(server.chats)) == ("done", "My own reasons.", 3)


@settings(max_examples=40)
@given(
    st.sampled_from(["concern", "fail", "FAIL"]),
    st.integers(0, 100).map(lambda number: number / 100),
    st.lists(st.sampled_from(["off by one", "2 tests are gone", "größe is wrong"]), max_size=3),
    st.sampled_from(
        ["VERDICT={} SCORE={}\nISSUES: {}", "<think>VERDICT=ok</think>**Verdict:** {}\nScore: {}\nIssues: {}"]
    ),
)
def test_a_verdict_is_read_back(verdict, score, issues, form):
    assert read_verdict(form.format(verdict, score, "; ".join(issues))) == (verdict.lower(), score, tuple(issues))


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["VERDICT=fail ", "SCORE=", "ISSUES:", "1", "9", ".", "-", "\n", ";"])).map("".join))
def test_any_reply_gives_no_verdict_or_a_sound_one(text):
    found = read_verdict(text)
    assert not found or (0 <= found[1] <= 1 and all(found[2]))


def test_the_form_repeated_is_no_verdict():
    assert read_verdict("VERDICT=ok|concern|fail SCORE=0..1") is None


def test_an_issue_keeps_its_first_characters():
    issues = ("--force is ignored", "`fare` is wrong", ".env is read", "-1 is returned")
    assert read_verdict("VERDICT=fail\nISSUES:\n" + "\n".join(f"- {one}" for one in issues))[2] == issues
