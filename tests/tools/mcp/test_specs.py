import json
import random

import pytest

from omni.core.tool import ToolSpec
from omni.tools.mcp.ranking import rank
from omni.tools.mcp.specs import object_schema, server_slug

TEXT = {"type": "string"}


@pytest.mark.parametrize(
    ("name", "slug"), [("git-hub", "git-hub"), ("a__b_", "a_b"), ("my.db", "my_db"), ("店", "server")]
)
def test_a_slug_cannot_be_mistaken_for_another_servers_prefix(name, slug):
    assert server_slug(name, ()) == slug
    assert server_slug(name, {slug}) != slug


def test_references_are_inlined_and_a_root_choice_is_merged():
    node = {"type": "object", "title": "Node", "properties": {"title": TEXT, "next": {"$ref": "#/$defs/node"}}}
    schema = {
        "$defs": {"node": node},
        "anyOf": [{"properties": {"a": {"$ref": "#/$defs/node"}}, "required": ["a"]}],
        "allOf": [{"properties": {"b": {"type": "array"}, "c": True}, "required": ["b"]}],
    }
    inlined = {"type": "object", "properties": {"title": TEXT, "next": {}}}
    properties = {"a": inlined, "b": {"type": "array", "items": {}}, "c": {}}
    assert object_schema(schema) == {"type": "object", "properties": properties, "required": ["b"]}


def test_a_schema_stays_small():
    levels = {str(n): {"properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "abcdefgh"}} for n in range(30)}
    assert len(json.dumps(object_schema({"$defs": levels, "$ref": "#/$defs/0"}))) < 20_000
    assert len(json.dumps(object_schema({"properties": {"a": {"description": "long " * 999}}}))) < 300


@pytest.mark.parametrize(
    ("query", "best"),
    [("listing issues", "listIssues"), ("open a bug", "create_issue"), ("the git log", "log"), ("log", "log")],
)
def test_ranking(query, best):
    about = {"listIssues": "Shows them all.", "create_issue": "Opens a bug.", "log_in": "", "log": "Lists commits."}
    specs = [ToolSpec(f"mcp__git__{name}", text, {"properties": {}}) for name, text in about.items()]
    assert rank(query, specs)[0].name == f"mcp__git__{best}"


def test_any_json_gives_a_schema_with_an_object_root():
    keys = ["$ref", "$defs", "a", "properties", "required", "allOf", "anyOf", "items", "type", "description"]
    rng = random.Random(0)

    def members(depth):
        return {key: value(depth + 1) for key in rng.sample(keys, 3)}

    def value(depth):
        if depth > 3 or rng.random() < 0.3:
            return rng.choice([None, True, 1, "a", "#", "#/$defs/a", "array"])
        return members(depth) if rng.random() < 0.6 else [value(depth + 1), value(depth + 1)]

    for _ in range(500):
        schema = object_schema(members(0))
        assert schema["type"] == "object" and not {"$ref", "allOf", "anyOf"} & schema.keys()
        assert all(isinstance(one, dict) for one in schema["properties"].values())
        assert all(isinstance(name, str) for name in schema.get("required", ()))
