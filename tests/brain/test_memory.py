import json
import subprocess
import sys

import pytest

from omni.brain.memory import EMBEDDED_PER_TURN
from omni.config.options import Options
from omni.core.errors import UsageError
from omni.session.remembering import memory_command
from omni.session.setup import load_setup
from tests.support import Raw, Refusal, call

QUINCE = "Database migrations are run with make quince."
ASKED = "How do I run the database migration?"


def save(omni, *texts):
    entries = [{"id": f"m{number}", "text": text} for number, text in enumerate(texts)]
    omni.write(omni.home / "memory.json", json.dumps({"entries": entries}))


def warnings(events):
    return [notice.text for notice in events.of("notice") if notice.level == "warning"]


class Embeddings(dict):
    """As the server's overrides: texts about databases point one way, and all texts are somewhat alike."""

    def __init__(self, server):
        self.server, self.inputs, self.padding = server, [], []
        server.overrides = self

    def get(self, path):
        if path not in ("/api/embed", "/v1/embeddings"):
            return None
        self.inputs.append(texts := self.server.requests[-1].body["input"])
        vectors = [[2, *self._direction(text), *self.padding] for text in texts]
        data = [{"index": number, "embedding": vector} for number, vector in enumerate(vectors)][::-1]
        body = {"embeddings": vectors} if path == "/api/embed" else {"data": data}
        return Raw([json.dumps(body).encode()], "application/json")

    def _direction(self, text):
        topic = 0 if "schema" in text or "Database" in text else len(text)
        return [int(topic == number) for number in range(100)]


async def test_a_relevant_memory_ends_the_prompt_once_and_is_shown(omni, server):
    save(omni, QUINCE, "Use pnpm.")
    async with omni.session() as chat:
        await chat.say("Rename a variable.")
        await chat.say(ASKED)
        await chat.say(ASKED)
    assert "quince" not in server.chats[0].text
    assert server.chats[1].messages[-1]["content"].endswith(QUINCE)
    assert server.chats[2].text.count(QUINCE) == 1
    assert [event.memories for event in chat.events.of("memory.recalled")] == [{"m0": QUINCE}]


@pytest.mark.parametrize("key", ["enabled", "autoRecall"])
async def test_recall_can_be_turned_off(omni, server, key):
    save(omni, QUINCE)
    omni.configure(memory={key: False})
    await omni.turn(ASKED)
    assert "quince" not in server.chats[0].text


async def test_a_broken_file_is_one_warning(omni):
    omni.write(omni.home / "memory.json", "{")
    async with omni.session() as chat:
        assert (await chat.say(ASKED)).end.status == "done"
        await chat.say(ASKED)
    [warning] = warnings(chat.events)
    assert "memory.json" in warning


async def test_what_the_model_saves_is_recalled_in_the_next_conversation(omni, server):
    server.script(call("remember", text="x" * 2000), call("remember", text=QUINCE))
    async with omni.session(mode="auto") as chat:
        too_long, saved = (await chat.say("go")).results
        assert "1,000 characters" in too_long.output and saved.ok, saved
        assert not (await chat.say(ASKED)).of("memory.recalled")
    [entry] = json.loads((omni.home / "memory.json").read_text())["entries"]
    assert entry["source"] == "model" and entry["project"]
    assert (await omni.turn(ASKED)).of("memory.recalled")


@pytest.mark.parametrize("wire", ["ollama", "openai"])
async def test_recall_by_meaning_embeds_each_memory_once(omni, server, wire):
    save(omni, QUINCE, "Use pnpm.")
    omni.configure(memory={"embeddingModel": "embedder"})
    embeddings, options = Embeddings(server), server.openai_options if wire == "openai" else {}
    secret = f"ghp_{'a1' * 18}"
    [recalled] = (await omni.turn(f"Alter the schema {secret}", **options)).of("memory.recalled")
    assert recalled.memories == {"m0": QUINCE}
    assert not (await omni.turn("Paint it blue", **options)).of("memory.recalled")
    assert [QUINCE in texts for texts in embeddings.inputs] == [True, False]
    assert secret not in str(embeddings.inputs)


async def test_embedding_is_spread_over_turns(omni, server):
    save(omni, QUINCE, *(f"Note {number}" for number in range(EMBEDDED_PER_TURN)))
    omni.configure(memory={"embeddingModel": "ollama:embedder"})
    Embeddings(server)
    assert [len((await omni.turn("Alter the schema")).of("memory.recalled")) for _ in range(2)] == [0, 1]


async def test_vectors_of_another_size_are_made_again(omni, server):
    save(omni, QUINCE)
    omni.configure(memory={"embeddingModel": "embedder"})
    embeddings = Embeddings(server)
    await omni.turn("Alter the schema")
    embeddings.padding = [0] * 9
    assert [len((await omni.turn("Alter the schema")).of("memory.recalled")) for _ in range(2)] == [0, 1]


@pytest.mark.parametrize(
    ("model", "answer", "cause"),
    [
        ("embedder", Refusal(404, "model not found"), "ollama pull embedder"),
        ("embedder", Raw([b'{"embeddings": []}']), "a vector for each text"),
        ("mock:echo", None, "ollama:MODEL or openai:MODEL"),
    ],
)
async def test_failed_embeddings_warn_once_and_words_go_on(omni, server, model, answer, cause):
    save(omni, QUINCE)
    omni.configure(memory={"embeddingModel": model})
    server.overrides["/api/embed"] = answer
    async with omni.session() as chat:
        assert (await chat.say(ASKED)).of("memory.recalled")
        await chat.say(ASKED)
    [warning] = warnings(chat.events)
    assert cause in warning


async def test_the_slash_command_takes_raw_text(omni):
    setup = load_setup(Options(), omni.project)
    assert "this project" in await memory_command(setup, ' add --project Don\'t use "-f"')
    listed = await memory_command(setup, "")
    assert listed.endswith('Don\'t use "-f"')
    assert "Forgot" in await memory_command(setup, f"forget {listed.split()[0]}")
    for line in ("add", "add --project", "forget", "search", "wipe"):
        with pytest.raises(UsageError):
            await memory_command(setup, line)


def test_the_store_loads_only_when_it_is_needed():
    code = "import sys, omni.session.remembering, omni.brain.memory; sys.exit('omni.store.memories' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
