"""The frames, the backlog that holds them, and the HTML of a reply."""

import asyncio
import json
import os
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from omni.core import events as ev
from omni.core.commands import Answer, Command, Interrupt, RunProtocol, SetMode, Submit
from omni.core.messages import Image
from omni.surfaces.server import backlog, wire
from omni.surfaces.server.rendering import MAX_MARKDOWN, as_html
from tests.support import Call, Refusal, Reply, call

SCHEMA = Path(__file__).parents[3] / "docs" / "wire.schema.json"


def validator(schema, name):
    return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": schema["$defs"]})


def test_the_documented_schema_is_the_real_one():
    if os.environ.get("UPDATE_SNAPSHOTS"):
        SCHEMA.write_text(json.dumps(wire.schema(), indent=1, ensure_ascii=False) + "\n", "utf-8")
    fix = "`UPDATE_SNAPSHOTS=1 scripts/test -k documented_schema` rewrites it"
    assert json.loads(SCHEMA.read_bytes()) == json.loads(wire.encoded(wire.schema())), fix


def test_every_frame_of_a_run_fits_the_schema(served, model):
    client, schema = served.open(), served.get("/api/schema")
    writing = Reply("Writing.", [Call("write_file", {"path": "fits.txt", "content": "a\n"})], reasoning="Hm.")
    model.script(writing, call("bash", command="echo fits"), call("read_file", path="missing"), "Done.", Refusal(400))
    client.answer(client.say("Go.", until="question")[-1], "y")
    for line in ("Fail.", "/usage", "/undo", "/nothing", "/fork"):
        client.say(line)
    client.send("nothing")
    client.say("/quit", until="session.quit")
    assert len({frame["type"] for frame in client.frames}) >= 18
    frames = validator(schema, "ServerFrame")
    for frame in (client.hello, *client.frames):
        frames.validate(frame)
    assert not any(map(frames.is_valid, ({"type": "session.idle"}, {"seq": 1, "type": "notice"}, {"seq": 1})))


_WORDS = st.text(st.characters(codec="utf-8"), max_size=8)
_COMMANDS = st.one_of(
    st.builds(Submit, _WORDS, st.booleans(), _WORDS, st.tuples(st.builds(Image, _WORDS, st.binary(max_size=8)))),
    st.builds(RunProtocol, _WORDS, _WORDS, st.dictionaries(_WORDS, _WORDS, max_size=2)),
    st.builds(Answer, _WORDS, _WORDS, _WORDS),
    st.sampled_from([Interrupt(), SetMode("auto")]),
)
_CLIENT_FRAMES = validator(wire.schema(), "ClientFrame")


@settings(max_examples=50)
@given(_COMMANDS, st.integers(0, 80), st.integers(0, 3), st.binary(max_size=3))
def test_a_command_comes_through_and_a_damaged_one_never_raises(command, at, cut, noise):
    data = wire.encoded(command).encode()
    assert wire.command_in(data) == wire.command_in(data.decode()) == command
    _CLIENT_FRAMES.validate(json.loads(data))
    damaged = data[:at] + noise + data[at + cut :]
    for message in (damaged, damaged.decode(errors="surrogateescape")):
        read = wire.command_in(message)
        assert isinstance(read, Command | wire.Failure) and wire.encoded(read)


async def read(log, after=0):
    log.end()
    return [json.loads(frame) async for frame in log.frames(after)]


_EVENTS = [ev.TextDelta("t" * 300), ev.ToolOutput("1", "o" * 900), ev.ModelReply("r"), ev.TurnStart("p")]
_EVENTS += [ev.Notice("n"), ev.CommandOutput("c" * 500), ev.SessionIdle(), ev.Waiting("w")]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(_EVENTS), min_size=10, max_size=60), st.integers(0, 60))
def test_a_lagging_client_skips_only_what_was_replaced(events, after):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backlog, "PASSING_BYTES", 600)
        log = backlog.Backlog()
        for event in events:
            log.add(event)
    got = [frame["seq"] for frame in asyncio.run(read(log, after))]
    assert got == sorted(set(got)) and all(seq > after for seq in got)
    for seq in set(range(after + 1, len(events) + 1)) - set(got):
        kind, later = type(events[seq - 1]), {type(event) for event in events[seq:]}
        replacing = {ev.ModelReply, ev.TurnStart} if kind is ev.TextDelta else {kind}
        assert later if kind is ev.ToolOutput else later & replacing
        assert kind in (ev.TextDelta, ev.ToolOutput, ev.SessionIdle, ev.Waiting)


async def test_the_backlog_is_bounded_but_a_client_that_keeps_up_misses_nothing():
    log = backlog.Backlog()
    live, stuck = log.frames(0), log.frames(0)
    for size in (*[10_000] * 300, 3 * backlog.PASSING_BYTES, *[10_000] * 300):
        log.add(ev.ToolOutput("1", "x" * size))
        log.add(ev.Notice("between"))
        for kind in ("tool.output", "notice"):
            assert json.loads(await anext(live))["type"] == kind
    log.end()
    held = [frame async for frame in stuck]
    assert sum(map(len, held)) < 3 * backlog.PASSING_BYTES and sum("between" in frame for frame in held) == 601


class _Checked(HTMLParser):
    TAGS = "p a em strong s code pre span br hr ul ol li blockquote table thead tbody tr th td h1 h2 h3 h4 h5 h6"

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        assert tag in self.TAGS.split() and named.keys() <= {"class", "href", "title", "target", "rel", "start"}
        assert re.match(r"(?i)https?://|mailto:", named.get("href", "mailto:")), named


_PIECES = ["<script>", "<img src=x onerror=y>", "<!--", "![a](http://a.test/i)", "[a](", "[a]", "[a]: ", ")", "<", ">"]
_PIECES += ["[b](javascript:x)", "[b]()", "[b](//a.test)", "<data:text/html,x>", "https://a.test/", "&#106;", '"', "'"]
_PIECES += [" onclick=x ", "\n```", "html\n", "\n\n", "\n", "a|b\n:-|-:\n", "*", "`", "\\", "\0", "\x1b[", "2. ", "# "]


@given(st.lists(st.sampled_from(_PIECES), max_size=25).map("".join))
def test_no_text_becomes_a_tag_or_a_link_that_acts(text):
    _Checked().feed(as_html(text))


def test_markdown_is_rendered_and_code_is_coloured():
    html = as_html("[a](https://a.test/?b&c)\n\n|a|\n|-:|\n|b|\n\n```python\ndef f(): ...\n```\n```unheard\n<x>\n```")
    for part in ('href="https://a.test/?b&amp;c"', '<td class="right">', '<span class="k">def</span>', "&lt;x&gt;"):
        assert part in html


def test_html_stays_in_proportion_to_its_text():
    assert as_html("<b>" * MAX_MARKDOWN).startswith("<pre>&lt;b&gt;")
    assert len(as_html(f"[a]: https://a.test/{'x' * 10_000}\n\n" + "[a] " * 1000)) < 1_000_000
