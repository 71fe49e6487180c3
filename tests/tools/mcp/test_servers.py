import asyncio
import json
import shlex
import subprocess
import sys

import pytest

from omni.core.errors import ToolError
from omni.core.messages import Image
from omni.core.tool import Effect
from omni.tools.mcp.log import MAX_BYTES
from tests.support.processes import until


def text(words):
    return {"type": "text", "text": words}


def test_the_sdk_is_not_imported_with_the_class():
    script = "import sys, omni.tools.mcp.servers; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


async def test_a_small_server_is_offered_whole_once_it_is_ready(rig, omni):
    servers = rig.start(shop=rig.shop(2, "slow"), off=rig.shop(1, disabled=True))
    [finder] = servers.offered(4000)
    assert "shop" in finder.description and "off" not in finder.description
    await servers.wait_for("a reply that names no server")
    assert servers.status() == "shop: connecting\noff: disabled"
    omni.write("go")
    await servers.wait_for("mcp__shop__price_1")
    assert rig.offered() == ["find_tools", "mcp__shop__price_0", "mcp__shop__price_1"]
    assert [tool.effect for tool in servers.tools.values()] == [Effect.READ, Effect.EXTERNAL, Effect.EXTERNAL]
    assert await rig.call("mcp__shop__price_1", item="quince") == "price_1: quince costs 4"


async def test_300_tools_are_found_on_demand_and_the_offer_seldom_shrinks(rig):
    rig.start(shop=rig.shop(300))
    assert "\nmcp__shop__price_250(item): " in await rig.call("find_tools", query="price in shop 250")
    assert rig.offered(10**6)[:2] == ["find_tools", "mcp__shop__price_250"]
    assert len(rig.offered(10**6)) == 6
    assert "costs 4" in await rig.call("mcp__shop__price_299", item="fig")
    shrinks = 0
    for number in range(100, 130):
        before = rig.offered()
        await rig.call("find_tools", query=str(number))
        after = rig.offered()
        assert after[0] == "find_tools" and after[-1] == f"mcp__shop__price_{number}"
        assert len(repr(rig.servers.offered(4000))) <= 4000
        shrinks += after[: len(before)] != before
    assert 1 <= shrinks <= 3
    assert "shop has 300 tools" in await rig.call("find_tools", query="weather")


async def test_a_server_that_does_not_fit_is_not_offered_in_part(rig):
    await rig.connect(shop=rig.shop(10))
    assert rig.offered(1000) == ["find_tools"]


async def test_a_silent_server_meets_its_deadline_and_holds_up_no_other(rig):
    servers = await rig.connect(mute=rig.shop(1, "silent", connectTimeout=0.2), shop=rig.shop(1))
    assert "mute: failed\n  It did not answer in 0.2 seconds" in servers.status()
    found = await rig.call("find_tools", query="price")
    assert "mcp__shop__price_0" in found and "mute is not available" in found
    assert len(rig.warnings) == 1


@pytest.mark.parametrize("quirks", [("silent", "stubborn", "parent"), ("parent",)])
async def test_closing_leaves_no_process(rig, omni, lifeline, quirks):
    shop = rig.shop(1, *quirks)
    script = f"{lifeline.HOLD}exec {shlex.join([shop['command'], *shop['args']])}"
    servers = rig.start(shop={"command": "sh", "args": ["-c", script]})
    await until((omni.project / "asked").exists)
    assert lifeline.is_alive()
    await servers.close()
    await until(lifeline.has_ended)
    assert not rig.warnings


async def test_noise_goes_to_a_private_bounded_log(rig, omni, capfd):
    await rig.connect(shop=rig.shop(1, "noisy"))
    for _ in range(3):
        assert "costs 4" in await rig.call("mcp__shop__price_0", item="fig")
    log = omni.home / "logs" / "mcp-shop.log"
    assert b"a stray line" in log.read_bytes() and b"on stderr" in log.read_bytes()
    assert log.stat().st_size <= MAX_BYTES and log.stat().st_mode & 0o777 == 0o600
    assert capfd.readouterr() == ("", "")


async def test_a_server_that_dies_keeps_its_tools_and_starts_again(rig):
    servers = await rig.connect(shop=rig.shop(1, "extras"))
    before = rig.offered()
    with pytest.raises(ToolError, match="exited with code 1 after printing: Error: out of quinces"):
        await rig.call("mcp__shop__die")
    assert "shop: failed" in servers.status() and "mcp-shop.log" in servers.status()
    assert "costs 4" in await rig.call("mcp__shop__price_0", item="fig")
    assert "shop: ready" in servers.status() and rig.offered() == before


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"command": "no-such-program"}, "Cannot run no-such-program"),
        ({"command": "sh", "cwd": "gone"}, "There is no folder"),
        ({"command": "sh", "env": {"A": "${UNSET}"}}, "${UNSET} is not set"),
        ({"command": "sh", "args": ["-c", "echo bad key ${KEY} >&2"]}, "bad key ${KEY}"),
        ({}, "either a `command` or a `url`"),
        ({"url": "localhost/mcp"}, "not an address"),
    ],
)
async def test_a_failure_names_its_cause_once(rig, entry, said):
    servers = await rig.connect({"KEY": "a-long-secret"}, shop=entry)
    await servers.wait_for("mcp__shop__anything")
    assert said in servers.status()
    assert len(rig.warnings) == 1 and said in rig.warnings[0]


async def test_a_server_gets_only_the_environment_that_it_is_lent(rig, omni, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    await rig.connect({"SET": "1"}, shop=rig.shop(0, "extras", env={"A": "${SET}-${UNSET:-two}-${SET:-no}"}))
    seen = json.loads(await rig.call("mcp__shop__environment"))
    assert (seen["A"], seen["LENT"], seen["cwd"]) == ("1-two-1", "yes", str(omni.project))
    assert "OPENAI_API_KEY" not in seen


async def test_a_call_can_be_cancelled_and_has_a_time_limit(rig):
    await rig.connect(shop=rig.shop(0, "extras"), hasty=rig.shop(0, "extras", callTimeout=0.05))
    task = asyncio.create_task(rig.call("mcp__shop__hang"))
    assert await until(lambda: rig.shown) == ["1 of 2\n"]
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() and await rig.call("mcp__shop__cancelled") == "1"
    with pytest.raises(ToolError, match="no answer in"):
        await rig.call("mcp__hasty__hang")


async def test_a_changed_list_adds_to_the_end_of_the_offer(rig):
    servers = await rig.connect(shop=rig.shop(1, "extras"))
    before = rig.offered()
    await rig.call("mcp__shop__restock", names=["a.b", "a_b", "x" * 100, "x" * 101])
    await until(lambda: "mcp__shop__price_0" not in servers.tools)
    *kept, dotted, plain, long, longer = rig.offered()
    assert kept == [name for name in before if name != "mcp__shop__price_0"]
    assert plain == "mcp__shop__a_b" and len(long) == len(longer) == 64
    assert await rig.call(dotted, item="fig") == "a.b: fig costs 4"


async def test_faulty_lists_do_not_cost_a_server_its_tools(rig):
    await rig.connect(shop=rig.shop(1, "loop", "no-lists", "extras"))
    assert "mcp__shop__price_0" in rig.offered()
    assert not {"read_resource", "mcp__shop__as_task"} & rig.servers.tools.keys()


async def test_every_kind_of_result_becomes_text(rig):
    await rig.connect(shop=rig.shop(1, "extras"))

    def returns(*content, **rest):
        return rig.call("mcp__shop__returns", content=content, **rest)

    image = {"type": "image", "mimeType": "image/png", "data": "YWJj"}
    assert await returns(image, sees=False) == "[image/png, 3 bytes, not shown]"
    assert "not shown" in await returns(image) and not rig.images
    mislabelled = image | {"data": "R0lGODlh"}
    assert "attached" in await returns(mislabelled) and rig.images == [Image("image/gif", b"GIF89a")]
    embedded = {"type": "resource", "resource": {"uri": "a://b", "text": "inside"}}
    link = {"type": "resource_link", "uri": "a://c", "name": "more"}
    assert await returns(embedded, link) == "[resource a://b]\ninside\n[resource a://c] more"
    assert await returns(text("Two found"), structuredContent={"n": 2}) == 'Two found\n{"n": 2}'
    assert await returns(text('{"n":2}'), structuredContent={"n": 2}) == '{"n":2}'
    assert await returns() == "(no output)"
    with pytest.raises(ToolError, match=r"^sold out$"):
        await returns(text("sold out"), isError=True)
    with pytest.raises(ToolError, match="cannot be used"):
        await returns({"type": "text"})
    with pytest.raises(ToolError, match="answered with an error: unknown"):
        await rig.call("mcp__shop__price_0")
    assert not rig.warnings
