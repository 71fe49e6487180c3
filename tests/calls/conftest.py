import pytest

from omni.calls import read_reply
from omni.core.provider import RawCall, Reply
from omni.core.tool import ToolSpec

STRING, INTEGER, BOOLEAN = ({"type": kind} for kind in ("string", "integer", "boolean"))


def fields(needed, **optional):
    return {"type": "object", "properties": needed | optional, "required": list(needed)}


CHANGE = {"old_text": STRING, "new_text": STRING}
SCHEMAS = {
    "read_file": fields({"path": STRING}, offset=INTEGER, limit=INTEGER),
    "write_file": fields({"path": STRING, "content": STRING}),
    "edit": fields({"path": STRING} | CHANGE, replace_all=BOOLEAN),
    "multi_edit": fields({"path": STRING, "edits": {"type": "array", "items": fields(CHANGE, replace_all=BOOLEAN)}}),
    "glob": fields({"pattern": STRING}, path=STRING),
    "grep": fields({"pattern": STRING}, path=STRING, glob=STRING),
    "bash": fields({"command": STRING}, timeout=INTEGER),
    "web_fetch": fields({"url": STRING}),
}


@pytest.fixture(scope="module")
def read():
    """Reads a reply made of text and (name, arguments) pairs, with any extra tools given by their schemas."""

    def read(text="", *native, cut_off=False, reasoning="", **extra):
        tools = {name: ToolSpec(name, "", schema) for name, schema in (SCHEMAS | extra).items()}
        return read_reply(Reply(text, reasoning, tuple(RawCall(*call) for call in native), cut_off), tools)

    return read


@pytest.fixture(scope="module")
def runs(read):
    """The calls of a reply that would run, as (name, arguments) pairs."""
    return lambda *reply, **more: [(c.name, c.arguments) for c in read(*reply, **more).calls if not c.problem]
