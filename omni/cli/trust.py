"""`omni trust`."""

import argparse
import json
from collections.abc import Sequence

from omni.cli import SUBCOMMANDS
from omni.cli.asking import confirm
from omni.config.options import Options
from omni.config.settings import ConfigFile, read_config
from omni.core.text import encodable, revealed
from omni.definitions.finding import Source, digest, project_sources
from omni.safety.trust import Trust
from omni.session.setup import Setup, load_setup


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni trust", description=SUBCOMMANDS["trust"])
    parser.add_argument("--revoke", action="store_true", help="stop trusting it")
    revoke = parser.parse_args(arguments).revoke
    paths = load_setup(Options()).paths
    config = read_config(paths.project_config) if paths.project_config else None
    folder, sources = project_sources(paths)
    if not (config or sources):
        print("This project has no .omni/config.json, agent, skill, command or protocol, so there is nothing to trust.")
        return 0
    if config:
        Trust(paths.trust).accept(config.path, None if revoke else config.values)
    if sources:
        Trust(paths.trust).accept_definitions(folder, "" if revoke else digest(sources))
    trusted = f"{_shown(config, sources)}\nTrusted, until one of those files changes."
    print(revealed(f"No longer trusting {config.path if config else folder}." if revoke else trusted))
    return 0


def offer_trust(setup: Setup) -> Setup:
    """Asks on first use, and whenever something has changed. Files that are for another tool get only a notice."""
    config, sources, trust = setup.untrusted, setup.untrusted_sources, Trust(setup.paths.trust)
    if not (config or any(".omni" in one.path.parts for one in sources)):
        return setup
    if not confirm(f"{_shown(config, sources)}\nIt can redirect the model and loosen the rules. Trust it?"):
        return setup
    if config:
        trust.accept(config.path, config.values)
    if sources:
        trust.accept_definitions(project_sources(setup.paths)[0], digest(sources))
    return load_setup(setup.options)


def _shown(config: ConfigFile | None, sources: Sequence[Source]) -> str:
    lines = [f"{config.path} says:\n{json.dumps(config.values, indent=2)}"] if config else []
    lines += ["The project has these agents, skills, commands and protocols:"] * bool(sources)
    return encodable("\n".join([*lines, *(f"  {one.path}" for one in sources)]))
