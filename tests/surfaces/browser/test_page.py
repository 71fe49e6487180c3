"""The page, in Chromium."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support import Call, ModelServer, Reply, call
from tests.surfaces.browser.user import TOKEN, Relay


@pytest.fixture
def hold():
    hold = threading.Event()
    yield hold
    hold.set()


def test_a_task_with_an_approval_that_typing_cannot_give(user, model, served):
    answer = Reply("It is **written**.\n\n```python\nimport os\n```", reasoning="Say so.", usage=(1450, 20))
    model.script(call("write_file", path="a.py", content="x = 1  # \u202egnp\n"), answer)
    user.say("Write a.py")
    expect(user.question.locator(".added")).to_have_text("+x = 1  # \\u202egnp")
    expect(user.page.locator("#conversations [aria-current]")).to_contain_text("asking")
    expect(user.question.get_by_role("button", name="Yes", exact=True)).to_be_enabled()
    user.keys.type("y\n")
    expect(user.page.locator("#queued")).to_have_text("y")
    assert not (served.project / "a.py").exists()
    user.choose("Yes")
    user.sees_turns_end()
    assert served.read("a.py").startswith("x = 1")
    expect(user.log.locator(".prompt")).to_have_text(["Write a.py", "y"])
    expect(user.log.locator("strong")).to_have_text("written")
    expect(user.log.locator("pre .kn")).to_have_text("import")
    expect(user.log.get_by_text("Say so.")).to_be_hidden()
    expect(user.page.locator("#usage")).to_contain_text("1.5k tokens")


def test_a_reload_in_the_middle_of_a_turn(user, model, hold):
    model.script(Reply("The first half of it.", hold=hold))
    user.say("Take your time")
    user.sees("The first half")
    user.prompt.fill("half a thought")
    user.page.reload()
    user.sees("The first half")
    expect(user.page.get_by_role("button", name="Interrupt")).to_be_visible()
    expect(user.prompt).to_have_value("half a thought")
    hold.set()
    user.sees_turns_end()
    expect(user.log.locator(".reply")).to_have_text(["The first half of it."])


def test_a_dropped_connection_loses_and_doubles_nothing(visitor, model, served, hold, request):
    relay = Relay(int(served.url.rpartition(":")[2]))
    request.addfinalizer(relay.close)
    user = visitor.sign_in(relay.url)
    model.script(Reply("Before the cut.", hold=hold), "After it.")
    user.say("One")
    user.sees("Before the cut.")
    relay.swallows = True
    user.say("Swallowed")
    user.page.wait_for_timeout(100)
    relay.cut()
    expect(user.page.locator("#banner")).to_contain_text("Reconnecting")
    hold.set()
    user.say("Two")
    relay.mend()
    user.sees("After it.")
    expect(user.log.locator(".prompt")).to_have_text(["One", "Two"])
    expect(user.log.locator(".reply")).to_have_text(["Before the cut.", "After it."])
    expect(user.prompt).to_have_value("Swallowed")


def test_hostile_text_stays_text(user, model, served, request):
    remote = ModelServer()
    request.addfinalizer(remote.close)
    hostile = (
        f'<img src="{remote.url}/a" onerror="window.ran=1"><script>window.ran=1</script>'
        f"\n\n![b]({remote.url}/b) [c](javascript:window.ran=1) <a href='javascript:window.ran=1'>d</a>\n"
    )
    served.write("hostile.txt", hostile)
    calls = [Call("read_file", {"path": "hostile.txt"}), Call("write_file", {"path": "<b>.md", "content": hostile})]
    model.script(Reply(calls=calls), Reply(f"{hostile}\n**Over.**", reasoning=hostile))
    user.say(hostile)
    expect(user.question).to_contain_text("<script>")
    user.choose("Yes")
    expect(user.log.locator("strong")).to_have_text("Over.")
    user.log.get_by_role("button", name="read_file").click()
    for place in (".prompt", ".output", ".diff", ".prose", ".thoughts", "#title", "#conversations [aria-current]"):
        expect(user.page.locator(place).last).to_contain_text("<img src=")
    expect(user.page.locator("body :is(img, script, b, [onerror], [href^='javascript' i])")).to_have_count(0)
    assert user.page.evaluate("window.ran") is None
    assert not remote.requests and all(url.startswith(served.url) for url in user.requests)


def test_a_ticket_works_once_and_leaves_no_trace_in_the_history(visitor, omni):
    terminal, page = omni.terminal("serve", "--port", "0", "--no-probe"), visitor.page
    terminal.expect("#ticket=")
    terminal.expect("\n")
    link, ticket = re.search(r"http\S+#ticket=(\S+)", terminal.screen).group(0, 1)
    page.goto(link)
    expect(page).to_have_url(re.compile("#session="))
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert not any(ticket in entry["url"] for entry in history)
    page.evaluate("localStorage.clear()")
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("the link has been used")
    assert ticket not in page.url


def test_a_refused_key_asks_for_the_token_and_does_not_store_it(user):
    user.prompt.fill("kept")
    user.page.evaluate("localStorage.setItem('omni.key', 'stale')")
    user.page.reload()
    expect(user.page.get_by_label("Token")).to_be_focused()
    user.keys.type("wrong\n")
    expect(user.page.get_by_role("alert")).to_contain_text("not the token")
    user.keys.type(f"{TOKEN}\n")
    expect(user.prompt).to_have_value("kept")
    assert TOKEN not in user.page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_by_keyboard_alone(user, model, served, hold):
    keys, page = user.keys, user.page
    model.script(*(call("write_file", path=name, content="k") for name in ("no.txt", "k.txt")), Reply("Hm", hold=hold))
    keys.type("Zebra task\n")
    for path, presses in (("no.txt", ["Tab"] * 4 + list("why") + ["Enter"]), ("k.txt", ["Enter"])):
        expect(user.question).to_contain_text(path)
        expect(user.question.get_by_role("button").first).to_be_enabled()
        for key in ("Shift+Tab", *presses):
            keys.press(key)
    user.sees("Hm")
    user.sees("Not run: why")
    assert served.read("k.txt") and not (served.project / "no.txt").exists()
    keys.press("Escape")
    user.sees("interrupted")
    keys.type("/them")
    expect(page.get_by_role("option", selected=True)).to_contain_text("/theme")
    keys.press("Tab")
    keys.type("ember\n")
    expect(page.locator("html")).to_have_attribute("data-theme", "ember")
    keys.press("Tab")
    keys.press("ArrowLeft")
    keys.type("/mode \n")
    expect(user.log.locator("> .output").last).to_contain_text("plan")
    keys.press("Control+Shift+O")
    expect(page.get_by_text("What shall we work on?")).to_be_visible()
    keys.press("Control+k")
    keys.type("zebra")
    expect(page.locator("#conversations a")).to_have_count(1)
    keys.press("ArrowDown")
    keys.press("Enter")
    user.sees("Zebra task")
    expect(user.prompt).to_be_focused()


def test_commands_that_change_the_conversation(user, model):
    model.script(call("ask_user", question="Which colour?"), "Teal it is.", "Second answer.")
    user.say("First")
    expect(user.page.get_by_label("Your answer")).to_be_focused()
    user.keys.type("teal\n")
    user.sees_turns_end()
    assert "teal" in model.chats[-1].text
    user.say("Second")
    user.sees_turns_end(2)
    user.say("/rewind 2")
    expect(user.prompt).to_have_value("Second")
    expect(user.log).not_to_contain_text("Second answer.")
    user.say("!echo $((6 * 7))")
    expect(user.log.locator(".call .output").last).to_contain_text("42")
    user.say("/clear")
    expect(user.log).not_to_contain_text("Teal it is.")
    user.page.go_back()
    user.sees("Teal it is.")
    expect(user.prompt).to_have_value("")
    user.say("/quit")
    user.page.get_by_role("button", name="Reopen").click()
    user.sees("Teal it is.")


def test_a_phone_never_scrolls_sideways_and_keeps_its_place(user, model, hold):
    user.page.set_viewport_size({"width": 390, "height": 700})
    wide = "w" * 300
    reply = f"{wide}\n\n```\n{wide}\n```\n\n|a|b|\n|-|-:|\n|{wide}|1|\n\n" + "line\n\n" * 40
    model.script(Reply(reply, [Call("write_file", {"path": "w" * 90, "content": wide})], hold=hold))
    user.say(wide)
    expect(user.log.locator("td.right")).to_be_attached()
    user.keys.press("PageUp")
    expect(user.page.get_by_role("button", name="Latest")).to_be_visible()
    top = user.page.evaluate("scroller.scrollTop")
    hold.set()
    expect(user.question.get_by_role("button", name="No", exact=True)).to_be_in_viewport(ratio=1)
    for part in ("html", "#app", "#scroller", "#dock", "#question", ".detail"):
        assert user.page.locator(part).evaluate("one => one.scrollWidth <= one.clientWidth"), part
    user.choose("No")
    user.sees_turns_end()
    assert user.page.evaluate("scroller.scrollTop") == top
    user.page.get_by_role("button", name="Conversations").click()
    expect(user.page.get_by_role("searchbox")).to_be_in_viewport()


def test_a_subagent_and_a_plan(user, model, served, hold):
    served.write(served.home / "agents/helper.md", "---\nname: helper\ndescription: Looks.\n---\nLook.")
    user.page.get_by_role("button", name="New conversation").click()
    model.script(call("helper", task="Look"), "Behind the shed.", "Found.")
    user.say("Find it")
    user.sees_turns_end()
    user.log.locator(".child summary").click()
    expect(user.log.locator(".nested .reply")).to_have_text("Behind the shed.")
    model.script("Seen.", "1. Create a\n2. Create b", Reply("On it.", hold=hold))
    user.page.get_by_role("radio", name="Plan").check()
    user.say("Make two files")
    user.choose("Edit it")
    expect(user.page.get_by_label("Your answer")).to_have_value("1. Create a\n2. Create b")
    user.page.get_by_label("Your answer").fill("1. Create c\n2. Create d")
    user.choose("Answer")
    user.choose("Yes, asking before changes")
    expect(user.page.locator("#progress .active").first).to_contain_text("Create c")
    user.page.get_by_role("button", name="Interrupt").click()
    expect(user.page.locator("#progress")).to_be_hidden()
