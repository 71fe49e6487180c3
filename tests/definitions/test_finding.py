import os
import subprocess
import sys

import msgspec

from omni.config.settings import Settings
from omni.definitions.finding import MAX_BYTES, MAX_FILES, digest, project_sources

AGENT = "---\ndescription: {}\n---\nBody.\n"


def test_the_later_folder_wins(shelf):
    for folder in (".claude", ".config/opencode", ".omni", "project/.claude", "project/.opencode", "project/.omni"):
        shelf.write(f"{folder}/agents/explore/agent.MD", AGENT.format(folder))
        assert shelf.load().agents["explore"].description == folder


def test_a_broken_file_turns_off_the_one_it_replaces(shelf):
    shelf.write(".omni/agents/mine.md", "---\nname: explore\ntools: [\n---\n")
    shelf.write(".omni/agents/test/AGENT.md", b"\0")
    library = shelf.load()
    assert list(library.agents) == ["critique"] and all("off too" in fault.problem for fault in library.faults)


def test_skills_commands_and_settings(shelf):
    shelf.write(".claude/skills/one/SKILL.md", "---\nallowed-tools: Bash\ndisable-model-invocation: true\n---\nOne")
    shelf.write("more/two/skill.md", "---\ntriggers: [ship]\ntools_only: [grep]\n---\nTwo")
    shelf.write("project/.claude/commands/git/pr.md", "---\nargument-hint: [a] [b]\n---\nOpen $1")
    shelf.environment["OMNI_SKILL_ROOTS"] = str(shelf.top / "more")
    library = shelf.load()
    one, two = library.skills.values()
    assert (one.is_for_model, one.limits.tools, two.limits.tools, two.triggers) == (False, None, ("grep",), ("ship",))
    assert library.commands["git:pr"].hint == "[a] [b]"
    library = shelf.load(msgspec.convert({"agents": {"disabled": ["test"]}, "skills": {"enabled": ["two"]}}, Settings))
    assert (list(library.agents), list(library.skills)) == (["critique", "explore"], ["two"])


def test_the_digest_covers_context_but_not_line_ends(shelf):
    text = "---\ncontext: [notes/style.txt]\n---\nBody.\n"
    digests = []
    for agent, style in ((text, "Terse"), ("\ufeff" + text.replace("\n", "\r\n"), "Terse"), (text, "Long")):
        shelf.write("project/.omni/agents/a/AGENT.md", agent)
        shelf.write("project/.omni/agents/a/notes/style.txt", style)
        digests.append(digest(project_sources(shelf.paths)[1]))
    assert digests[0] == digests[1] != digests[2] and shelf.load().agents["a"].body.endswith("Long")


def test_links_pipes_and_large_files_are_not_read(shelf):
    folder = shelf.write("project/.omni/commands/big.md", "x" * (MAX_BYTES + 1)).parent
    for name, target in {
        "out": "other.md",
        "env": "project/.env",
        "code": "project/a.py",
        "ok": "project/a.md",
    }.items():
        (folder / f"{name}.md").symlink_to(shelf.write(target, name))
    os.mkfifo(folder / "pipe.md")
    top, sources = project_sources(shelf.paths)
    assert top == shelf.paths.project and [source.text for source in sources if source.text] == ["ok"]
    assert len(shelf.load().faults) == 5


def test_too_many_files_is_one_fault(shelf):
    for number in range(MAX_FILES + 5):
        shelf.write(f".omni/commands/c{number}.md", "Go")
    library = shelf.load()
    assert (len(library.commands), len(library.faults)) == (MAX_FILES, 1)


def test_the_shipped_agents_need_no_yaml(shelf):
    script = """
import os, pathlib, sys
from omni.config.paths import find_paths
from omni.definitions import finding, loading, toolnames
sources = finding.user_sources(find_paths(pathlib.Path(), os.environ), os.environ)
assert len(loading.load_library(sources, loading.Settings(), toolnames.BUILT_IN).agents) == 3
assert "yaml" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
