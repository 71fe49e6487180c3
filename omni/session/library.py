"""The agents, skills and commands that a run has."""

from omni.definitions.finding import user_sources
from omni.definitions.kinds import Library
from omni.definitions.loading import load_library
from omni.definitions.toolnames import BUILT_IN
from omni.session.setup import Setup


def library_of(setup: Setup) -> Library:
    sources = [*user_sources(setup.paths, setup.environment), *setup.project_sources]
    if setup.options.is_trial:
        sources = [one for one in sources if one.origin == "shipped"]
    return load_library(sources, setup.settings, BUILT_IN)
