"""`omni trust`."""

import argparse
import json

from omni.cli import SUBCOMMANDS
from omni.cli.asking import confirm
from omni.config.options import Options
from omni.config.settings import ConfigFile, read_config
from omni.core.text import encodable, revealed
from omni.safety.trust import Trust
from omni.session.setup import Setup, load_setup


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni trust", description=SUBCOMMANDS["trust"])
    parser.add_argument("--revoke", action="store_true", help="stop trusting it")
    revoke = parser.parse_args(arguments).revoke
    paths = load_setup(Options()).paths
    if not paths.project_config:
        print("This project has no .omni/config.json, so there is nothing to trust.")
        return 0
    config = read_config(paths.project_config)
    Trust(paths.trust).accept(config.path, None if revoke else config.values)
    print(revealed(f"No longer trusting {config.path}." if revoke else f"{_shown(config)}\nTrusted, until it changes."))
    return 0


def offer_trust(setup: Setup) -> Setup:
    """Asks about a project's settings on first use, and whenever they have changed."""
    config = setup.untrusted
    if not config or not confirm(f"{_shown(config)}\nIt can redirect the model and loosen the rules. Trust it?"):
        return setup
    Trust(setup.paths.trust).accept(config.path, config.values)
    return load_setup(setup.options)


def _shown(config: ConfigFile) -> str:
    return encodable(f"{config.path} says:\n{json.dumps(config.values, indent=2)}")
