import random
import subprocess

from omni.workspace import diffs
from omni.workspace.diffs import unified_diff

LINES = ["a", "b", "", "  c", "-- d", "++ e", "@@", "\\ f", "g\u2028h", "\x0c"]


def random_pair(rng):
    old = rng.choices(LINES, k=rng.choice([0, 1, 3, 40]))
    new = list(old)
    for _ in range(rng.randrange(4)):
        at = rng.randint(0, len(new))
        new[at : at + rng.randrange(3)] = rng.choices(LINES, k=rng.randrange(3))
    return tuple("\n".join(lines) + rng.choice(["\n", "\n", ""]) for lines in (old, new))


def applied(folder, pairs):
    for name, (before, _) in pairs.items():
        if before is not None:
            (folder / name).write_bytes(before.encode())
    patch = "".join(unified_diff(name, *pair) + "\n" for name, pair in pairs.items())
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    subprocess.run(["git", "apply", "-p0", "--whitespace=nowarn"], input=patch.encode(), cwd=folder, check=True)
    return {path.name: path.read_bytes().decode() for path in folder.iterdir() if path.is_file()}


def test_git_applies_every_diff_to_the_exact_result(tmp_path):
    rng = random.Random(1)
    pairs = {f"f{n}": pair for n in range(300) if (pair := random_pair(rng))[0] != pair[1]}
    pairs |= {"made": (None, "x\n"), "gone": ("x\n", None), "ended": ("x", "x\n"), "a b": ("x\n", "y\n")}
    assert applied(tmp_path, pairs) == {name: after for name, (_, after) in pairs.items() if after is not None}


def test_a_change_too_large_to_align_still_applies(tmp_path, monkeypatch):
    monkeypatch.setattr(diffs, "MAX_ALIGNED_PAIRS", 1)
    assert applied(tmp_path, {"f": ("1\n2\n3\n4\n5\n", "1\nx\n3\ny\n5\n")}) == {"f": "1\nx\n3\ny\n5\n"}


def test_only_the_change_and_its_context_are_shown():
    before = "".join(f"{n}\n" for n in range(100))
    diff = unified_diff("f", before, before.replace("50\n", "fifty\n"))
    assert diff == "--- f\n+++ f\n@@ -48,7 +48,7 @@\n 47\n 48\n 49\n-50\n+fifty\n 51\n 52\n 53"
