import asyncio
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni.config.bundled import bundled
from omni.core.errors import ConfigError
from omni.core.events import TurnEnd
from omni.definitions.kinds import ProtocolFile
from omni.protocols.mermaid import activity_view
from omni.protocols.model import Option, Step
from omni.protocols.progress import replayed
from omni.protocols.reading import read_protocol
from omni.protocols.replies import Undelivered, delivery_in
from omni.protocols.worker import Worker
from tests.protocols.writing import any_of, choice, feedback, optional, outputs, protocol, step, title_in

SEEDS = st.randoms(use_true_random=True)  # hypothesis draws the seed, which is far quicker than drawing each choice


class Generated:
    """A protocol that is valid by construction: sequences, forks, branches and loops, nested in each other."""

    def __init__(self, random):
        self._random, self._names, self.steps = random, 0, []
        self._plain([self._block("task", 3)], "result")
        self.by_id = {one["id"]: one for one in self.steps}
        listed = random.sample(self.steps, len(self.steps))
        if len(listed) > 2 and random.random() < 0.3:
            listed[:2] = [step("whole", steps=listed[:2])]
        self.text = protocol(*listed)

    def _name(self):
        self._names += 1
        return f"n{self._names}"

    def _add(self, needs, **keys):
        earlier = [name for one in self.steps for name in one.get("yields", ())]
        extra = [optional(self._random.choice(earlier))] if earlier and self._random.random() < 0.25 else []
        self.steps.append(step(self._name(), [*needs, *extra], **keys))

    def _plain(self, needs, name=None):
        self._add(needs, yields=(name := name or self._name()))
        return name

    def _choose(self, need, number):
        made = {self._name(): self._name() for _ in range(number)}
        self._add([need], outcomes=choice(self._name(), **made))
        return list(made.values())

    def _block(self, source, depth):
        """Adds steps that lead from `source` to the name that it returns."""
        match self._random.choice(["step", "sequence", "fork", "branch", "loop"]) if depth else "step":
            case "sequence":
                return self._block(self._block(source, depth - 1), depth - 1)
            case "fork":
                return self._plain([self._block(source, depth - 1) for _ in range(2)])
            case "branch":
                starts = self._choose(source, self._random.randint(2, 3))
                return self._plain([any_of(*(self._block(one, depth - 1) for one in starts))])
            case "loop":
                start = self._plain([source])
                head = self.steps[-1]
                good, bad = self._choose(self._block(start, depth - 1), 2)
                back = self._random.choice([lambda: bad, lambda: self._plain([bad])])()
                head["needs"].append(feedback(back, x_max_loops=self._random.randint(1, 2)))
                return good
        return self._plain([source])

    def options(self, name):
        return {one["id"]: one["yields"] for one in self.by_id[name].get("outcomes", {}).get("one_of", ())}

    def reply(self, name):
        options = list(self.options(name))
        return f"By {name}." + (f"\nOUTCOME: {self._random.choice([options[0], *options])}" if options else "")

    def after(self, name):
        """That step and all that follow it, worked out apart from the runner's own graph."""
        found, names = set(), set()
        for one in self.steps:
            forward = [need for need in one["needs"] if isinstance(need, str) or "feedback" not in need]
            if one["id"] == name or any(names.intersection(names_in(need)) for need in forward):
                found.add(one["id"])
                names.update(one.get("yields", ()), *self.options(one["id"]).values())
        return found


def names_in(need):
    return [need] if isinstance(need, str) else need.get("any_of") or [need["ref"]]


def assert_sound(made, events):
    started, done = set(), {}
    for event in events.of("protocol.step", "protocol.loop"):
        existing = {"task", *(name for products in done.values() for name in products)}
        if hasattr(event, "round"):
            discarded = made.after(event.step)
            assert event.round <= event.limit and existing >= {*event.products} and started == done.keys()
            started, done = started - discarded, {key: one for key, one in done.items() if key not in discarded}
        elif event.state == "active":
            awaited = [need for need in made.by_id[event.step]["needs"] if isinstance(need, str) or "any_of" in need]
            assert event.step not in started and all(len(existing & {*names_in(need)}) == 1 for need in awaited)
            started.add(event.step)
        elif event.state == "complete":
            wanted = made.options(event.step).get(event.outcome) or made.by_id[event.step]["yields"]
            assert event.step in started - done.keys() and list(event.products) == wanted
            done[event.step] = event.products
    [end] = events.of("protocol.end")
    if events.end.status == "done":
        assert list(outputs(events)) == ["result"] and {row.state for row in end.steps} <= {"complete", "skipped"}
    else:
        assert events.end.status == "unfinished" and "x-max-loops" in events.end.reason
    assert replayed(events, read_protocol(made.text).protocol).rows() == end.steps


@pytest.mark.parametrize(("children", "examples"), [("real", 5), ("stand-ins", 50)])
def test_a_run_ends_in_order_and_takes_one_option_of_a_group(omni, server, monkeypatch, children, examples):
    seen = set()

    @settings(max_examples=examples)
    @given(SEEDS)
    def check(random):
        async def stand_in(worker, *_):
            for _ in range(random.randrange(8)):  # so that steps end in any order
                await asyncio.sleep(0)
            worker.delivery = delivery_in(made.reply(worker.agent.name), worker._step)
            return TurnEnd("done", "")

        made = Generated(random)
        server.fallback = lambda request: made.reply(title_in(request))
        if children == "stand-ins":
            monkeypatch.setattr(Worker, "run", stand_in)
        file = ProtocolFile(name="job", description="", body=made.text, path=Path("PROTOCOL.md"), origin="user")
        chat.session.library.protocols["job"] = file
        events = runner.run(chat.say("/protocol job go"))
        assert_sound(made, events)
        seen.update([events.end.status], ["loop"] * len(events.of("protocol.loop")))
        seen.update(one.state for one in events.of("protocol.step"))

    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        chat = runner.run(stack.enter_async_context(omni.session(max_steps=1000)))
        try:
            check()
        finally:
            runner.run(stack.aclose())
    assert children == "real" or seen >= {"done", "unfinished", "loop", "skipped"}


SAMPLES = [path.read_text("utf-8") for path in sorted(bundled("protocols").glob("*/PROTOCOL.md"))]
SCRAPS = [
    *"[]{}:,-#&*!|>'\"\n\t\0é\u2028\x85",
    "",
    "---",
    "```",
    "## Step: x",
    "null",
    "1",
    "true",
    "[]",
    "{}",
    "[[a]]",
]


def mutated(text, random):
    for _ in range(random.randint(1, 3)):
        pieces = text.split(between := random.choice(["\n", " ", " ", ": "]))
        here = random.randrange(len(pieces))
        pieces[here : here + random.randint(0, 1)] = [random.choice(random.choice([SCRAPS, pieces]))]
        text = between.join(pieces)
    return text


@settings(max_examples=30)
@given(SEEDS)
def test_any_text_gives_a_protocol_or_faults_on_its_lines(random):
    for text in (mutated(random.choice(SAMPLES), random) for _ in range(10)):
        reading = read_protocol(text)
        assert bool(reading.protocol) != any(one.rule != "warning" for one in reading.faults)
        assert all(1 <= one.line <= text.count("\n") + 1 for one in reading.faults)
        with suppress(ConfigError):
            assert not reading.protocol or activity_view(reading.protocol)


PICK = Step(id="a", title="a", intent="a", options=(Option("go", "Go.", ("x", "y")), Option("stay", "Stay.", ("z",))))


@settings(max_examples=30)
@given(SEEDS)
def test_any_reply_gives_all_of_one_option_or_nothing(random):
    for reply in (mutated("## x\nOne: two\n**y**\nThree four\nOUTCOME: go or z", random) for _ in range(20)):
        with suppress(Undelivered):
            delivery = delivery_in(reply, PICK)
            assert tuple(delivery.products) == delivery.option.yields and all(delivery.products.values())


def test_long_runs_of_one_thing_take_no_time():
    start = time.process_time()
    for piece in (" ", "\n", "#", "*", "`", "```\n", "## x\n", "OUTCOME:", "## Step: "):
        run = piece * (30_000 // len(piece))
        assert read_protocol(f"---\nname: {run}\n---\n{run}").protocol is None
        assert delivery_in(f"OUTCOME: stay\n{run}", PICK).option.id == "stay"
    assert time.process_time() - start < 3
