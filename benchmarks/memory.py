"""Times recall and `omni memory add` on memories of three sizes, and scores recall on labelled prompts."""

import json
import random
import time
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path
from statistics import median

from rig import Rig, new_parser, positive, print_conditions, print_table, temporary_rig

from omni.config.settings import MemorySettings
from omni.store.memories import Memories
from omni.store.memory_index import MemoryIndex
from omni.store.memory_search import relevant

CASES = Path(__file__).with_name("memory_cases.json")
FREQUENT = ["file", "test", "run", "build", "server", "user", "config", "database", "deploy", "error"]
VOCABULARY = [*FREQUENT, *(f"topic{number}x" for number in range(20_000))]
ZIPF = [*accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1))]


def sentence(chance: random.Random, words: int) -> str:
    return " ".join(chance.choices(VOCABULARY, cum_weights=ZIPF, k=words))


def index_of(rig: Rig, texts: dict[str, str]) -> MemoryIndex:
    home = rig.root / ".omni"
    home.mkdir(exist_ok=True)
    entries = [{"id": name, "kind": "fact", "text": text, "tags": []} for name, text in texts.items()]
    (home / "memory.json").write_text(json.dumps({"version": 1, "entries": entries}))
    return MemoryIndex(Memories(home / "memory.json", rig.project), home / "db-memory.sqlite")


def recalled(index: MemoryIndex, prompt: str) -> set[str]:
    """Opens the index, checks that it is fresh, and searches it."""
    settings = MemorySettings()
    return {memory.id for _, memory in relevant(index, prompt, settings.k, settings.min_score)}


def ms(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def timings(rig: Rig, size: int, runs: int) -> list[str]:
    chance = random.Random(size)
    # Room is left for the adds, since 100,000 is the limit.
    index = index_of(rig, {f"m{number}": sentence(chance, 14) for number in range(size - runs)})
    building = ms(index.refresh)
    prompts = [sentence(chance, 12), " ".join(FREQUENT), sentence(chance, 150_000)[:1_000_000]]
    recalls = [median(ms(partial(recalled, index, prompt)) for _ in range(runs)) for prompt in prompts]
    adding = median(rig.run("memory", "add", sentence(chance, 14)).ms for _ in range(runs))
    return [f"{size:,}", *(f"{one:.1f} ms" for one in recalls), f"{adding:,.0f} ms", f"{building:,.0f} ms"]


def scores(rig: Rig, name: str) -> list[str]:
    cases = json.loads(CASES.read_text("utf-8"))[name]
    index = index_of(rig, cases["memories"])
    pairs = [(recalled(index, prompt), set(wanted)) for prompt, wanted in cases["prompts"].items()]
    right = sum(len(found & wanted) for found, wanted in pairs)
    totals = [sum(map(len, side)) for side in zip(*pairs, strict=True)]
    return [name, str(len(pairs)), *(f"{right}/{total} ({right / max(total, 1):.0%})" for total in totals)]


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--sizes", type=positive, nargs="+", default=[1_000, 10_000, 100_000], help="in memories")
    arguments = parser.parse_args()
    print_conditions(arguments.runs)
    rows = []
    for size in arguments.sizes:
        with temporary_rig(arguments.omni, 0) as rig:
            rows.append(timings(rig, size, arguments.runs))
    print_table(["Memories", "Recall", "Only frequent words", "1 MB prompt", "`omni memory add`", "New index"], rows)
    with temporary_rig(arguments.omni, 0) as rig:
        print_table(["Set", "Prompts", "Precision", "Recall"], [scores(rig, name) for name in ("tuning", "held_out")])


if __name__ == "__main__":
    main()
