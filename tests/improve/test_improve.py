"""`omni improve`: once as a process, and then with made-up outcomes in place of trials, which are slow."""

import pytest

from omni.core.errors import ProviderError
from omni.core.policy import Policy
from omni.improve import history
from omni.improve.loop import CHOOSING_SHARE, Improver
from omni.improve.tasks import drawn
from omni.improve.trials import Bench, Budget, Result, Spent
from omni.store.journal import Journal
from tests.improve.tiny import able, setup_of, task, write_tasks
from tests.support import Model, call

NAMES = [f"t{number}" for number in range(60)]
CHOOSING = [name for name in NAMES if drawn(name, "split") < CHOOSING_SHARE][:3]
HELD_OUT = [name for name in NAMES if drawn(name, "split") >= CHOOSING_SHARE][:10]
CONFIGURED = {"strategy": "lean", "attempts": 1}


@pytest.fixture
def journal(omni):
    omni.configure(policy=CONFIGURED)
    (omni.home / "trials").mkdir()
    return Journal(setup_of(omni).paths.journal)


def cool(name, policy):
    return policy.temperature == 0.2


async def improve(omni, solves, generations=1, errs=lambda name, policy: False):
    """The verdicts, and the trials that were run."""
    ran = []

    class MadeUp(Bench):
        async def _trial(self, task, policy, seed, key):
            failed = errs(task.name, policy)
            solved = solves(task.name, policy) and not failed
            ran.append((task.name, policy, seed))
            status = "error" if failed else "done" if solved else "unfinished"
            facts = {"seconds": 1, "tokens": 1, "cost": 0, "troubles": {"check": task.name}, "session": ""}
            return Result(key=key, hash=key, task=task.name, solved=solved, status=status, **facts)

    async with omni.session() as chat:
        improver = Improver(MadeUp(chat.session, Budget(None, None), 1, print), [*map(task, CHOOSING + HELD_OUT)])
        await improver.run(generations)
    return improver.verdicts, ran


async def temperature(omni, **options):
    await omni.turn(**options)
    return omni.server.chats[-1].body["options"].get("temperature")


async def test_a_better_policy_is_promoted_for_that_model_alone(omni, server, journal):
    server.fallback = able(lambda seen: seen.body["options"].get("temperature") == 0.2)
    run = omni.run("improve", *write_tasks(omni, *CHOOSING, *HELD_OUT), "--max-steps", 2)
    last = journal.entries()[-1]
    assert run.code == 0 and f"now runs under {last.id}" in run.out and len(set(last.trials)) == 20, run
    server.fallback = "Done."
    server.models.append(Model("other:1b"))
    assert await temperature(omni, model="ollama:coder:7b") == 0.2
    assert await temperature(omni, model="ollama:other:1b") is None
    assert await temperature(omni, model="ollama:coder:7b", strategy="full") is None
    assert "promoted, standing" in omni.run("improve", "history").out
    assert last.trials[0] in history.explain(journal, None, last.id[:4])
    assert omni.run("improve", "rollback", "--model", "coder:7b").code == 0
    assert await temperature(omni, model="ollama:coder:7b") is None


async def test_equal_policies_are_dropped_unseen_by_held_out_tasks_and_remembered(omni, journal):
    first, ran = await improve(omni, lambda name, policy: False)
    second, more = await improve(omni, lambda name, policy: False)
    assert first and {one.verdict for one in first + second} == {"dropped"}
    assert {name for name, _, _ in ran + more} == set(CHOOSING)
    assert not {one.id for one in first} & {one.id for one in second}


async def test_a_gain_only_on_the_tasks_that_chose_it_is_rejected(omni, server, journal):
    verdicts, _ = await improve(omni, lambda name, policy: cool(name, policy) and name in CHOOSING, 2)
    assert "rejected" in [one.verdict for one in verdicts] and await temperature(omni) is None
    assert not any(f"- {name}\n" in seen.text for seen in server.chats for name in HELD_OUT)


async def test_a_stopped_confirmation_goes_on(omni, journal):
    def stops(name, policy):
        if name == HELD_OUT[6]:
            raise Spent("No time.")
        return cool(name, policy)

    with pytest.raises(Spent):
        await improve(omni, stops)
    assert journal.entries()[-1].verdict == "incomplete" and await temperature(omni) is None
    [verdict], ran = await improve(omni, cool)
    assert verdict.verdict == "promoted" and {name for name, _, _ in ran} == set(HELD_OUT[6:])


async def test_a_flaky_server_does_not_bar_a_candidate_for_good(omni, journal):
    with pytest.raises(ProviderError, match="evidence is missing"):
        await improve(omni, cool, errs=lambda name, policy: name in HELD_OUT[::4])
    await improve(omni, cool, 3)
    assert Policy(**CONFIGURED, temperature=0.2).id in [e.id for e in journal.entries() if e.verdict == "promoted"]


async def test_a_promotion_lapses_with_the_config_and_a_quarantine_is_for_good(omni, journal):
    verdicts, _ = await improve(omni, cool)
    omni.configure(policy={"strategy": "full"})
    assert await temperature(omni) is None
    omni.configure(policy=CONFIGURED)
    assert await temperature(omni) == 0.2
    history.quarantine(journal, None, verdicts[-1].id, "Too terse.")
    assert await temperature(omni) is None and "Too terse." in history.explain(journal, None, verdicts[-1].id)
    assert verdicts[-1].id not in [one.id for one in (await improve(omni, cool))[0]]


async def test_an_altered_ledger_is_not_used(omni, journal):
    await improve(omni, cool)
    journal.path.write_text(journal.path.read_text().replace("dropped", "rejected", 1))
    assert "altered" in (await omni.turn()).said and await temperature(omni) is None


async def test_a_fall_is_told_and_tried_again(omni, server, journal, monkeypatch):
    monkeypatch.setattr("omni.session.policies.FEWEST_TURNS", 4)

    async def work(check):
        async with omni.session(mode="auto", check=check, max_steps=2) as chat:
            for _ in range(4):
                server.script(call("bash", command="echo x >> a.txt"), "Done.")
                await chat.say("go")

    await work("grep -q x a.txt")
    _, earlier = await improve(omni, cool)
    await work("grep -q y a.txt")
    assert "0 of 4 real turns succeeded" in (await omni.turn()).said
    [verdict], ran = await improve(omni, lambda name, policy: False)
    assert verdict.verdict == "rolled back" and not {one[2] for one in ran} & {one[2] for one in earlier}
    assert await temperature(omni) is None
