"""`omni completions`: a script for the user's shell, made from the parsers that the commands themselves use."""

import argparse
from collections.abc import Iterator
from importlib import import_module
from unittest.mock import patch

import shtab

from omni.cli import SUBCOMMANDS

_SHELLS = ("bash", "zsh", "fish", "powershell")
_PATHS = {"FILE": shtab.FILE, "FOLDER": shtab.DIRECTORY}


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="omni completions",
        description=SUBCOMMANDS["completions"],
        epilog="Save it to a file that your shell loads, and save it again after an upgrade.",
    )
    parser.add_argument("shell", choices=_SHELLS)
    shell = parser.parse_args(arguments).shell
    print(shtab.complete(whole_parser(), shell))
    return 0


def whole_parser() -> argparse.ArgumentParser:
    """Every command under one parser, which start-up cannot afford to build."""
    root = _parser_of("chat")
    commands = root.add_subparsers()
    for name, summary in SUBCOMMANDS.items():
        commands.add_parser(name, help=summary, description=summary, parents=[_parser_of(name)], add_help=False)
    for action in _actions(root):
        if action.metavar in _PATHS:
            action.complete = _PATHS[action.metavar]  # type: ignore[attr-defined]
    return root


class _Found(Exception):
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self.parser = parser


def _parser_of(command: str) -> argparse.ArgumentParser:
    """Asks the command for help, and takes the parser that is about to answer."""

    def hand_over(parser: argparse.ArgumentParser) -> None:
        raise _Found(parser)

    module = import_module(f"omni.cli.{command}")
    try:
        with patch.object(argparse.ArgumentParser, "print_help", hand_over):
            module.main(["--help"])
    except _Found as found:
        return found.parser
    raise AssertionError(f"omni {command} does not answer --help with argparse")


def _actions(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    for action in parser._actions:
        yield action
        if isinstance(action, argparse._SubParsersAction):
            for below in action.choices.values():
                yield from _actions(below)
