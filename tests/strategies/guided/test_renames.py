"""In these projects, `@` is the name that must change. Every `load` that is spelled out must stay."""

import pytest

PYTHON = {
    "store.py": 'import json\n\n__all__ = ["@"]\n\n\ndef @(file):\n    # load it\n    return json.load(file), "load"\n',
    "app.py": (
        "import store\nfrom store import @\nfrom store import @ as get\n\n\n"
        "def run(file, default=@):\n    return @(file), store.@(file), dict(load=1), file.load\n\n\n"
        "def weigh(truck):\n    load = truck.weight\n    return load, [load for load in truck]\n"
    ),
    "other.py": "from pickle import load\n\nDATA = load(None)\n",
}
COMMONJS = {
    "store.js": "function @(x) {\n  return yaml.load(x);\n}\nmodule.exports = { @ };\n",
    "app.js": (
        "const { @ } = require('./store');\nconst store = require('./store');\nconst yaml = require('yaml');\n"
        "@(store.@, yaml.load, { load: 1 }, 'load');\nconst weigh = (load) => ({ load });\n"
    ),
}
TYPESCRIPT = {
    "store.ts": "export function @(x: string) {\n  return x;\n}\n",
    "index.ts": "export { @ } from './store';\n",
    "app.ts": "import { @ } from './index';\nimport { @ as get } from '~/store';\n@('a');\n",
    "other.ts": "import { load } from 'cheerio';\nload('a');\n",
}
METHOD = {
    "store.py": (
        "import json\nimport shelve\n\n\nclass Store:\n    def @(self, load):\n"
        "        shelf = shelve.open(load)\n        return json.load(load), shelf.load(), self.@\n\n\n"
        "def run(store):\n    return store.@(load=1), Store().@(2)\n"
    )
}
ATTRIBUTE = {"a.js": "class A {\n  constructor(load) {\n    this.@ = load;\n  }\n}\nnew A(1).@;\n"}
FIELD = {"a.py": "class Truck:\n    @: int\n\n\nprint(Truck(@=1).@, dict(load=1))\n"}
LOCAL = {"a.py": "def weigh(x):\n    @ = x\n    return @\n\n\ndef other(x):\n    load = x\n    return load\n"}
RENAME = "Rename `load` to `fetch`."


def spelled(files, name):
    return {path: text.replace("@", name) for path, text in files.items()}


@pytest.mark.parametrize("files", [PYTHON, COMMONJS, TYPESCRIPT, METHOD, ATTRIBUTE, FIELD, LOCAL])
async def test_only_the_thing_itself_is_renamed(guided, omni, server, files):
    events = await guided("Rename `load` in `weigh` to `fetch`." if files is LOCAL else RENAME, spelled(files, "load"))
    assert {path: omni.read(path) for path in files} == spelled(files, "fetch")
    assert events.end.status == "done" and not server.chats


@pytest.mark.parametrize(
    ("request_", "files", "reason"),
    [
        (RENAME, {"a.py": "def load(): return 1\n", "b.py": "def load(): return 2\n"}, "several places"),
        (RENAME, spelled(LOCAL, "load"), "several places"),
        (RENAME, {"a.py": "def load(): return 1\ndef fetch(): return 2\n"}, "already defined"),
        (RENAME, {"a.py": "def load(): return 1\ndef run(fetch): return load()\n"}, "something else"),
        (RENAME, {"a.py": "import json\njson.load(1)\n"}, "No code defines"),
        ("Rename `load` to `lambda`.", {"a.py": "def load(): return 1\n"}, "cannot be used"),
        ("Rename `get` to `at`.", {"a.py": "class A:\n    def get(self, d):\n        return d.get(1)\n"}, "language's"),
    ],
)
async def test_an_unsafe_rename_is_refused(guided, request_, files, reason):
    events = await guided(request_, files)
    assert events.end.status == "unfinished" and reason in events.end.reason and not events.end.changed


@pytest.mark.parametrize(("told", "changed"), [("", {"a.py", "tests/use.py"}), (" Do not change the tests.", {"a.py"})])
async def test_tests_are_kept_when_told(guided, told, changed):
    events = await guided(RENAME + told, {"a.py": "def load(): return 1\n", "tests/use.py": "from a import load\n"})
    assert set(events.end.changed) == changed


async def test_half_a_rename_is_never_left(guided):
    events = await guided(RENAME, spelled(COMMONJS, "load"), mode="build", answers=["y", "n"])
    assert events.end.status == "blocked" and not events.end.changed


async def test_a_test_that_expects_the_new_name_is_left_alone(guided, omni):
    test = "import a\n\nassert a.fetch() == 1 and not hasattr(a, 'x') or a.load\n"
    await guided(RENAME, {"a.py": "def load():\n    return 1\n", "test_a.py": test})
    assert "def fetch" in omni.read("a.py") and omni.read("test_a.py") == test
