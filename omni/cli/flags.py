"""The flags that describe a run, shared by every subcommand that starts one."""

import argparse
import math
from collections.abc import Callable
from typing import get_args

import msgspec

from omni.config.options import Options
from omni.core.events import Mode
from omni.core.policy import Strategy
from omni.core.provider import Think


def positive(kind: type[int] | type[float]) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            if 0 < (number := kind(text)) < math.inf:
                return number
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not a {'whole ' if kind is int else ''}number above 0")

    return convert


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    add("--model", metavar="ADAPTER:MODEL", help="such as ollama:qwen3:8b or openai:gpt-4o")
    add("--base-url", metavar="URL", help="the adapter's endpoint; with openai, any compatible server")
    add("--context", metavar="TOKENS", type=positive(int), help="the size of the model's window")
    add("--think", choices=get_args(Think), help="how much the model reasons, where it can")
    add("--strategy", choices=get_args(Strategy), help="how much the harness leads; skips the probe")
    add("--no-probe", action="store_true", help="use the model's cached profile, or else the full strategy")
    add = parser.add_argument_group("permissions").add_argument
    add("--mode", choices=get_args(Mode), help="plan only reads, build asks (the default), auto acts")
    add("--allow", metavar="RULE", action="append", default=[], help="approve a tool or a command prefix")
    add("--trust-project", action="store_true", help="use the project's config and agents, for this run")
    add = parser.add_argument_group("limits").add_argument
    add("--check", metavar="COMMAND", help="what must pass before a task counts as done")
    add("--max-steps", metavar="N", type=positive(int), help="for each turn (default 100)")
    add("--max-time", metavar="SECONDS", type=positive(float), help="for each turn")
    add("--max-cost", metavar="USD", type=positive(float), help="for the whole run")


def add_resume_flags(parser: argparse.ArgumentParser) -> None:
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument(
        "--continue", dest="continue_last", action="store_true", help="this folder's last conversation"
    )
    earlier.add_argument("--resume", metavar="ID", help="an earlier conversation, by its id or either end of it")


def options_from(namespace: argparse.Namespace) -> Options:
    given = {name: value for name, value in vars(namespace).items() if name in Options.__struct_fields__}
    return msgspec.convert(given, Options)
