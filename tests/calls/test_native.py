import json
import re

import pytest

LIST = ("bash", {"command": "ls lib"})


@pytest.mark.parametrize(
    "arguments",
    [
        '{"command": "ls lib"}',
        "{'command': 'ls lib', 'timeout': None,}",
        '{command: "ls lib"}}',
        '{"cmd": "ls lib", "why": "curious"}',
        '{"cmd": "pwd", "command": "ls lib"}',
        '{"parameters": {"Command": "ls lib"}}',
        '{"name": "bash", "arguments": "{\\"command\\": \\"ls lib\\"}"}',
        json.dumps(json.dumps(json.dumps({"command": "ls lib"}))),
        '{}{"command": "ls lib"}\n{"command":"ls lib"}{}',
        '```json\n{"command": "ls lib"}\n```',
        '{"command": "ls lib"}<|call|>',
    ],
)
def test_syntax_is_repaired(runs, arguments):
    assert runs("", ("bash", arguments)) == [LIST]


@pytest.mark.parametrize(
    "name",
    [
        "BASH",
        " bash\n",
        "functions.bash:12",
        "run-shell-command",
        "executeCommand",
        "[TOOL_CALLS]bash",
        "bash<|channel|>analysis",
        "assistant<|channel|>commentary to=functions.bash",
    ],
)
def test_tool_names_are_cleaned(runs, name):
    assert runs("", (name, '{"command": "ls lib"}')) == [LIST]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (r'"\w+\(\d\)"', r"\w+\(\d\)"),
        (r'"D:\users\x"', r"D:\users\x"),
        ('"a\tb\r\nTrue,}"', "a\tb\r\nTrue,}"),
        (r"""'it\'s "so"'""", 'it\'s "so"'),
        (r'"\ud83c\udf0a"', "🌊"),
        ('""', ""),
        ("1.10", "1.10"),
        ("404", "404"),
        ('"null"', "null"),
    ],
)
@pytest.mark.parametrize("ending", ["}", ",}"])
def test_values_survive(runs, written, value, ending):
    assert runs("", ("grep", '{"pattern": ' + written + ending)) == [("grep", {"pattern": value})]


def test_names_and_types_inside_a_list(runs):
    edits = json.dumps([{"oldString": 1, "new_str": "", "replaceAll": "False", "note": 2}])
    assert runs("", ("MultiEdit", json.dumps({"filePath": "k.c", "edits": edits}))) == [
        ("multi_edit", {"path": "k.c", "edits": [{"old_text": "1", "new_text": "", "replace_all": False}]})
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("edit", '{"path": "k.c", "old_text": "a", "new_text": null}', "new_text must be given"),
        ("multi_edit", '{"path": "k.c", "edits": [{"old_text": "a"}]}', "edits[0].new_text"),
        ("read_file", '{"path": "k.c", "limit": 2.5}', "limit?: integer"),
        ("read_file", '{"path": "k.c", "limit": true}', "type integer"),
        ("read_file", '{"path": "k.c", "limit": 99999999999999999999999}', "Not run"),
        ("read_file", '{"path": "k.c", "limit": 1', "less at once"),
        ("read_file", r'{"path": "\ud800"}', "surrogate"),
        ("bash", '{"command": "echo "} && ls"}', "could not be read"),
        ("reed file!", "{}", "first: read_file"),
        ("", "{}", "no tool name"),
    ],
)
def test_a_refused_call_says_what_to_do(read, name, arguments, advice):
    (call,) = read("", (name, arguments)).calls
    assert advice in call.problem
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call.name)


def test_an_exact_name_beats_an_alias(runs):
    shell = {"type": "object", "properties": {"cmd": {"type": "string"}, "command": {"type": "string"}}}
    assert runs("", ("shell", '{"cmd": "x"}'), shell=shell) == [("shell", {"cmd": "x"})]


def test_unfamiliar_schemas_pass_through(runs):
    known = {"a": {"$ref": "#/$defs/a"}, "b": True, "c": {"type": ["integer", "null"]}, "d": {"type": "object"}}
    schema = {"type": "object", "properties": known, "required": ["c"], "additionalProperties": True}
    given = {"a": [None, "1"], "b": 1.5, "c": None, "d": {"file": None}, "arguments": {}}
    assert runs("", ("mcp__x__y_1", json.dumps(given)), mcp__x__y_1=schema) == [("mcp__x__y_1", given)]


def test_nesting_is_limited(read):
    (call,) = read("", ("free", '{"a":' * 50 + "1" + "}" * 50), free={}).calls
    assert "nested" in call.problem


def test_empty_arguments_count_only_in_a_whole_reply(runs):
    assert runs("", ("ping", ""), ping={}) == [("ping", {})]
    assert runs("", ("ping", ""), ping={}, cut_off=True) == []


def test_a_call_echoed_in_the_text_runs_once(runs):
    echo = '<function=Shell>{"cmd": "ls lib"}</function>'
    other = '<function=glob>{"pattern": "*"}</function>'
    assert runs(echo, ("bash", '{"command": "ls lib"}')) == [LIST]
    assert runs(other + echo, ("bash", '{"command": "ls lib"}')) == [("glob", {"pattern": "*"}), LIST]
