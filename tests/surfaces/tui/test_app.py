"""The app, driven by Textual's Pilot against a real session with a scripted model."""

import asyncio

import pytest
from textual import events

from omni.core import events as ev
from omni.surfaces.tui import answering
from omni.surfaces.tui.entries import Prompt
from omni.surfaces.tui.markdown import MarkdownRows
from omni.surfaces.tui.question import QuestionPanel
from tests.surfaces.tui.user import call, until


async def test_a_reply_is_markdown_but_never_markup_and_is_there_on_resuming(start):
    reply = {"reasoning": "private musing", "text": "A **bold** a[/] b[red] &#27;[2J <tag> [site](http://x.test)"}
    async with start(reply, size=(60, 14)) as user:
        assert "mock:../script.json" in user.screen
        await user.submit("why [/bold] here")
        await user.sees("done · ")
    async with start(continue_last=True) as user:
        await user.sees("A bold a[/] b[red]")
        assert "<tag> site (http://x.test)" in user.screen and "why [/bold] here" in user.screen
        assert "\x1b" not in user.screen and "private musing" not in user.screen
        await user.pilot.press("ctrl+o")
        await user.sees("private musing")


async def test_a_paste_never_submits_even_when_it_is_not_marked(start):
    async with start() as user:
        user.app.post_message(events.Paste("one\r\n/two\n"))
        await until(lambda: user.prompt.text)
        user.burst("a", "enter", "tab", "b", "enter")
        await until(lambda: user.prompt.text == "one\n/two\na\n\tb\n", lambda: user.prompt.text)


async def test_only_a_key_that_stands_alone_approves(start, project, monkeypatch):
    monkeypatch.setattr(answering, "READING_SECONDS", 0)
    async with start(call("write_file", path="a.txt", content="quince\u202e"), {"text": "Written."}) as user:
        await user.submit("write it")
        await user.sees("+quince\\u202e")
        await asyncio.sleep(answering.TYPING_SECONDS)
        user.burst(*"any")
        await asyncio.sleep(answering.TYPING_SECONDS)
        assert user.prompt.text == "any" and not (project / "a.txt").exists()
        await user.pilot.press("tab", "y")
        await user.sees("Written.")
        assert (project / "a.txt").exists() and user.prompt.text == "any"


async def test_an_early_key_is_not_an_answer_and_a_refusal_can_give_a_reason(start, project, monkeypatch):
    monkeypatch.setattr(answering, "READING_SECONDS", 60)
    monkeypatch.setattr(answering, "TYPING_SECONDS", 0)
    async with start(call("bash", command="touch made")) as user:
        await user.submit("go")
        await user.sees("$ touch made")
        await user.pilot.press("y")
        await asyncio.sleep(answering.ALONE_SECONDS + 0.1)
        await user.pilot.press("ctrl+n")
        await user.submit("ou must not")
        await user.sees("Not run: you must not")
        assert "bash touch made" in user.screen and not (project / "made").exists()


async def test_all_of_a_long_question_can_be_read_in_a_small_window(start):
    content = "".join(f"line {number}\n" for number in range(20))
    async with start(call("write_file", path="a.txt", content=content), size=(60, 14)) as user:
        await user.submit("go")
        await user.sees("more · PgDn")
        assert "No" in user.screen and "mock:" in user.screen
        await user.pilot.press(*["pagedown"] * 9)
        await user.sees("+line 19")
        await user.pilot.press("escape")
        await until(lambda: not user.app.query_one(QuestionPanel).display)


@pytest.mark.parametrize("size", [(60, 14), (80, 24)], ids=str)
async def test_four_choices_fit_with_each_label_beside_its_key(start, size):
    wide = "Yes to `docker compose build` and `npm run integration` in this conversation"
    labels = {"y": "Yes", "n": "No", "a": wide, "p": "Always, in this project"}
    choices = tuple(ev.Choice(key, label) for key, label in labels.items())
    async with start(size=size) as user:
        user.session.emit(ev.Question("id", "Run this?", choices, command="docker compose build"))
        await user.sees("[p] Always, in this project")
        await user.sees("$ docker compose build")
        lines = [line.strip("│ ") for line in user.screen.split("\n")]
        assert "[y] Yes  [n] No" in lines and "[p] Always, in this project" in lines
        assert f"[a] {wide}" in " ".join(lines) and "mock:" in user.screen


async def test_rewound_turns_are_no_longer_shown_even_on_resuming(start):
    async with start(call("write_file", path="a.txt", content="x"), {"text": "Written."}, mode="auto") as user:
        for text, reply in [("apple", "Written."), ("/undo", "removed a.txt"), ("pear", "You said: ")]:
            await user.submit(text)
            await user.sees(reply)
        await user.submit("/rewind 2")
        await user.sees("Back to just before: pear")
        assert "❯ apple" in user.screen and "❯ pear" not in user.screen and "You said" not in user.screen
    async with start(continue_last=True) as user:
        await user.sees("Undid prompt 1: a.txt")
        assert "❯ apple" in user.screen and "pear" not in user.screen


async def test_a_diff_is_coloured_but_not_its_headers(start, project):
    (project / "a").write_text("-- old\n")
    async with start(call("bash", command="echo new | tee a b"), {"text": "Written."}, mode="auto") as user:
        await user.submit("go")
        await user.sees("Written.")
        await user.submit("/diff")
        await user.sees("+++ b")
        strips = user.app.screen._compositor.render_strips()
        colours = {part.text.strip(): part.style.color for strip in strips for part in strip if part.style}
        assert colours["--- a"] == colours["--- /dev/null"] == colours["+++ b"]
        assert len({colours["--- a"], colours["--- old"], colours["+new"]}) == 3


async def test_text_is_queued_until_the_model_gets_it(start, project):
    async with start(
        call("bash", command="echo $((6 * 7))x; until [ -e go ]; do sleep 0.1; done"), mode="auto"
    ) as user:
        await user.submit("run it")
        await user.sees("42x")
        await user.submit("use tabs")
        await user.sees("queued: use tabs")
        (project / "go").touch()
        await user.sees("You said: use tabs")
        assert "queued:" not in user.screen


async def test_completion_modes_and_quitting(start):
    async with start() as user:
        await user.pilot.press(*"/pl")
        await user.sees("Switch to plan mode")
        await user.submit("")
        await user.sees("plan · mock")
        await user.pilot.press("shift+tab")
        await user.sees("build · mock")
        await user.pilot.press("x", "ctrl+c")
        assert user.prompt.text == "" and user.app.return_code is None
        await user.pilot.press("ctrl+c")
        assert user.app.return_code == 0


async def test_a_retry_voids_what_was_streamed(start):
    async with start() as user:
        user.session.emit(ev.TextDelta("half a thought"))
        await user.sees("half a thought")
        user.session.emit(ev.ModelRetry("The stream was cut.", 1, 1))
        await user.sees("The stream was cut.")
        assert "half a thought" not in user.screen


async def test_a_long_conversation_is_laid_out_as_it_is_read_and_holds_its_place(start):
    async with start() as user:
        user.transcript.replay([ev.ModelReply(f"reply {number}.") for number in range(2000)], Prompt("go"))
        await user.sees("reply 1999.")
        assert "reply 1900." not in user.transcript.text
        while "reply 1800." not in user.screen:
            await user.pilot.press("pageup")
        assert "reply 1999." not in user.transcript.text and "latest: ctrl+l" in user.screen
        before = user.screen.split("\n")[:15]
        user.session.emit(ev.TextDelta("more\n\n" * 50))
        await user.sees("Writing")
        await asyncio.sleep(0.1)
        assert [line[:70] for line in user.screen.split("\n")[:15]] == [line[:70] for line in before]
        await user.pilot.press("ctrl+l")
        await user.sees("more")
        assert "latest:" not in user.screen


def test_markdown_reads_the_same_streamed_as_whole():
    text = "# A\n\nb\n\n1. c\n\n2. d\n   - e\n\n```python\nx = 1\n\ny = 2\n```\n\n> f\n\n|g|h|\n|-|-|\n|i|j|\n\nk"
    streamed = MarkdownRows()
    for end in range(len(text)):
        streamed.render(text[:end], is_whole=False)
    assert streamed.render(text) == MarkdownRows().render(text)


@pytest.mark.parametrize(
    ("width", "wanted"),
    [
        (30, ["Name  Use", "────  ──────────────────────", "cart  adds up the prices of", "      everything"]),
        (16, ["Name: cart", "Use: adds up", "  the prices", "  of", "  everything"]),
    ],
)
def test_a_wide_table_wraps_inside_its_columns_or_else_is_stacked(width, wanted):
    [table] = MarkdownRows().render("|Name|Use|\n|-|-|\n|cart|adds up the prices of everything|")
    assert [line.plain[2:].rstrip() for line in table.lines(width)] == wanted


async def test_a_wider_grant_needs_enter_since_its_letter_may_begin_a_word(start, project, quick_answers):
    async with start(call("write_file", path="a.txt", content="x"), {"text": "Written."}) as user:
        await user.submit("go")
        await user.sees("[a] ")
        await user.pilot.press("a")
        await user.sees("enter answers")
        await asyncio.sleep(answering.ALONE_SECONDS + 0.1)
        assert not (project / "a.txt").exists()
        await user.pilot.press("enter")
        await user.sees("Written.")


async def test_words_begun_before_a_question_do_not_answer_it_and_come_back_unsent(start, quick_answers):
    async with start(call("ask_user", question="Drop it?") | {"text": "Well.", "pause": 0.3}) as user:
        await user.submit("go")
        await user.pilot.press("x")
        await user.sees("Skip")
        await user.submit("yz")
        await user.sees("queued: xyz")
        await user.pilot.press("escape")
        await until(lambda: user.prompt.text == "xyz")
        assert "answered" not in user.screen


async def test_enter_only_completes_a_loose_match_and_a_paste_may_begin_with_it(start):
    async with start() as user:
        await user.submit("/ndo")
        await until(lambda: user.prompt.text == "/undo ")
        await asyncio.sleep(0.05)
        user.burst("enter", "x")
        await until(lambda: user.prompt.text == "/undo \nx", lambda: user.prompt.text)
