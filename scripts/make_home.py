"""Makes `tests/fixtures/home-VERSION`, a small `~/.omni`, and the project that it belongs to, by using Omni.

Run it once for each version that stores something new: `python scripts/make_home.py`. It never replaces a fixture.
"""

import json
import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from omni import __version__
from omni.config.choices import Choices
from omni.safety.redaction import Redactor
from omni.safety.trust import Trust
from omni.session.recall import TypedLines
from tests.improve.test_improve import CHOOSING, CONFIGURED, HELD_OUT
from tests.improve.tiny import TASK, able, setup_of, write_tasks
from tests.support import ModelServer, Omni, Refusal, call

ROOT = Path(__file__).resolve().parent.parent
PLACE = Path("/tmp/omni-fixture")  # traces name their project, so it must say nothing of this machine
AUTO = ("--mode", "auto")
OWN_FILES = {
    "agents/counter/AGENT.md": "---\ndescription: Counts fruit.\ntools: [read_file]\n---\nCount with care.\n",
    "skills/pricing/SKILL.md": "---\ndescription: Sets prices.\n---\nRound prices to cents.\n",
    "commands/stock.md": "Check the stock of $ARGUMENTS.\n",
    "evals/mend.md": TASK.replace("NAME", "the letter"),
    "protocols/order/PROTOCOL.md": """---
name: order
description: Orders fruit.
protocol:
  spec: "1"
  intent: Write an order.
  contract: {precondition: [fruit], postcondition: [letter]}
  steps:
    - {id: draft, title: Draft, intent: Draft it., needs: [fruit], yields: [text]}
    - {id: polish, title: Polish, intent: Polish it., needs: [text], yields: [letter]}
---
## Step: draft
Draft the order.
## Step: polish
Polish the order.
""",
}
PROJECT_FILES = {
    "fruit.txt": "apples\n",
    ".omni/config.json": json.dumps({"think": "off"}),
    ".omni/commands/shelf.md": "Tidy the shelf.\n",
}


def use(omni: Omni, server: ModelServer) -> None:
    def run(*arguments: object, code: int = 0, **more: object) -> None:
        ran = omni.run(*arguments, **more)
        assert ran.code == code, ran

    omni.configure(policy=CONFIGURED)
    for name, text in {**PROJECT_FILES, **{omni.home / name: text for name, text in OWN_FILES.items()}}.items():
        omni.write(name, text)
    run("trust")
    run("memory", "add", "Prices are in €.")
    run("memory", "add", "--project", "Quinces are sold by weight.")
    run("probe")

    server.fallback = able(lambda seen: seen.body["options"].get("temperature") == 0.2)
    run("improve", *write_tasks(omni, *CHOOSING, *HELD_OUT), "--max-steps", 2, "--no-probe")
    shutil.rmtree(omni.home / "trials" / "traces")  # most of the size, and of the same format as the others
    server.fallback = "Done."

    server.script("Ten figs.", "Please send ten figs.")
    run("protocol", "run", "order", "figs", "--no-probe")
    server.script("Six plums.", Refusal(400))
    run("protocol", "run", "order", "plums", "--no-probe", code=1)
    server.script(call("read_file", path="fruit.txt"), "One kind.")
    run("agents", "run", "counter", "Count the kinds.", "--no-probe")
    server.script("The café opens at nine.")
    run("--plain", piped="When does the café open?\n")
    setup = setup_of(omni)  # these three are saved only for a person at a terminal
    Choices(setup.paths.choices, setup.settings).keep("model", "ollama:coder:7b")
    TypedLines(setup, Redactor()).add("When does the café open?")
    Trust(setup.paths.trust).approve(omni.project, "make stock")
    server.script(
        call("read_file", path="fruit.txt"),
        call("edit", path="fruit.txt", old_text="apples", new_text="pears"),
        call("bash", command="echo 3 > count.txt"),
        "It says pears now.",
    )
    run("-p", "Swap apples for pears.", *AUTO, "--check", "grep -q pears fruit.txt")


def main() -> None:
    version = ".".join(__version__.split(".")[:2])
    home, project = (ROOT / "tests" / "fixtures" / f"{name}-{version}" for name in ("home", "project"))
    if home.exists():
        sys.exit(f"{home} exists. It stands for users' data, so it is never made again.")
    PLACE.mkdir()
    try:
        with closing(ModelServer()) as server, closing(Omni(PLACE / ".omni", PLACE / "project", server)) as omni:
            path = os.environ["PATH"]
            os.environ.clear()
            os.environ.update(PATH=path, HOME=str(PLACE), OLLAMA_HOST=server.url)
            use(omni, server)
        for file in filter(Path.is_file, omni.home.rglob("*")):
            assert os.fsencode(ROOT) not in file.read_bytes(), f"{file} names this checkout"
        shutil.copytree(omni.home, home)
        shutil.copytree(omni.project, project)
    finally:
        shutil.rmtree(PLACE)


if __name__ == "__main__":
    main()
