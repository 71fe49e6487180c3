"""`omni mcp`."""

import argparse
import asyncio
import gc
import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from omni.cli import SUBCOMMANDS
from omni.config.options import Options
from omni.config.settings import McpServerSettings, read_config
from omni.core.errors import ConfigError, StorageError, UsageError
from omni.core.files import write_atomically
from omni.core.messages import Json
from omni.core.system import locked
from omni.core.text import encodable, printable
from omni.session.guarding import child_environment
from omni.session.setup import Setup, load_setup
from omni.tools.mcp.expansion import expand
from omni.tools.mcp.faults import Fault
from omni.tools.mcp.servers import McpServers
from omni.tools.mcp.specs import MAX_SLUG, server_slug

_ADD_USAGE = "omni mcp add NAME [--env K=V] [--header K:V] [--project] (URL | -- COMMAND...)"


def main(arguments: list[str]) -> int:
    gc.enable()
    # Split here, since argparse would take the command's own flags, or drop a second `--`.
    cut = arguments.index("--") if "--" in arguments and arguments[0] == "add" else len(arguments)
    args = _parser().parse_args(arguments[:cut])
    args.command = arguments[cut + 1 :]
    code: int = args.run(load_setup(Options()), args)
    return code


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="omni mcp", description=SUBCOMMANDS["mcp"])
    parser.set_defaults(run=_list)
    actions = parser.add_subparsers(metavar="ACTION")
    add = actions.add_parser("add", usage=_ADD_USAGE, help="add a server, by its URL or its command")
    actions.add_parser("list", help="connect to each server, and show its state")
    remove = actions.add_parser("remove", help="remove a server, and forget its login")
    login = actions.add_parser("login", help="sign in to a server, in the browser")
    for action, run in ((add, _add), (remove, _remove), (login, _login)):
        action.add_argument("name", metavar="NAME")
        action.set_defaults(run=run)
    # A `?` positional would be filled with nothing as soon as a flag followed NAME.
    add.add_argument("url", metavar="URL").required = False
    add.add_argument("--env", action="append", default=[], metavar="K=V", help="a variable for the command")
    add.add_argument("--header", action="append", default=[], metavar="K:V", help="a header for the URL")
    for action in (add, remove):
        action.add_argument("--project", action="store_true", help="in this project's config, not your own")
    login.add_argument("--scope", action="append", default=[], help="also ask for this scope")
    return parser


def _add(setup: Setup, args: argparse.Namespace) -> int:
    if server_slug(args.name, ()) != args.name:
        raise UsageError(
            f"A name is up to {MAX_SLUG} letters, digits, - and single _. Try {server_slug(args.name, ())}."
        )
    entry, path = _entry(args), _config_path(setup, args.project)
    with _changing_servers(path, private=not args.project) as servers:
        if args.name in servers:
            remove = f"omni mcp remove {args.name}" + " --project" * args.project
            raise UsageError(f"{path} already has {args.name}. Run `{remove}` first, or pick another name.")
        servers[args.name] = entry
    then = "Run `omni trust` to use it" if args.project else "`omni mcp list` tries it"
    print(printable(f"Added {args.name} to {path}. {then}."))
    return 0


def _entry(args: argparse.Namespace) -> Json:
    if bool(args.url) == bool(args.command) or (args.url and not re.match(r"https?://.|\$\{", args.url)):
        raise UsageError(f"Give an http or https URL, or a command after --: {_ADD_USAGE}")
    if args.env if args.url else args.header:
        raise UsageError("--env goes with a command, and --header with a URL.")
    if any(word != encodable(word) for word in (args.url or "", *args.command, *args.env, *args.header)):
        raise UsageError("An argument is not UTF-8 text, which a config file cannot hold.")
    if args.url:
        entry = {"type": "http", "url": args.url, "headers": _pairs("--header", ":", args.header)}
    else:
        entry = {"command": args.command[0], "args": args.command[1:], "env": _pairs("--env", "=", args.env)}
    return {key: value for key, value in entry.items() if value}


def _pairs(flag: str, separator: str, given: list[str]) -> dict[str, str]:
    parts = [pair.partition(separator) for pair in given]
    if not all(key.strip() and found for key, found, _ in parts):
        raise UsageError(f"Write it like {flag} NAME{separator}VALUE.")
    return {key.strip(): value.strip() if separator == ":" else value for key, _, value in parts}


def _remove(setup: Setup, args: argparse.Namespace) -> int:
    path = _config_path(setup, args.project)
    if args.name not in read_config(path).values.get("mcpServers", {}):
        other = "without --project" if args.project else "with --project"
        raise UsageError(f"{path} has no server {args.name}. See `omni mcp list`, or try {other}.")
    with _changing_servers(path, private=not args.project) as servers:
        removed = msgspec.convert(servers.pop(args.name, {}), McpServerSettings)
    others = [server.url for name, server in setup.settings.mcp_servers.items() if name != args.name]
    if removed.url and removed.url not in others:  # tokens are kept by URL
        from omni.tools.mcp.remote import forget_login

        with suppress(Fault):
            asyncio.run(forget_login(expand(removed, setup.environment), setup.paths.home))
    print(printable(f"Removed {args.name} from {path}." + " Run `omni trust` to accept the change." * args.project))
    return 0


def _list(setup: Setup, args: argparse.Namespace) -> int:
    _warn(setup)
    if not setup.settings.mcp_servers:
        print(f"There are no MCP servers. Add one with: {_ADD_USAGE}")
        return 0
    return asyncio.run(_show(setup, setup.settings.mcp_servers))


def _login(setup: Setup, args: argparse.Namespace) -> int:
    _warn(setup)
    if not (settings := setup.settings.mcp_servers.get(args.name)):
        raise UsageError(f"There is no MCP server {args.name}. See `omni mcp list`.")
    from omni.tools.mcp.remote import log_in

    asyncio.run(log_in(args.name, expand(settings, setup.environment), setup.paths.home, args.scope))
    print(printable(f"Logged in to {args.name}."))
    return asyncio.run(_show(setup, {args.name: settings}))


async def _show(setup: Setup, settings: Mapping[str, McpServerSettings]) -> int:
    servers = McpServers(settings, setup.environment, child_environment(), setup.paths, lambda warning: None)
    try:
        are_ready = await servers.settle()
        print(servers.status())
    finally:
        await servers.close()
    return 0 if are_ready else 1


def _warn(setup: Setup) -> None:
    for warning in setup.warnings:
        print(f"omni: {printable(warning)}", file=sys.stderr)


def _config_path(setup: Setup, in_project: bool) -> Path:
    if in_project:
        return setup.paths.project_config or setup.paths.project / ".omni" / "config.json"
    return setup.paths.config.resolve()  # a link into a dotfiles folder stays a link


@contextmanager
def _changing_servers(path: Path, *, private: bool) -> Iterator[Json]:
    """Under a lock, so that two commands cannot lose each other's changes. A broken file raises, and stays as it is."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path.parent):
            values = read_config(path).values
            yield values.setdefault("mcpServers", {})
            text = json.dumps(values, indent=2, ensure_ascii=False) + "\n"
            write_atomically(path, text.encode(), new_mode=0o600 if private else 0o666)
    except UnicodeError:
        raise ConfigError(f"{path} holds text that is not valid Unicode. Correct it.") from None
    except OSError as error:
        raise StorageError(f"Cannot save {path}: {error.strerror}. Nothing in it was changed.") from error
