"""Each kind of request, through a real session."""

import json
import shutil
import threading

import pytest

from tests.support import Reply

FARE = 'def fare(km):\n    """What a ride costs."""\n    return km * 2\n'
TAXI = f"{FARE}\n\ndef greet(name):\n    return 'Hello ' + name\n"
TRIPLE = "def fare(km):\n    return km * 3"
CHANGE = "Change `fare` to cost 3 a km."
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


@pytest.mark.parametrize("request_", [CHANGE, "A ride costs the wrong amount: it should be 3 a km."])
async def test_a_place_is_found_by_name_or_by_symptom(guided, omni, server, request_):
    events = await guided(request_, {"taxi.py": TAXI}, TRIPLE)
    assert omni.read("taxi.py") == TAXI.replace("* 2", "* 3") and "Hello" not in server.chats[0].text
    assert events.end.status == "done" and "No test was run." in events.end.answer


@pytest.mark.parametrize("encode", [lambda t: t.replace("\n", "\r\n").encode(), lambda t: t.encode("utf-8-sig")])
async def test_line_ends_and_a_bom_are_kept(guided, omni, encode):
    await guided(CHANGE, {"taxi.py": encode(TAXI)}, TRIPLE)
    assert (omni.project / "taxi.py").read_bytes() == encode(TAXI.replace("* 2", "* 3"))


async def test_a_feature_gets_real_imports_and_no_invented_ones(guided, omni):
    files = {"taxi.py": TAXI, "tips.py": "#!/usr/bin/env python\ndef tip(n):\n    return n\n", "a.js": "let fare;\n"}
    reply = "from billing import fare\nimport numpy\n\ndef bill(km):\n    return math.ceil(fare(km))"
    await guided("Add a function `bill(km)` to tips.py.", files, reply)
    assert omni.read("tips.py").startswith("#!/usr/bin/env python\nfrom taxi import fare\nimport math\n\n\ndef tip")
    assert "def bill" in omni.read("tips.py") and "numpy" not in omni.read("tips.py")


@pytest.mark.parametrize("module", [".nowhere", "rates"])
async def test_an_import_of_what_the_project_lacks_is_refused(guided, omni, server, module):
    invented = f"from {module} import rate\n\ndef fare(km):\n    return km * 2 * rate()"
    await guided(CHANGE, {"taxi.py": TAXI, "rates.py": "BASE = 1\n"}, invented, TRIPLE)
    assert "`rate` is not defined" in server.chats[1].text and "import" not in omni.read("taxi.py")


async def test_a_new_method(guided, omni):
    meter = "class Meter:\n    def __init__(self):\n        self.km = 0\n"
    await guided("Add a method `reset()` to Meter.", {"meter.py": meter}, "def reset(self):\n    self.km = 0")
    assert omni.read("meter.py") == f"{meter}\n    def reset(self):\n        self.km = 0\n"


@pytest.mark.parametrize(
    ("request_", "path"), [("Create lib/taxi.py with fares.", "lib/taxi.py"), ("Write `fare(km)`.", "fare.py")]
)
async def test_a_new_file_in_an_empty_project(guided, omni, request_, path):
    events = await guided(request_, {}, TRIPLE)
    assert events.end.changed == (path,) and omni.read(path) == f"{TRIPLE}\n"


async def test_a_change_across_files_tells_each_job_of_the_last(guided, omni, server):
    files = {"taxi.py": TAXI, "trip.py": "from taxi import fare\n\n\ndef quote(km):\n    return fare(km)\n"}
    replies = (
        "def fare(km, night=False):\n    return km * 2 + night",
        "def quote(km, night=False):\n    return fare(km, night)",
    )
    events = await guided("Give `fare` and `quote` a night option.", files, *replies)
    assert set(events.end.changed) == set(files) and "fare(km, night=False)" in server.chats[1].text
    assert "fare(km, night)" in omni.read("trip.py")


@needs_node
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("n.js", "function one() {\n  return 1;\n}\n\nmodule.exports = { one };\n"),
        ("n.js", "function one() {\n  return 1;\n}\n\nmodule.exports = {\n  one // the first\n};\n"),
        ("n.js", "exports.one = function () {\n  return 1;\n};\n"),
        ("n.mjs", "export function one() {\n  return 1;\n}\n"),
    ],
)
async def test_a_new_script_function_is_exported(guided, path, text):
    load = f"require('./{path}')" if path == "n.js" else f"await import('./{path}')"
    check = f'node -e "(async () => {{ const n = {load}; process.exit(n.one() + n.two() - 3) }})()"'
    events = await guided(f"Add `two()` to {path}.", {path: text}, "function two() {\n  return 2;\n}", check=check)
    assert events.end.status == "done" and "passes now" in events.end.answer


async def test_typescript_gets_its_imports(guided, omni):
    files = {
        "pad.ts": "export default function pad(s: string) {\n  return s;\n}\n",
        "label.ts": "export function label(s: string): string {\n  return s;\n}\n",
    }
    await guided("Change `label` to use `pad`.", files, "function label(s: string): string {\n  return pad(s);\n}")
    assert omni.read("label.ts") == "import pad from './pad';\n\n" + files["label.ts"].replace("n s;", "n pad(s);")


@pytest.mark.parametrize(
    ("request_", "path", "text", "reply", "result"),
    [
        ("Set the port to 90 in a.yml.", "a.yml", "web:\n  port: 80\nx: 1\n", "  port: 90", "web:\n  port: 90\nx: 1\n"),
        ("Add dist to .gitignore.", ".gitignore", "*.log\n", "*.log\ndist", "*.log\ndist\n"),
        ("Add a title to notes.md.", "notes.md", "", "# Notes", "# Notes\n"),
        ("Rename fare to price in a.md.", "a.md", "# The fare\n", "# The price", "# The price\n"),
    ],
)
async def test_other_text_files(guided, omni, request_, path, text, reply, result):
    events = await guided(request_, {"taxi.py": TAXI, path: text}, reply)
    assert events.end.changed == (path,) and omni.read(path) == result


async def test_a_file_that_is_only_consulted_is_not_the_one_to_change(guided):
    events = await guided("Update `fare` as described in README.md.", {"taxi.py": TAXI, "README.md": "3\n"}, TRIPLE)
    assert events.end.changed == ("taxi.py",)


@pytest.mark.parametrize(
    "request_",
    ["Add a row to local.csv.", "Add a row to big.csv.", "Set DEBUG to 1 in .env.", "Rename taxi.py to cab.py."],
)
async def test_what_cannot_be_done_changes_nothing_else(guided, server, request_):
    files = {".gitignore": "local.csv\n", "local.csv": "1\n", "big.csv": "1\n" * 300_000, ".env": "DEBUG=0\n"}
    events = await guided(request_, {**files, "taxi.py": TAXI}, "2")
    assert events.end.status == "unfinished" and not events.end.changed and not server.chats


@pytest.mark.parametrize("request_", ["What is FARE_TOKEN in .env?", "Fix the fare, the FARE_TOKEN in .env is wrong."])
async def test_secrets_are_never_shown(guided, server, request_):
    await guided(request_, {".env": "FARE_TOKEN=swordfish\n", "taxi.py": TAXI}, TRIPLE)
    assert server.chats and not any("swordfish" in chat.text for chat in server.chats)


@pytest.mark.parametrize(
    ("request_", "options"),
    [("What does a ride cost?", {}), ("Explain `fare`.", {"check": "true"}), (CHANGE, {"mode": "plan"})],
)
async def test_a_question_or_plan_mode_changes_nothing(guided, omni, server, request_, options):
    events = await guided(request_, {"taxi.py": TAXI}, TRIPLE, **options)
    assert "km * 2" in server.chats[0].text and omni.read("taxi.py") == TAXI
    assert events.end.status == "done" and "No file was changed" in events.said


async def test_a_follow_up_means_the_last_edit(omni, server):
    omni.write("taxi.py", TAXI)
    server.script(*(f"```\ndef fare(km):\n    return {sum_}\n```" for sum_ in ("km * 2 + 5", "km * 2 + 5 + 1")))
    async with omni.session(strategy="guided", mode="auto") as chat:
        await chat.say("Change `fare` to cost 5 more.")
        await chat.say("Now make it one more.")
    assert omni.read("taxi.py") == TAXI.replace("* 2", "* 2 + 5 + 1")


@pytest.mark.parametrize(("answer", "status", "rate"), [("y", "done", "* 3"), ("n", "blocked", "* 2")])
async def test_build_mode_asks(guided, omni, answer, status, rate):
    events = await guided(CHANGE, {"taxi.py": TAXI}, TRIPLE, mode="build", answers=[answer])
    assert events.end.status == status and rate in omni.read("taxi.py")


async def test_the_reply_is_stopped_at_the_closing_fence(guided, omni, server):
    await guided(CHANGE, {"taxi.py": TAXI}, Reply(f"```python\n{TRIPLE}\n```\n", hold=threading.Event()))
    assert server.hung_up.wait(5) and "* 3" in omni.read("taxi.py")


@pytest.mark.parametrize(
    "reply",
    [Reply("I would change the rate."), Reply(""), Reply(f"```\n{TRIPLE}", finish="length"), "def fare(km): ..."],
)
async def test_useless_replies_are_retried_differently_and_change_nothing(guided, omni, server, reply):
    events = await guided(CHANGE, {"taxi.py": TAXI}, reply, reply, reply)
    assert events.end.status == "unfinished" and omni.read("taxi.py") == TAXI
    assert len({json.dumps(chat.body) for chat in server.chats}) == len(server.chats) == 3


async def test_of_a_whole_file_only_what_was_asked_for_is_taken(guided, omni):
    await guided(CHANGE, {"taxi.py": TAXI}, f"def greet(name):\n    return 0\n\n{TRIPLE}\n\nprint(fare(1))")
    assert omni.read("taxi.py") == TAXI.replace("* 2", "* 3")


@pytest.mark.parametrize(
    "request_",
    [
        "Fix this:\n" + "a line of a log\n" * 50_000,
        "修复车费。",
        "Fix `a[(*+` and $x( in c++.py",
        "Fix " + "x" * 300 + ".py",
    ],
    ids=["huge", "chinese", "regex", "long name"],
)
async def test_odd_requests_do_not_crash_or_flood_the_model(guided, server, request_):
    events = await guided(request_, {"taxi.py": TAXI}, attempts=1)
    assert events.end.status in ("done", "unfinished") and all(len(chat.text) < 16_000 for chat in server.chats)


async def test_a_named_data_file_is_changed_though_the_test_reaches_it_through_code(guided, omni):
    files = {
        "rates.json": '{"bus": 2}\n',
        "rates.py": "import json\n\n\ndef rate(name):\n    return json.load(open('rates.json'))[name]\n",
        "test_rates.py": "import unittest\nfrom rates import rate\n\n\nclass T(unittest.TestCase):\n"
        "    def test_tram(self):\n        self.assertEqual(rate('tram'), 3)\n",
    }
    events = await guided(
        "Add a tram rate of 3 to rates.json.", files, '{"bus": 2, "tram": 3}', check="python -m unittest"
    )
    assert events.end.status == "done" and events.end.changed == ("rates.json",)
