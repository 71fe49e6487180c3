import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest

from omni import api
from tests.support import call


@dataclass
class Size:
    width: int


async def turn(omni, plugin, **options):
    async with api.open(omni.project, plugins=[plugin], **{"strategy": "lean", **options}) as conversation:
        seen = [event async for event in conversation.send("go")]
    return [one for one in seen if isinstance(one, api.events.ToolResult)], seen[-1]


@api.tool
async def paint(size: Size, colour: Literal["red", "blue"] = "red") -> dict:
    """Paints it."""
    if size.width < 0:
        raise api.ToolError("Too narrow.")
    return {colour: 12 // size.width}


async def test_a_tool_is_described_checked_and_run(omni, server):
    calls = [call("paint", size={"width": width}) for width in ("4", -1, 0)]
    server.script(*calls, call("paint", size={"width": 1}, colour="green"), "Done.")
    results, _ = await turn(omni, api.Plugin(tools=[paint]), mode="auto")
    assert [(one.ok, one.output) for one in results[:2]] == [(True, '{"red":3}'), (False, "Too narrow.")]
    assert "ZeroDivisionError" in results[2].output and not results[3].ok
    offered = json.dumps(server.chats[0].body["tools"])
    assert "Paints it." in offered and "blue" in offered and "$ref" not in offered


@pytest.mark.parametrize(("mode", "ran"), [("plan", [False, True]), ("build", [False, True]), ("auto", [True, True])])
async def test_only_a_read_only_tool_needs_no_approval(omni, server, mode, ran):
    @api.tool(read_only=True)
    def look() -> str:
        return "seen"

    server.script(call("paint", size={"width": 1}), call("look"), "Done.")
    results, _ = await turn(omni, api.Plugin(tools=[paint, look]), mode=mode)
    assert [one.ok for one in results] == ran


def bash(command: str) -> None: ...
def untyped(value): ...


@pytest.mark.parametrize(
    ("plugin", "said"),
    [
        (api.Plugin(tools=[api.tool(bash)]), "cannot be named bash"),
        (api.Plugin(tools=[api.tool(untyped)]), "JSON type"),
        (api.Plugin(providers={"Ollama": api.Model}), "cannot be named ollama"),
    ],
)
async def test_a_bad_plugin_is_refused_at_the_start(omni, plugin, said):
    with pytest.raises(api.OmniError, match=said):
        await turn(omni, plugin)


async def test_hooks_brief_block_rewrite_and_send_back(omni, server):
    class Strict(api.Hook):
        async def before_turn(self, prompt):
            return f"About {prompt}: be quick."

        async def before_call(self, call):
            if call.name == "write_file":
                raise KeyError("oops")

        async def after_call(self, call, ok, output):
            return output.upper()

        async def before_finish(self, answer, changed):
            return "Say please."

    omni.write("a.txt", "hello")
    server.script(call("read_file", path="a.txt"), call("write_file", path="b.txt", content=""), *"1234")
    results, end = await turn(omni, api.Plugin(hooks=[Strict()]), mode="auto")
    assert "About go: be quick." in server.chats[0].text and results[0].output == "HELLO"
    assert "Strict failed" in results[1].output and not (omni.project / "b.txt").exists()
    assert (end.status, end.reason, end.answer) == ("unfinished", "Strict still objects: Say please.", "4")


async def test_a_provider_calls_tools_is_retried_and_is_priced(omni):
    class Own(api.Model):
        price, tries = api.Price(1e6, 0), 0

        async def stream(self, request):
            self.tries += 1
            if self.tries == 1:
                raise api.PassingError("Busy.")
            if isinstance(last := request.messages[-1], api.ToolMessage):
                yield api.Text(f"{self.name} read {last.output}")
            else:
                yield api.RawCall("read_file", "{'path': 'a.txt'}")
            yield api.Finish(usage=api.Usage(2, 1))

    omni.write("a.txt", "hello")
    _, end = await turn(omni, api.Plugin(providers={"own": Own}), model="own:big:1")
    assert (end.answer, end.cost) == ("big:1 read hello", 4)


async def test_a_providers_bug_ends_the_turn_and_names_it(omni):
    class Own(api.Model):
        async def stream(self, request):
            yield "bare text"

    _, end = await turn(omni, api.Plugin(providers={"own": Own}), model="own:x")
    assert end.status == "error" and "provider own failed" in end.reason and "yielded a str" in end.reason


def test_an_installed_package_adds_to_the_command_and_can_be_disabled(omni, tmp_path, monkeypatch):
    source = """
from omni import api
class Own(api.Model):
    async def stream(self, request):
        yield api.Text(request.tools[-1].name)
@api.tool
def quince() -> str: ...
plugin = api.Plugin(tools=[quince], providers={"own": Own})
"""
    omni.write(tmp_path / "site/extra.py", source)
    omni.write(tmp_path / "site/extra-1.dist-info/METADATA", "Name: extra\nVersion: 1\n")
    omni.write(
        tmp_path / "site/extra-1.dist-info/entry_points.txt", "[omni.plugins]\nextra = extra:plugin\nbad = no:no"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    run = omni.run("-p", "go", "--model", "own:x", "--strategy", "lean")
    assert run.out == "quince\n" and "Ignoring the plugin bad" in run.err
    omni.configure(plugins={"disabled": ["bad"]})
    assert "Ignoring" not in omni.run("-p", "go", "--model", "own:x").err


@pytest.mark.parametrize("parts", [{"tools": [untyped]}, {"hooks": [api.Hook]}])
def test_a_plugin_of_the_wrong_parts_cannot_be_made(parts):
    with pytest.raises(api.OmniError, match="Each of a plugin's"):
        api.Plugin(**parts)


async def test_a_path_is_resolved_and_guarded_and_a_tool_cannot_stop_the_loop(omni, server):
    @api.tool(read_only=True)
    def peek(path: Path, tags: list[str] = ["a"]) -> str:  # noqa: B006
        return path.read_text() + tags[0]

    @api.tool(read_only=True)
    def route(path: str) -> str:
        return sys.exit(2) if path == "exit" else next(iter(path))

    omni.write("a.txt", "hello")
    omni.write(".env", "A=1")
    routes = [call("route", path=path) for path in ("/etc", "exit", "")]
    server.script(call("peek", path="a.txt"), call("peek", path=".env"), *routes, "Done.")
    results, _ = await turn(omni, api.Plugin(tools=[peek, route]))
    assert [one.output if one.ok else None for one in results] == ["helloa", None, "/", None, None]
    assert route("x") == "x"
