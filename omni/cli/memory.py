"""`omni memory`."""

import argparse

from omni.cli import SUBCOMMANDS
from omni.config.options import Options
from omni.session.remembering import add_memory, forget_memory, list_memories, search_memories
from omni.session.setup import load_setup


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni memory", description=SUBCOMMANDS["memory"])
    actions = parser.add_subparsers(dest="action")
    actions.add_parser("list", help="show yours and this project's (the default)")
    add = actions.add_parser("add", help="remember something, in every project")
    add.add_argument("text", nargs="+", metavar="TEXT")
    add.add_argument("--project", action="store_true", help="in this project only")
    actions.add_parser("forget", help="delete one").add_argument("id", metavar="ID", help="as `list` shows it")
    actions.add_parser("search", help="show those with any of these words").add_argument(
        "words", nargs="+", metavar="WORDS"
    )
    namespace = parser.parse_args(arguments)
    setup = load_setup(Options())
    match namespace.action:
        case "add":
            print(add_memory(setup, " ".join(namespace.text), for_project=namespace.project))
        case "forget":
            print(forget_memory(setup, namespace.id))
        case "search":
            print(search_memories(setup, " ".join(namespace.words)))
        case _:
            print(list_memories(setup))
    return 0
