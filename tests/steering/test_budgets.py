import threading

import pytest

from omni.steering import budgets
from tests.support import Reply, call, until


@pytest.fixture
def busy(server):
    """A model that never ends and never repeats itself."""
    server.fallback = lambda seen: call("glob", pattern=f"*{len(server.chats)}")


def test_max_steps_is_exit_3_with_its_reason(omni, server, busy):
    run = omni.run("-p", "go", "--json", "--max-steps", "3")
    assert run.code == 3 and "--max-steps" in run.events.end.reason and len(server.chats) == 3


async def test_a_person_can_grant_more_steps(omni, server, busy):
    end = (await omni.turn(answers=["y", "n"], max_steps=2)).end
    assert (end.status, end.steps) == ("unfinished", 4)


async def test_an_answer_on_the_last_step_is_done_and_the_check_is_no_step(omni):
    assert (await omni.turn(max_steps=1, check="true")).end.status == "done"


async def test_the_harness_has_a_budget_of_its_own(omni, monkeypatch):
    monkeypatch.setattr(budgets, "MAX_HARNESS_CALLS", 1)
    assert "by the harness" in (await omni.turn(check="false")).end.reason


async def test_max_time_ends_a_request_and_the_conversation_goes_on(omni, server):
    server.fallback = Reply("Thinking", hold=threading.Event())
    async with omni.session(max_time=0.1) as chat:
        for _ in range(2):
            end = (await chat.say("go")).end
            assert end.status == "unfinished" and "--max-time" in end.reason


async def test_max_time_kills_a_command(omni, server, lifeline):
    server.script(call("bash", command=lifeline.HOLD + "sleep 60"))
    end = (await omni.turn(mode="auto", max_time=0.7)).end
    assert end.status == "unfinished" and "--max-time" in end.reason
    await until(lambda: not lifeline.is_alive())


async def test_max_cost_covers_the_run_but_not_what_was_spent_before_it(omni, server, busy):
    omni.configure(providers={"openai": {"prices": {"coder:7b": {"input": 100_000, "output": 0}}}})  # $1 a request
    async with omni.session(max_cost=2.5, **server.openai_options) as chat:
        ends = [(await chat.say("go")).end for _ in range(2)]
    ends.append((await omni.turn(max_cost=0.5, continue_last=True, **server.openai_options)).end)
    assert [end.steps for end in ends] == [3, 0, 1]
    assert all(end.status == "unfinished" and "--max-cost" in end.reason for end in ends)


async def test_max_cost_without_a_price_spends_nothing(omni, server):
    end = (await omni.turn(max_cost=1, **server.openai_options)).end
    assert end.status == "error" and "prices" in end.reason and not server.chats
