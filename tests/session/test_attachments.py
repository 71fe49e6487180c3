import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omni.session.attachments import mentions
from omni.workspace import Workspace
from tests.support import Reply, until

NAMES = ["a.py", "src", "src/b.test.ts", "my notes.md", "数据.txt", "Makefile"]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("mentioned").resolve()
    for name in NAMES:
        (root / name).mkdir() if name == "src" else (root / name).touch()
    return Workspace(root)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Explain @a.txt"),
        ("a.txt", "Is it in @a.txt?"),
        ("a.txt", "It is wrong (@a.txt)."),
        ("a.txt", "Fix @a.txt's ending"),
        ("a.txt", "看 @a.txt，然后改"),
        ("my notes.txt", 'Read @"my notes.txt", please'),
        ("my notes.txt", r"Read @my\ notes.txt please"),
    ],
)
async def test_a_file_reaches_the_model_with_the_first_request(omni, server, name, text):
    omni.write(name, "quince")
    assert f"Attached {name}" in (await omni.turn(text)).said
    assert text in server.chats[0].text and "quince" in server.chats[0].text


async def test_a_file_that_is_named_twice_is_attached_once(omni, server):
    omni.write("a.txt", "quince")
    await omni.turn("Read @a.txt and then fix @a.txt.")
    assert server.chats[0].text.count("quince") == 1


async def test_a_folder_gives_its_names_and_not_their_contents(omni, server):
    omni.write("src/deep/pear.py", "quince")
    omni.write("other/plum.py")
    await omni.turn("Look at @src/")
    attached = server.chats[0].text.partition("attached the folder")[2]
    assert "deep/pear.py" in attached and "plum.py" not in attached and "quince" not in attached


@pytest.mark.parametrize("lines", [":2-3", "#L2-L3", ":2-3."])
async def test_a_range_gives_only_those_lines(omni, server, lines):
    omni.write("a.txt", "apple\npear\nplum\nquince\n")
    await omni.turn(f"See @a.txt{lines}")
    assert [word for word in ("apple", "pear", "plum", "quince") if word in server.chats[0].text] == ["pear", "plum"]


async def test_a_decorator_or_an_address_is_only_a_word(omni, server):
    omni.write("example.com", "quince")
    text = "@property\ndef mail(): return 'me@example.com'"
    assert "ttached" not in (await omni.turn(text)).said
    assert server.chats[0].messages[-1]["content"] == text


async def test_steering_attaches_its_own_files_and_not_the_prompt_s_again(omni, server):
    omni.write("a.txt", "quince")
    omni.write("b.txt", "medlar")
    server.script(Reply("Looking.", hold=(release := threading.Event())))
    async with omni.session() as chat:
        chat.submit("Read @a.txt")
        await until(server.holding.is_set)
        chat.submit("and @b.txt")
        release.set()
        await chat.until("session.idle")
    assert server.chats[1].text.count("quince") == server.chats[1].text.count("medlar") == 1


@pytest.mark.parametrize("name", [".env", "../outside.txt"])
@pytest.mark.parametrize("answers", [["y"], ["n"], []], ids=["approved", "refused", "unattended"])
async def test_a_secret_or_an_outside_file_needs_approval(omni, server, name, answers):
    omni.write(name, "# quince\n")
    events = await omni.turn(f"See @{name}", answers)
    assert ("quince" in server.chats[0].text) == (answers == ["y"])
    assert (f"{name} is not attached" in events.said) == (answers != ["y"])


async def test_a_big_file_is_cut_to_fit_a_small_window(omni, server):
    omni.write("big.txt", "".join(f"row {number} of a long table\n" for number in range(20_000)))
    events = await omni.turn("Sum up @big.txt", context=4096)
    [sent] = server.chats
    assert events.end.status == "done" and "row 0 of" in sent.text and len(sent.data) < 4096 * 4


@given(
    names=st.lists(st.sampled_from(NAMES), unique=True),
    opening=st.sampled_from(["", "(", "[", "see ", "@nothing\n"]),
    closing=st.text(".,;:!?)]", max_size=3),
)
def test_every_name_is_found_in_order_whatever_surrounds_it(workspace, names, opening, closing):
    written = (f'"{name}"' if " " in name else name for name in names)
    text = " ".join(f"{opening}@{name}{closing}" for name in written)
    assert list(mentions(text, workspace)) == [(name, workspace.root / name, {}) for name in names]


@given(st.lists(st.sampled_from([*NAMES, " @", " @", '"', "'", "\\ ", ":", "#L", "-", "0", "7", "\0"]) | st.text()))
def test_any_text_gives_only_what_exists(workspace, pieces):
    for _, path, lines in mentions("@" + "".join(pieces), workspace):
        assert path.exists() and lines.get("limit", 1) >= 1
