"""Every secret here is made up."""

import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omni.core.errors import ToolError
from omni.safety.redaction import Redactor
from tests.support import call

SECRET = "w7Hq2-made-up-9Zk"
MARK = r"\[REDACTED-[0-9a-f]{6}\]"
KEY_LINE = "bWFkZSB1cA" * 6
KEY = f"-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\n-----END PRIVATE KEY-----"

secrets = st.text(string.ascii_letters + string.digits + "-_+$.*(\\é", min_size=16, max_size=40)


@given(st.lists(secrets, min_size=1, max_size=4), st.data())
def test_no_known_secret_survives_and_only_its_own_file_gets_it_back(values, data):
    redactor = Redactor()
    redactor.learn({f"TOKEN_{number}": value for number, value in enumerate(values)})
    pieces = data.draw(st.lists(st.sampled_from(values) | st.text(max_size=12), max_size=8))
    text = "".join([values[0], *pieces])
    shown = redactor.text(text)
    assert not any(value in shown for value in values)
    assert redactor.text(shown) == shown and redactor.restore(shown, text) == text
    with pytest.raises(ToolError):
        redactor.restore(shown, "another file")


@pytest.mark.parametrize("token", ["sk-" + "a1" * 16, "ghp_" + "a1" * 18, "AKIA" + "A1" * 8, "hf_" + "a1" * 17, KEY])
def test_well_known_shapes(token):
    assert re.fullmatch(f"a {MARK}; b", Redactor().text(f"a {token}; b"))


@pytest.mark.parametrize(
    "text",
    [
        "export DB_PASSWORD='{}' # note",
        "URL=postgres://ada:{}@localhost/db",
        "https://ada:{}@example.com",
        '{{"user": "ada", "db": {{"clientSecret": "{}"}}}}',
        "A=1\rB_TOKEN={}\r",
        "users:\n  - token: {}",
        "machine example.com login ada password {}",
    ],
)
def test_each_form_of_secret_file(text):
    redactor = Redactor()
    redactor.learn_file(text.format(SECRET))
    assert re.fullmatch(MARK, redactor.text(SECRET))


def test_ordinary_values_are_left():
    redactor, text = Redactor(), "DB_PASSWORD=postgres\nPIN_KEY=1234\nHOST=db.example.com\nKEY_FILE=/\n"
    redactor.learn_file(text)
    assert redactor.text(text) == text


@pytest.mark.parametrize("source", ["variable", "config", "saved", "file"])
def test_a_secret_reaches_neither_model_nor_screen_nor_disk(omni, server, monkeypatch, source):
    if source == "variable":
        monkeypatch.setenv("MY_TOKEN", SECRET)
    elif source == "config":
        omni.configure(providers={"groq": {"apiKey": SECRET}})
    else:
        omni.write(omni.home / ".env" if source == "saved" else ".env", f"GROQ_API_KEY={SECRET}\n")
    omni.write("a", f"it is {SECRET}\n")
    server.script(call("read_file", path="a"), call("bash", command="cat a"), call("grep", pattern="it is"))
    run = omni.run("-p", f"find {SECRET}", "--json")
    assert [bool(re.search(f"it is {MARK}", result.output)) for result in run.events.results] == [True] * 3
    record = b"".join(path.read_bytes() for path in [*omni.traces, *omni.home.glob("db.sqlite*")])
    assert SECRET not in run.out + run.err
    assert SECRET.encode() not in record + b"".join(seen.data for seen in server.requests)


@pytest.mark.parametrize(
    "reply",
    [
        call("read_file", path="app/.env"),
        call("grep", pattern="TOKEN", path="app/.env"),
        call("bash", command="cat app/.env"),
        call("bash", command="tail -n 2 app/server.key"),
    ],
    ids=["read", "grep", "cat", "part of a key"],
)
async def test_a_file_that_the_user_lets_the_model_read_is_still_redacted(omni, server, reply):
    omni.write("app/.env", f"TOKEN={SECRET}\n")
    omni.write("app/server.key", KEY)
    server.script(reply)
    events = await omni.turn(answers="y", mode="auto")
    assert re.search(MARK, events.results[0].output) and SECRET not in str(events) and KEY_LINE not in str(events)


async def test_clipping_leaves_no_half_of_a_secret(omni, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "Q7" * 500)
    omni.write("a", "Q7" * 50_000)
    assert "Q7" not in (await omni.tool("bash", command="cat a")).output


async def test_grep_skips_secret_files(omni):
    omni.write("a/.env", "word")
    omni.write("a/b", "word")
    assert (await omni.tool("grep", pattern="word")).output == "a/b:1:word"


async def test_a_mark_is_never_written(omni, server, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", SECRET)
    omni.write("a", f"old {SECRET}\n")

    def marked(name, **arguments):
        def reply(seen):
            mark = re.search(MARK, seen.text)[0]
            return call(name, **{key: value.format(mark) for key, value in arguments.items()})

        return reply

    results = await omni.tools(
        call("read_file", path="a"),
        marked("write_file", path="b", content="{}"),
        marked("edit", path="a", old_text="old {}", new_text="new {}"),
        marked("bash", command="echo '{}' > b"),
        marked("write_file", path="a", content="new {}\nmore\n"),
    )
    assert [result.ok for result in results] == [True, False, True, False, True]
    assert omni.read("a") == f"new {SECRET}\nmore\n" and not (omni.project / "b").exists()


def test_hundreds_of_secrets_are_each_replaced_whole_and_put_back():
    values = [f"made-up-{number}" for number in range(300)]  # some begin with others
    redactor = Redactor()
    redactor._salt = b""  # with which no two share a mark
    redactor.learn({f"TOKEN_{number}": value for number, value in enumerate(values)})
    shown = redactor.text(text := " ".join(values))
    assert shown.split() == [redactor.text(value) for value in values] and re.fullmatch(f"({MARK} ?)+", shown)
    assert redactor.restore(shown, text) == text


def test_a_mark_that_two_secrets_share_is_not_guessed_at(monkeypatch):
    redactor = Redactor()
    redactor.learn({"A_TOKEN": SECRET, "B_TOKEN": SECRET[::-1]})
    monkeypatch.setattr(redactor, "_mark", lambda _: "[REDACTED-000000]")
    with pytest.raises(ToolError):
        redactor.restore("[REDACTED-000000]", f"{SECRET} {SECRET[::-1]}")
