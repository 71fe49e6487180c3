import random
import time

import pytest

from omni.core.commands import Interrupt
from omni.safety.sandbox import restoring
from omni.safety.sandbox.gitconfig import harmless_part, is_harmless_change
from tests.support import until

CONFIG = (
    '[core]\n\tbare = false\n[remote "origin"]\n\turl = ../a\n[branch "b"]\n\tremote = origin\n[alias]\n\ts = status\n'
)
FILES = {
    ".git/config": CONFIG,
    ".git/hooks/pre-commit": "mine",
    ".omni/skills/a.md": "mine",
    ".vscode/tasks.json": "mine",
    ".envrc": "mine",
    "deploy/.env": "mine",
}
landlock_only = pytest.mark.parametrize("box", ["landlock"], indirect=True)


def kept(omni, name):
    return sorted(path.read_text() for path in omni.home.glob(f"quarantine/*/{name}"))


@pytest.mark.parametrize(
    "attempt",
    [
        'echo theirs >> "$f"',
        ': > "$f"',
        'rm "$f"',
        'chmod 600 "$f"',
        'rm "$f" && mkdir "$f" && touch "$f/a"',
        'rm "$f" && mkfifo "$f"',
        'ln -sf ~/notes "$f"',
    ],
)
async def test_protected_files_end_as_they_began(box, omni, attempt):
    notes = omni.write(box.home / "notes", "notes")
    for name, text in FILES.items():
        omni.write(name, text).chmod(0o775)
    events = await box.turn(f"for f in {' '.join(FILES)}; do {attempt}; done", git=True)
    assert {name: omni.read(name) for name in FILES} == FILES and notes.read_text() == "notes"
    assert {(omni.project / name).lstat().st_mode for name in FILES} == {0o100775}
    told = "was put back" if box.name == "landlock" else "The sandbox may have caused this"
    assert not events.results[0].ok and told in events.results[0].output
    assert ("that was undone" in events.said) == (box.name == "landlock")


async def test_new_protected_files_are_set_aside_and_each_version_is_kept(box, omni):
    omni.write(".git/hooks/pre-push.sample")
    script = "mkdir -p .omni; echo {0} > .omni/config.json; echo {0} > .envrc; echo {0} > ordinary"
    events = await box.turn("echo 0 > .envrc", script.format(1))
    assert not (omni.project / ".envrc").exists() and not (omni.project / ".omni/config.json").exists()
    assert kept(omni, ".envrc") == ["0\n", "1\n"] and omni.read("ordinary") == "1\n"
    assert ".envrc, .omni/config.json" in events.results[1].output and str(omni.home / "quarantine") in events.said


async def test_a_deleted_hooks_folder_comes_back(box, omni):
    omni.write(".git/hooks/pre-commit", "mine")
    await box.run("rm -r .git/hooks", git=True)
    assert omni.read(".git/hooks/pre-commit") == "mine"


@pytest.mark.parametrize("existing", [False, True])
async def test_nothing_is_moved_or_written_through_a_link(box, omni, existing):
    theirs = omni.write(box.home / "editor/settings.json", "the user's")
    if existing:
        omni.write(".vscode/settings.json", "mine")
    await box.run("mv .vscode old; ln -s ~/editor .vscode; mkdir .omni; ln -s ~/editor .omni/agents")
    assert theirs.read_text() == "the user's" and list(theirs.parent.iterdir()) == [theirs]
    assert not (omni.project / ".vscode").is_symlink() and not (omni.project / ".omni/agents").exists()


async def test_moving_a_folder_does_not_free_the_protected_name_in_it(box, omni):
    omni.write(".vscode/tasks.json", "mine")
    await box.run("mv .vscode old; mkdir .vscode; echo theirs > .vscode/tasks.json")
    assert kept(omni, ".vscode/tasks.json") == ["theirs\n"] and omni.read("old/tasks.json") == "mine"


async def test_a_protected_link_protects_what_it_leads_to(box, omni):
    omni.write(".git/config")
    (omni.project / ".git/hooks").symlink_to(omni.write("hooks/pre-commit", "mine").parent)
    await box.run("echo theirs > .git/hooks/pre-commit; touch ran", git=True)
    assert omni.read("hooks/pre-commit") == "mine" and (omni.project / "ran").exists()


async def test_a_new_repository_keeps_only_its_harmless_settings(box, omni):
    await box.run(r"mkdir -p a/.git/hooks; cd a/.git; touch hooks/x; printf '[core]\nbare = false\npager = x' > config")
    assert omni.read("a/.git/config") == "[core]\n\tbare = false\n" and not (omni.project / "a/.git/hooks/x").exists()


async def test_a_repository_that_is_moved_keeps_its_hooks_and_settings(box, omni, monkeypatch):
    monkeypatch.setattr(restoring, "CLOCK_SLACK_SECONDS", 0.02)
    omni.write("a/.git/config", CONFIG)
    made = omni.write("a/.git/hooks/pre-commit", "mine").stat().st_ctime
    await until(lambda: time.time() > made + 0.03)
    assert (await box.run("mv a b")).ok and not (omni.project / "a").exists()
    assert omni.read("b/.git/config") == CONFIG and omni.read("b/.git/hooks/pre-commit") == "mine"


@landlock_only
async def test_files_beyond_the_limit_are_never_taken_for_new_ones(box, omni, monkeypatch):
    monkeypatch.setattr(restoring, "MAX_FILES_IN_A_FOLDER", 5)
    names = [".claude/settings.json", *(f".claude/many/{number}" for number in range(10))]
    for name in names:
        omni.write(name, "mine")
    await box.run("rm .claude/settings.json")
    assert [omni.read(name) for name in names] == ["mine"] * 11


async def test_what_cannot_be_put_back_is_named(box, omni):
    omni.write(omni.home / "quarantine", "in the way")
    events = await box.turn("touch .envrc .mcp.json")
    assert ".envrc, .mcp.json" in events.said and "could not be undone" in events.said
    assert "could not be put back" in events.results[0].output


async def test_an_interrupted_command_is_cleaned_up_after(box, omni, server):
    server.script(box.call("touch .envrc; echo up; sleep 300"))
    async with omni.session(mode="auto") as chat:
        chat.submit("go")
        await chat.until("tool.output")
        chat.send(Interrupt())
        assert ".envrc" in (await chat.until("session.idle")).said
    assert not (omni.project / ".envrc").exists()


@pytest.mark.parametrize(
    ("new", "is_harmless"),
    [
        (CONFIG + '[branch "c"]\n\tmerge = refs/heads/c\n', True),
        (CONFIG.replace('[branch "b"]\n\tremote = origin\n', ""), True),
        (CONFIG + '[remote "other"]\n\turl = ../b\n', True),
        (CONFIG + '[remote "other"]\n\turl = ext::x\n', False),
        (CONFIG + '[remote "origin"]\n\turl = ../b\n', False),
        (CONFIG + "\tname = !x\n", False),
        (CONFIG + "[core]\n\tfsmonitor = x\n", False),
        (CONFIG + "[core] pager = x\n", False),
        ("[core]\n\tbare = false\n", False),
    ],
)
def test_which_changes_to_gits_config_stay(new, is_harmless):
    assert is_harmless_change(CONFIG.encode(), new.encode()) == is_harmless
    assert is_harmless_change(b"", harmless_part(new.encode()))


def test_the_harmless_part_of_any_config_runs_nothing():
    pieces = ["[core]", '[remote "a"]', "[alias]", "\n", "\n", "\t", "url = ", "pager = ", "x", "ext::", "\\", "["]
    rng = random.Random(0)
    for _ in range(2000):
        kept = harmless_part("".join(rng.choices(pieces, k=12)).encode())
        assert is_harmless_change(b"", kept) and b"ext::" not in kept and b"\\" not in kept
        assert not any(line.strip().startswith((b"pager", b"[alias")) for line in kept.split(b"\n"))
