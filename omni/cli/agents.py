"""`omni agents`."""

import argparse
import sys
from pathlib import Path

from omni.cli import SUBCOMMANDS
from omni.config.options import Options
from omni.core.errors import StorageError, UsageError
from omni.core.files import write_atomically
from omni.core.text import columns, one_line, revealed
from omni.definitions.agents import name_problem
from omni.definitions.kinds import Agent, Library
from omni.definitions.toolnames import BUILT_IN
from omni.session.library import library_of
from omni.session.setup import Setup, load_setup

_TEMPLATE = """\
---
description: Corrects outdated documentation.  # the model picks an agent by this
tools: [read_file, glob, grep, edit]
permissions:  # regular expressions; deny comes first
  edit: {allow: ['\\.md$'], deny: ['^vendor/']}
# model: ollama:qwen3:8b
# maxIterations: 20
---
Compare the documentation with the code, and correct what is out of date.
Finish with a list of what you changed.
"""


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni agents", description=SUBCOMMANDS["agents"])
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="list the agents, and the files that cannot be loaded (the default)")
    actions.add_parser("show", help="show an agent's tools, rules and prompt").add_argument("name", metavar="NAME")
    new = actions.add_parser("new", help="write a working AGENT.md to start from")
    new.add_argument("name", metavar="NAME")
    new.add_argument("--project", action="store_true", help="in this project's .omni folder")
    run = actions.add_parser("run", help="give one agent a task")
    run.add_argument("name", metavar="NAME")
    run.add_argument("task", metavar="TASK")
    run.add_argument("flags", nargs=argparse.REMAINDER, metavar="FLAGS", help="any that omni takes")
    args = parser.parse_args(arguments)
    if args.action == "run":
        from omni.cli import chat

        return chat.main(["-p", args.task, "--agent", args.name, *args.flags])
    setup = load_setup(Options())
    if args.action == "new":
        print(revealed(_create(setup, args.name, args.project)))
        return 0
    library = library_of(setup)
    for warning in setup.warnings:
        print(revealed(warning), file=sys.stderr)
    print(revealed(_details(_named(library, args.name)) if args.action == "show" else _listing(library)))
    return 0


def _listing(library: Library) -> str:
    rows: list[tuple[str, ...]] = [
        (name, agent.origin, agent.model or "main model", one_line(agent.description, 80))
        for name, agent in sorted(library.agents.items())
    ]
    table = columns(rows) if rows else "No agents. Check `agents.enabled`, or write one with `omni agents new NAME`."
    return "\n".join([table, *(f"Not loaded: {fault}" for fault in library.faults)])


def _named(library: Library, name: str) -> Agent:
    if name in library.agents:
        return library.agents[name]
    faults = (str(fault) for fault in library.faults if name in (fault.path.stem, fault.path.parent.name))
    raise UsageError(next(faults, f"There is no agent `{name}`. `omni agents` lists them."))


def _details(agent: Agent) -> str:
    limits = agent.limits
    every = "all" + (f" but {', '.join(limits.without)}" if limits.without else "")
    lines = [
        f"{agent.name}: {agent.description}",
        f"File:  {agent.path} ({agent.origin})",
        f"Model: {agent.model or 'the main one'}{', or else the main one' * agent.model_is_optional}",
        f"Tools: {every if limits.tools is None else ', '.join(limits.tools) or 'none'}",
    ]
    lines += [f"Steps: {agent.max_steps}"] * bool(agent.max_steps)
    lines += [f"Skills: {', '.join(agent.skills)}"] * bool(agent.skills)
    for tool, rules in limits.rules.items():
        if limits.has(tool):
            lines += [f"Rules for {tool}:", *(f"  {rule.ruling:5}  {rule.pattern.pattern}" for rule in rules.rules)]
            lines.append(f"  {rules.otherwise:5}  anything{' else' * bool(rules.rules)}")
    return "\n".join([*lines, *(f"Note:  {remark}" for remark in agent.remarks), "", agent.body])


def _create(setup: Setup, name: str, in_project: bool) -> str:
    if problem := name_problem(name, BUILT_IN):
        raise UsageError(problem)
    folder: Path = (setup.paths.project / ".omni" if in_project else setup.paths.home) / "agents"
    path = folder / name / "AGENT.md"
    for taken in (*folder.glob(f"{name}.md"), *path.parent.glob("[Aa][Gg][Ee][Nn][Tt].[Mm][Dd]")):
        raise UsageError(f"{taken} already exists. Edit it, or choose another name.")
    try:
        if not in_project:
            setup.paths.make_private()
        write_atomically(path, _TEMPLATE.encode())
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}. Fix that, and run it again.") from error
    steps = "Edit it, run `omni trust`," if in_project else "Edit it,"
    return f'Wrote {path}\n{steps} then try it: omni agents run {name} "TASK"'
