import pytest

from omni.config.options import Options
from omni.session.library import library_of
from omni.session.setup import load_setup

TEXT = "---\ndescription: Quince.\n---\nDo it.\n"


def is_loaded(omni, **options):
    library = library_of(load_setup(Options(**options), omni.project))
    return "own" in {*library.agents, *library.skills, *library.commands}


@pytest.mark.parametrize("name", [".omni/agents/own/AGENT.md", ".claude/skills/own/SKILL.md", ".omni/commands/own.md"])
async def test_a_projects_file_counts_from_trust_until_it_changes(omni, server, name):
    omni.write(name, TEXT)
    assert "omni trust" in (await omni.turn()).said and b"Quince" not in server.chats[0].data
    assert is_loaded(omni, trust_project=True) and not is_loaded(omni)
    assert name in omni.run("trust").out and is_loaded(omni)
    omni.write(name, f"{TEXT}And more.")
    assert not is_loaded(omni)


def test_a_trusted_config_stays_trusted_when_an_agent_appears(omni):
    omni.write(".omni/config.json", '{"maxIterations": 7}')
    omni.run("trust")
    omni.write(".omni/agents/own/AGENT.md", TEXT)
    assert load_setup(Options(), omni.project).settings.max_iterations == 7 and not is_loaded(omni)
