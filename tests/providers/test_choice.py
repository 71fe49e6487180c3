import pytest

from omni.core.errors import ConfigError
from tests.support import Model


@pytest.fixture(autouse=True)
def _every_adapter_is_local(server, monkeypatch):
    for name in ("OPENAI_BASE_URL", "MIMO_BASE_URL"):
        monkeypatch.setenv(name, f"{server.url}/v1")


async def chosen(omni, **options):
    async with omni.session(**options) as chat:
        return chat.session.state.model


@pytest.mark.parametrize(
    ("saved", "live", "ollama_runs", "adapter"),
    [
        ("OPENAI_API_KEY", "", True, "openai"),
        ("", "MIMO_API_KEY", True, "mimo"),
        ("", "OPENAI_API_KEY", True, "ollama"),
        ("", "OPENAI_API_KEY", False, "openai"),
    ],
)
async def test_the_order_with_no_configuration(omni, server, monkeypatch, dead_url, saved, live, ollama_runs, adapter):
    if saved:
        omni.write(omni.home / ".env", f"{saved}=the-key\n")
    if live:
        monkeypatch.setenv(live, "the-key")
    if not ollama_runs:
        monkeypatch.setenv("OLLAMA_HOST", dead_url)
    assert f"Using {adapter}:" in (await omni.turn()).said
    assert server.chats[0].headers.get("authorization") == (None if adapter == "ollama" else "Bearer the-key")


@pytest.mark.parametrize(
    ("flag", "variables", "config", "model"),
    [
        ("openai:flag", {"OMNI_MODEL": "openai:env"}, {"model": "openai:file"}, "openai:flag"),
        (None, {"OMNI_MODEL": "openai:env"}, {"model": "openai:file"}, "openai:env"),
        (None, {}, {"adapter": "openai", "model": "file"}, "openai:file"),
        ("bare:8b", {}, {"adapter": "openai", "model": "file"}, "openai:bare:8b"),
        ("bare", {"OMNI_ADAPTER": "mimo"}, {"adapter": "openai"}, "mimo:bare"),
        (None, {"OMNI_ADAPTER": "ollama"}, {"adapter": "openai", "model": "file"}, "ollama:coder:7b"),
        ("ollama:CODER:7b", {}, {}, "ollama:coder:7b"),
        ("coder:7b", {}, {}, "ollama:coder:7b"),
    ],
)
async def test_argument_then_environment_then_config(omni, monkeypatch, flag, variables, config, model):
    omni.configure(**config)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert await chosen(omni, model=flag) == model


async def test_the_address_and_the_key_follow_the_same_order(omni, server, monkeypatch):
    omni.configure(model="openai:m", providers={"openai": {"baseURL": f"{server.url}/file", "apiKey": "file"}})
    monkeypatch.setenv("OPENAI_API_KEY", "env")
    await omni.turn(base_url=f"{server.url}/flag/")
    await omni.turn()
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_KEY")
    await omni.turn()
    assert [(seen.path, seen.headers["authorization"]) for seen in server.chats] == [
        ("/flag/chat/completions", "Bearer env"),
        ("/v1/chat/completions", "Bearer env"),
        ("/file/chat/completions", "Bearer file"),
    ]


async def test_an_address_alone_is_enough_for_a_server_with_one_model(omni, server):
    assert await chosen(omni, base_url=f"{server.url}/v1") == "openai:coder:7b"
    server.models.append(Model("other"))
    with pytest.raises(ConfigError, match="coder:7b, other"):
        await chosen(omni, base_url=f"{server.url}/v1")


async def test_a_hosted_adapter_without_a_key_names_the_variable(omni, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(ConfigError, match="OPENAI_API_KEY"):
        await chosen(omni, model="openai:gpt-4o")


async def test_an_unknown_adapter_lists_the_known(omni):
    omni.configure(adapter="olama")
    with pytest.raises(ConfigError, match=r"olama.*ollama"):
        await chosen(omni)


@pytest.mark.parametrize("variable", ["OPENAI_API_KEY", "MIMO_API_KEY"])
async def test_a_bare_local_name_never_goes_to_a_hosted_key(omni, server, monkeypatch, dead_url, variable):
    omni.write(omni.home / ".env", f"{variable}=the-key\n")
    assert await chosen(omni, model="coder:7b") == "ollama:coder:7b"
    monkeypatch.setenv("OLLAMA_HOST", dead_url)
    with pytest.raises(ConfigError):
        await chosen(omni, model="coder:7b")
    assert not [seen for seen in server.requests if "authorization" in seen.headers]


@pytest.mark.parametrize(
    ("variable", "model"),
    [
        ("ANTHROPIC_API_KEY", "anthropic:claude-sonnet-5-5"),
        ("GEMINI_API_KEY", "google:gemini-flash-latest"),
        ("GOOGLE_API_KEY", "google:gemini-flash-latest"),
        ("GROQ_API_KEY", "ollama:coder:7b"),
    ],
)
async def test_a_saved_key_selects_a_provider_that_has_a_default_model(omni, server, monkeypatch, variable, model):
    for name in ("ANTHROPIC_BASE_URL", "GOOGLE_BASE_URL"):
        monkeypatch.setenv(name, server.url)
    omni.write(omni.home / ".env", f"{variable}=the-key\n")
    assert await chosen(omni) == model


async def test_mistral_is_a_local_model_and_not_a_provider(omni, server):
    server.models.append(Model("mistral:7b"))
    assert await chosen(omni, model="mistral:7b") == "ollama:mistral:7b"
