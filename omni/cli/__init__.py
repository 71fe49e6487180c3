"""The `omni` command. Each subcommand is a module with a `main`, imported only when it is called."""

import errno
import gc
import os
import sys
from importlib import import_module

SUBCOMMANDS = {
    "acp": "serve an editor over the Agent Client Protocol",
    "agents": "list, show, create or run subagents",
    "backup": "save everything that Omni has stored to one file",
    "completions": "print a completion script for bash, zsh, fish or PowerShell",
    "desktop": "open Omni in a window of its own",
    "doctor": "check the config, the model server and the state folder",
    "eval": "measure models on coding tasks",
    "improve": "tune Omni to a model, and keep only a proven gain",
    "mcp": "add, list, remove or log in to MCP servers",
    "memory": "list, add or forget what Omni remembers",
    "permissions": "explain how a shell command would be judged",
    "probe": "measure the model, and explain how Omni will drive it",
    "protocol": "list, validate, draw or run PROTOCOL.md workflows",
    "prune": "delete old conversations and logs",
    "restore": "bring back a backup",
    "serve": "serve this project to a browser and to programs",
    "sessions": "list or search earlier conversations",
    "stats": "success, time and cost, by model and strategy",
    "trace": "show, verify, replay, check, score or export a conversation",
    "trust": "accept this project's config, agents, skills, commands and protocols",
    "undo": "take back the latest turn that changed this folder",
}


def run() -> None:
    gc.disable()  # start-up makes many objects and no garbage; `chat` turns it on again
    sys.exit(main(sys.argv[1:]))


def main(arguments: list[str]) -> int:
    from omni.core.errors import OmniError, UsageError
    from omni.core.system import prepare_streams
    from omni.core.text import printable

    streams = (sys.stdout, sys.stderr)
    sys.stdout, sys.stderr = (one or open(os.devnull, "w", encoding="utf-8") for one in streams)  # noqa: SIM115
    prepare_streams()
    name, rest = (arguments[0], arguments[1:]) if arguments and arguments[0] in SUBCOMMANDS else ("chat", arguments)
    try:
        code: int = import_module(f"omni.cli.{name}").main(rest)
        sys.stdout.flush()
    except OmniError as error:
        print(f"omni: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` leaving early is no news
            fix = " Free some space, and run it again." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
            print(f"omni: {printable(str(error))}.{fix}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return 1
    return code
