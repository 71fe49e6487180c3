import os
import random
import subprocess

import pytest

from omni.workspace import Workspace

FOLDERS = ["a", "b", "build", "x.d"]
FILES = ["c", "c.log", "keep.log", "m.py", ".hid", "s p", "#n", "!n", "[x]", "é"]
PARTS = [*FOLDERS, *FILES, "*", "*", "**", "*.log", "?", "[ab]", "[!a]", "[^c]*", "b*", r"\#n", r"\!n", r"\[x\]", "[x"]
PARTS += ["[[:alpha:]]", "[a-c]*", "[c-a]", "b**d", "s\\ p", "c\\"]


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def random_rule(rng):
    body = "/".join(rng.choices(PARTS, k=rng.choice([1, 1, 1, 2, 2, 3])))
    return rng.choice(["", "", "!"]) + rng.choice(["", "", "/"]) + body + rng.choice(["", "", "", "/", " ", "\r"])


def grow(folder, rng, depth=0):
    for name in rng.sample(FILES, 3):
        write(folder / name)
    if not depth or rng.random() < 0.3:
        write(folder / ".gitignore", "".join(random_rule(rng) + "\n" for _ in range(rng.randint(1, 8))))
    for name in rng.sample(FOLDERS, 2 if depth < 2 else 0):
        grow(folder / name, rng, depth + 1)


def by_git(root):
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    listed = subprocess.check_output(["git", "ls-files", "-z", "--others", "--exclude-standard"], cwd=root)
    return set(listed.decode().split("\0")[:-1])


@pytest.mark.parametrize("seed", range(4))
def test_random_trees_are_listed_as_git_lists_them(tmp_path, seed):
    rng = random.Random(seed)
    for number in range(40):
        grow(tmp_path / str(number), rng)
    assert by_git(tmp_path) == set(Workspace(tmp_path).files())


@pytest.mark.parametrize(
    "rules",
    ["*\n!*/\n!*.py", "a/**\n!a/m.py", "a/*\n!a/b", "a\n!a/m.py", "/*\n!/a", "a/**/", "*.py\n!a", "*.py\n!a/", " a"],
)
def test_common_idioms_are_read_as_git_reads_them(tmp_path, rules):
    for name in ("m.py", "c", "a/m.py", "a/c", "a/b/m.py", "a/b/c"):
        write(tmp_path / name)
    write(tmp_path / ".gitignore", rules)
    assert by_git(tmp_path) == set(Workspace(tmp_path).files())


def test_rules_above_the_project_apply_within_a_repository(tmp_path):
    for name in ("sub/a.log", "sub/b.tmp", "sub/c.py"):
        write(tmp_path / name)
    write(tmp_path / ".gitignore", "*.log")
    write(tmp_path / ".git/info/exclude", "*.tmp")
    assert Workspace(tmp_path / "sub").files() == ["c.py"]


def test_an_ignored_folder_is_listed_only_when_asked_for(tmp_path):
    write(tmp_path / ".gitignore", "out/")
    write(tmp_path / "out/a")
    write(tmp_path / "node_modules/b")
    (tmp_path / "loop").symlink_to(".")
    workspace = Workspace(tmp_path)
    assert workspace.files() == [".gitignore", "loop"]
    assert workspace.files(tmp_path / "out") == ["out/a"]


def test_a_second_listing_sees_new_files_and_new_rules(tmp_path):
    write(tmp_path / ".gitignore", "x")
    write(tmp_path / "sub/a")
    for folder in (tmp_path, tmp_path / "sub"):
        os.utime(folder, (1, 1))
    workspace = Workspace(tmp_path)
    assert workspace.files() == [".gitignore", "sub/a"]
    write(tmp_path / ".gitignore", "a")
    assert workspace.files() == [".gitignore"]
    write(tmp_path / "sub/b")
    assert workspace.files() == [".gitignore", "sub/b"]


@pytest.mark.parametrize("rule", ["*a" * 30 + "*b", "**/" * 30 + "b/a*", "**/a/" * 15 + "b/a*", "[" * 100_000], ids=len)
def test_a_rule_that_nearly_fits_in_many_ways_does_not_hang(tmp_path, rule):
    name = "a/" * 40 + "a" * 80
    write(tmp_path / name)
    write(tmp_path / ".gitignore", rule)
    assert Workspace(tmp_path).files() == [".gitignore", name]


def test_names_are_judged_without_existing_and_a_pipe_holds_no_rules(tmp_path):
    write(tmp_path / ".gitignore", "out/\n*.log")
    write(tmp_path / "a/.gitignore", "!keep.log")
    (tmp_path / "b").mkdir()
    os.mkfifo(tmp_path / "b/.gitignore")
    names = ["out", "a/out/c", "a/keep.log", "b/keep.log", "b/c"]
    assert Workspace(tmp_path).listing.ignored(names) == {"a/out/c", "b/keep.log"}
