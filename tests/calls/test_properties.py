import json
import re
import subprocess
import sys
import time

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)

FRAGMENTS = [
    *"{}[](),:\"'\\`\n >",
    *("<tool_call>", "</tool_call>", "<function=bash>", "</function>", "<parameter=command>", "</parameter>"),
    *("<think>", "</think>", "```json\n", "```tool_code\n", "\n```\n", "[TOOL_CALLS]", "[ARGS]", "bash", "[bash("),
    *('{"name":"bash","arguments":', '{"command":', "Action: bash\nAction Input: ", "\nObservation:", "command="),
    *("<|channel|>", "to=bash", "<|message|>", "<arg_key>a</arg_key><arg_value>", '<|"|>', "I'll go:\n"),
    *("\ud800", "\\udc00", "1e999", "NaN", "9" * 30),
]
noise = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)
payloads = st.text() | noise.map(lambda text: text.replace("\ud800", ""))


@quick
@given(text=noise, name=st.just("free") | noise, arguments=noise, cut_off=st.booleans())
def test_any_reply_gives_a_message_that_can_be_sent(read, text, name, arguments, cut_off):
    message = read(text, (name, arguments), cut_off=cut_off, free={})
    msgspec.json.encode(message)
    for call in message.calls:
        json.dumps(call.arguments, allow_nan=False)
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call.name)


@quick
@given(content=payloads)
def test_strings_survive_every_quoting(runs, content):
    arguments = {"path": "n", "content": content}
    call = {"name": "write_file", "arguments": arguments}
    for text in (f"<tool_call>{json.dumps(call)}", repr(call), f"[write_file(path='n', content={content!r})]"):
        assert runs(text) == [("write_file", arguments)]


@quick
@given(content=payloads, data=st.data())
def test_no_prefix_of_the_arguments_runs(runs, content, data):
    whole = json.dumps({"path": "n", "content": content})
    part = whole[: data.draw(st.integers(0, len(whole) - 1))]
    assert runs("", ("write_file", part)) == runs(f"[TOOL_CALLS]write_file[ARGS]{part}") == []


@pytest.mark.parametrize(
    "unit", ["<tool_call>", '{"a":[', "x <think> ", "`<", "<function=a><parameter=b>", "[bash(", "\n", "```json\n{"]
)
def test_repeated_openers_are_read_in_one_pass(read, unit):
    started = time.process_time()
    read("<b>" + unit * (100_000 // len(unit)))
    assert time.process_time() - started < 2


def test_clean_replies_load_no_parser():
    program = """
import sys
from omni.calls import read_reply
from omni.core.provider import RawCall, Reply
from omni.core.tool import ToolSpec

read_reply(Reply("Now `f(x)` gives 1 < 2.", calls=(RawCall("t", '{"a": 1}'),)), {"t": ToolSpec("t", "", {})})
assert not {"omni.calls.text", "omni.calls.literals"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
