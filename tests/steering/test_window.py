"""Long conversations in small windows."""

from itertools import pairwise

import pytest

from tests.support import Call, Refusal, Reply, call

TASK = "Find the word medlar, and never touch vendor/."
WINDOW = 4096


def counted(reply):
    """With the prompt counted as a real server would, at four bytes a token."""
    return lambda seen: Reply(reply.text, reply.calls, usage=(len(seen.data) // 4, 5))


def reading(omni, server, files, lines=30, summary=None, first=()):
    """Scripts a model that reads each file in turn, and answers any request that offers no tools with `summary`."""
    steps = [*first]
    for number in range(files):
        omni.write(f"f{number}.txt", "".join(f"file {number} has plain words on line {n}\n" for n in range(lines)))
        steps.append(call("read_file", path=f"f{number}.txt"))

    def answer(seen):
        if not seen.body.get("tools"):
            return summary or Reply("Read many files.")
        return counted(steps.pop(0) if steps else Reply("Done."))(seen)

    server.script(*[answer] * (files * 2 + 20))


async def run(omni, server, task=TASK, **options):
    return await omni.turn(
        task, **{"mode": "auto", "context": WINDOW, "max_steps": 600, **server.openai_options, **options}
    )


def assert_valid(seen):
    waiting = []
    for message in seen.messages:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting
            waiting = [one["id"] for one in message.get("tool_calls", ())]
    assert not waiting


async def test_old_results_are_masked_in_batches_before_any_summary(omni, server):
    reading(omni, server, 14)
    events = await run(omni, server)
    assert events.end.status == "done" and events.of("context.masked") and not events.of("context.compacted")
    requests = [seen.messages for seen in server.chats]
    rewrites = sum(after[: len(before)] != before for before, after in pairwise(requests))
    assert rewrites == len(events.of("context.masked")) <= 3
    assert "file 13 has" in server.chats[-1].text and "file 0 has" not in server.chats[-1].text


async def test_five_hundred_steps_keep_the_task_and_the_changed_files(omni, server):
    reading(omni, server, 499, first=[call("write_file", path="kept/notes.txt", content="x")])
    events = await run(omni, server, context=8192)
    assert events.end.status == "done" and len(events.results) == 500 and len(events.of("context.compacted")) > 2
    assert max(len(seen.data) for seen in server.chats) / 4 < 8192
    last = server.chats[-1]
    assert last.text.count(TASK) == 1 and "kept/notes.txt" in last.text and "Read many files." in last.text
    for seen in server.chats[::25]:
        assert_valid(seen)


async def test_without_a_summary_it_shrinks_by_itself(omni, server):
    reading(omni, server, 70, summary=Refusal(400, "no summaries today"))
    events = await run(omni, server)
    [compacted, *_] = events.of("context.compacted")
    assert events.end.status == "done" and TASK in compacted.text and "read_file f" in compacted.text
    assert "No summary could be made" in events.said


async def test_the_plan_and_earlier_rules_survive_a_summary_and_a_resume(omni, server):
    server.script("1. Read everything.\n2. Report the medlar.")
    async with omni.session(mode="plan", context=WINDOW, **server.openai_options) as chat:
        await chat.say("Always answer in French. Make a plan.")
        await chat.say("/auto")
        reading(omni, server, 70)
        assert (await chat.say("Carry it out.")).of("context.compacted")
    before = server.chats[-1].messages
    for kept in ("Always answer in French.", "1. Read everything.\n2. Report the medlar.", "Carry it out."):
        assert kept in server.chats[-1].text
    await run(omni, server, "And now?", continue_last=True, context=2 * WINDOW)
    assert server.chats[-1].messages[: len(before)] == before


async def test_a_result_is_capped_by_the_room_and_says_how_to_get_the_rest(omni, server):
    omni.write("long.txt", "".join(f"line number {n}\n" for n in range(1500)))
    server.script(call("read_file", path="long.txt"), call("bash", command="cat long.txt"))
    sliced, clipped = (await run(omni, server)).results
    assert max(len(sliced.output), len(clipped.output)) < WINDOW * 1.5
    assert "Use offset=" in sliced.output and "ask for less" in clipped.output and "line number 1499" in clipped.output


async def test_many_calls_in_one_step_share_the_room(omni, server):
    omni.write("long.txt", "some words on a line\n" * 500)
    server.script(Reply(calls=[Call("read_file", {"path": "long.txt", "offset": n}) for n in range(1, 9)]))
    assert (await run(omni, server)).end.status == "done"
    assert len(server.chats[1].data) / 4 < WINDOW and "some words" in server.chats[1].text


async def test_a_masked_file_must_be_read_again_before_it_is_replaced(omni, server):
    reading(omni, server, 14)
    async with omni.session(mode="auto", context=WINDOW, **server.openai_options) as chat:
        await chat.say(TASK)
        server._script.clear()
        server.script(call("write_file", path="f0.txt", content="from memory"))
        assert not (await chat.say("Rewrite the first.")).results[0].ok
    assert "file 0 has" in omni.read("f0.txt")


async def test_an_overflow_teaches_the_real_size(omni, server):
    steps = [call("bash", command=f"seq {n}0000 {n}0600") for n in range(1, 12)]

    def answer(seen):
        if len(seen.data) > 4 * WINDOW:
            return Refusal(400, f"This model's maximum context length is {WINDOW} tokens.")
        return counted(steps.pop(0) if steps and seen.body.get("tools") else Reply("Done."))(seen)

    server.script(*[answer] * 40)
    events = await run(omni, server, context=100_000)
    assert events.end.status == "done" and not steps and "4,096" in events.said
    assert sum(len(seen.data) > 4 * WINDOW for seen in server.chats) == 1


async def test_a_prompt_that_can_never_fit_is_an_error_and_not_a_loop(omni, server):
    server.fallback = Refusal(400, f"This model's maximum context length is {WINDOW} tokens.")
    events = await run(omni, server, "word " * 10_000)
    assert events.end.status == "error" and "--context" in events.end.reason and len(server.chats) == 1


async def test_a_server_that_counts_far_too_few_tokens_is_suspected(omni, server):
    server.script(Reply("Done.", usage=(2048, 5)))
    assert "cutting the prompt" in (await run(omni, server, "word " * 8000, context=100_000)).said


async def test_compact_context_and_clear(omni, server):
    async with omni.session(mode="auto", **server.openai_options) as chat:
        assert "nothing to compact" in (await chat.say("/compact")).said
        reading(omni, server, 5)
        await chat.say(TASK)
        assert "Tool results" in (await chat.say("/context")).said
        assert "From about" in (await chat.say("/compact")).said
        asked = len(server.chats)
        await chat.say("Go on.")
        assert len(server.chats) == asked + 1  # compacting did not start the finished task again
        assert TASK in server.chats[-1].text and "file 3 has" not in server.chats[-1].text
        await chat.say("/rewind 2")
        first = chat.session.id
        assert first in (await chat.say("/clear")).said
        await chat.say("Something new.")
        assert chat.session.id != first and TASK not in server.chats[-1].text


async def test_usage_gives_a_cost_only_when_the_price_is_known(omni, server):
    async def usage():
        server.script(Reply("Done.", usage=(1_000_000, 500_000)))
        async with omni.session(**server.openai_options) as chat:
            await chat.say("go")
            return (await chat.say("/usage")).said

    assert "unknown" in (said := await usage()) and "$" not in said
    omni.configure(providers={"openai": {"prices": {server.models[0].name: {"input": 3, "output": 10}}}})
    assert "$8.0000" in await usage()


def strict(server, steps, bytes_per_token=4, window=WINDOW):
    """Scripts a server that counts, and refuses what is over its window."""

    def answer(seen):
        tokens = int(len(seen.data) / bytes_per_token)
        if tokens > window:
            return Refusal(400, f"This model's maximum context length is {window} tokens.")
        is_summary = "the record of a coding agent" in seen.text
        reply = Reply("A summary.") if is_summary else steps.pop(0) if steps else Reply("Done.")
        return Reply(reply.text, reply.calls, usage=(tokens, 5))

    server.fallback = answer


@pytest.mark.parametrize("strategy", [None, "text"])
async def test_huge_writes_do_not_end_the_turn_or_cost_a_summary(omni, server, strategy):
    strict(server, [call("write_file", path=f"{n}.txt", content=f"line {n}\n" * 3000) for n in range(3)])
    events = await run(omni, server, strategy=strategy)
    assert events.end.status == "done" and len(events.results) == 3 and not events.of("context.compacted")


@pytest.mark.parametrize("believed", [2 * WINDOW, 2 * WINDOW + 500])
async def test_an_overflow_is_survived_when_the_estimate_was_far_too_low(omni, server, believed):
    async with omni.session(mode="auto", context=believed, **server.openai_options) as chat:
        strict(server, [call("bash", command=f"seq {n}0000 {n}0400") for n in range(1, 5)], window=2 * WINDOW)
        await chat.say(TASK)
        strict(server, [call("bash", command=f"seq {n}000 {n}200") for n in range(1, 7)], 1.5, 2 * WINDOW)
        events = await chat.say("Go on.")
        assert events.end.status == "done" and "window was full" in events.said
        assert chat.session.parts.window.size(chat.session.between_turns()) > 1.5 * WINDOW


async def test_a_prompt_that_never_fitted_does_not_spoil_the_next(omni, server):
    strict(server, [])
    async with omni.session(context=WINDOW, **server.openai_options) as chat:
        assert (await chat.say("word " * 10_000)).end.status == "error"
        assert (await chat.say(TASK)).end.status == "done" and server.chats[-1].text.count(TASK) == 1


async def test_a_last_answer_larger_than_the_window_is_summarised(omni, server):
    strict(server, [Reply(" ".join(map(str, range(5000))))])
    async with omni.session(context=WINDOW, **server.openai_options) as chat:
        await chat.say("Count.")
        assert (await chat.say(TASK)).end.status == "done" and TASK in server.chats[-1].text


async def test_repeated_prompts_crowd_out_no_rule_and_the_last_word_stays_last(omni, server):
    strict(server, [])
    async with omni.session(context=WINDOW, **server.openai_options) as chat:
        for text in ["Hello.", "Use tabs.", "Use spaces.", "Use tabs.", *["Keep going. " * 20] * 16]:
            await chat.say(text)
        [compacted] = (await chat.say("/compact")).of("context.compacted")
    assert "Use spaces.\n\nUse tabs." in compacted.text


async def test_a_summary_keeps_what_was_undone_and_does_not_list_it_as_changed(omni, server):
    server.script(call("write_file", path="gone.txt", content="x"))
    async with omni.session(mode="auto") as chat:
        for text in ("Write it.", "/undo", "Now rest."):
            await chat.say(text)
        [compacted] = (await chat.say("/compact")).of("context.compacted")
    assert "gone.txt" in compacted.text and "Files changed" not in compacted.text


async def test_the_cost_limit_counts_a_summary_and_outlasts_a_clear(omni, server):
    omni.configure(providers={"openai": {"prices": {server.models[0].name: {"input": 1, "output": 1}}}})
    reading(omni, server, 70, summary=Reply("Read many files.", usage=(9_000_000, 5)))
    async with omni.session(mode="auto", context=WINDOW, max_steps=99, max_cost=5, **server.openai_options) as chat:
        assert "--max-cost" in (await chat.say(TASK)).end.reason and not server.chats[-1].body.get("tools")
        asked = len(server.chats)
        await chat.say("/clear")
        assert "--max-cost" in (await chat.say("Again.")).end.reason and len(server.chats) == asked


async def test_compact_says_when_the_cost_limit_stops_it(omni, server):
    omni.configure(providers={"openai": {"prices": {server.models[0].name: {"input": 1, "output": 1}}}})
    server.script(call("glob", pattern="*"), Reply("Done.", usage=(9_000_000, 5)))
    async with omni.session(max_cost=5, **server.openai_options) as chat:
        await chat.say(TASK)
        assert "--max-cost" in (await chat.say("/compact")).said and len(server.chats) == 2


@pytest.mark.parametrize(("words", "requests"), [(6000, 0), (3200, 1)])
async def test_instructions_larger_than_the_window_are_named_as_the_cause(omni, server, words, requests):
    strict(server, [])
    omni.write("AGENTS.md", "rule " * words)
    end = (await run(omni, server)).end
    assert end.status == "error" and "AGENTS.md" in end.reason and len(server.chats) == requests


async def test_a_plan_larger_than_the_window_keeps_its_two_ends(omni, server):
    strict(server, [Reply(" ".join(f"Do part {n} of the work." for n in range(1, 1000)))])
    async with omni.session(mode="plan", context=WINDOW, **server.openai_options) as chat:
        await chat.say("Make a plan.")
        await chat.say("/auto")
        events = await chat.say("Carry it out.")
    assert events.end.status == "done" and "plan is too long" in events.said
    assert "Do part 1 of" in server.chats[-1].text and "Do part 999 of" in server.chats[-1].text


async def test_shrinking_that_never_helps_stops_the_turn(omni, server):
    omni.write("a.txt", "plain words\n" * 100)
    server.script(*(counted(call("read_file", path="a.txt", offset=n)) for n in range(1, 30)))
    events = await run(omni, server, "word " * 4000)
    assert events.end.status == "unfinished" and "cannot hold even one step" in events.end.reason
    assert len(events.results) < 5
