import pytest

from omni.core.errors import OmniError
from omni.providers.ollama import server_url
from tests.support import Model, call

EMBEDDER = Model("embedder", ("embedding",), loaded=512)
PLAIN, ABLE = Model("plain", ("completion",)), Model("able")
THINKS = ("completion", "tools", "thinking")


@pytest.mark.parametrize(
    ("models", "chosen"),
    [
        ([ABLE, Model("warm", loaded=4096)], "warm"),
        ([EMBEDDER, PLAIN, ABLE], "able"),
        ([EMBEDDER, PLAIN], "plain"),
        ([Model("big:120b-cloud"), ABLE], "able"),
        ([Model("damaged", broken=True), ABLE], "able"),
    ],
)
async def test_the_best_model_at_hand_is_taken_and_named(omni, server, models, chosen):
    server.models = models
    async with omni.session() as chat:
        assert chat.session.state.model == f"ollama:{chosen}"
        assert f"ollama:{chosen}" in (await chat.say("")).said


@pytest.mark.parametrize(
    ("models", "name", "advice"),
    [
        ([], None, "ollama pull"),
        ([EMBEDDER], None, "ollama pull"),
        ([EMBEDDER], "ollama:embedder", "embedding"),
        ([ABLE], "ollama:nope", r"(?s)ollama pull nope.*able"),
    ],
)
async def test_without_a_usable_model_it_says_how_to_get_one(omni, server, models, name, advice):
    server.models = models
    with pytest.raises(OmniError, match=advice):
        await omni.turn(model=name)
    assert not server.chats


async def test_every_request_forbids_truncation_and_has_the_same_window(omni, server):
    omni.write("long", "word\n" * 1500)
    server.script(call("read_file", path="long"))
    async with omni.session() as chat:
        await chat.say("one")
        await chat.say("two")
    sent = [(s.path, s.body["truncate"], s.body["options"]["num_ctx"], s.body["keep_alive"]) for s in server.chats]
    assert sent == [("/api/chat", False, 16_384, "30m")] * 3


@pytest.mark.parametrize(
    ("model", "asked", "window"),
    [
        (Model("m", limit=8192), None, 8192),
        (Model("m", limit=0), None, 16_384),
        (Model("m", loaded=32_768), None, 32_768),
        (Model("m", loaded=2048), None, 16_384),
        (Model("m", parameters="stop x\nnum_ctx   40000"), None, 40_000),
        (Model("m", loaded=32_768), 9000, 9000),
        (Model("m", limit=8192), 99_999, 8192),
    ],
)
async def test_the_window(omni, server, model, asked, window):
    server.models = [model]
    await omni.turn(context=asked)
    assert server.chats[0].body["options"]["num_ctx"] == window


@pytest.mark.parametrize(
    ("model", "think", "sent"),
    [
        (Model("m", THINKS), None, None),
        (Model("m", THINKS), "off", False),
        (Model("m", THINKS), "high", True),
        (Model("m"), "high", None),
        (Model("m", THINKS, family="gptoss"), "high", "high"),
        (Model("m", THINKS, family="gptoss"), "off", "low"),
    ],
)
async def test_think_is_sent_in_the_form_that_the_model_takes(omni, server, model, think, sent):
    server.models = [model]
    await omni.turn(think=think)
    assert server.chats[0].body.get("think") == sent


async def test_the_config_sets_keep_alive_and_the_window(omni, server):
    omni.configure(providers={"ollama": {"keepAlive": -1, "contextWindow": 12_000}})
    await omni.turn()
    assert (server.chats[0].body["keep_alive"], server.chats[0].body["options"]["num_ctx"]) == (-1, 12_000)


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("0.0.0.0", "http://0.0.0.0:11434"),
        (":99", "http://127.0.0.1:99"),
        ("::1", "http://[::1]:11434"),
        ("[::1]:99", "http://[::1]:99"),
        ('"box.test/ollama"', "http://box.test:11434/ollama"),
        ("https://box.test/v1/", "https://box.test"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(given, url):
    assert server_url(given) == url
