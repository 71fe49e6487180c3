"""The slash commands, defined once for every surface."""

import re
import shlex
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar, get_args

from msgspec import Struct

from omni.config.settings import THEMES
from omni.core.commands import Submit
from omni.core.errors import UsageError
from omni.core.events import Mode, SessionQuit, ThemeChosen
from omni.core.messages import AssistantMessage, ToolMessage
from omni.core.text import columns, count, one_line
from omni.session.queries import describe_usage, list_sessions

if TYPE_CHECKING:
    from omni.session.session import Session

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[str]])
MODES: dict[Mode, str] = {
    "plan": "reads and plans, and changes nothing",
    "build": "asks before edits and commands",
    "auto": "edits and runs sandboxed commands without asking",
}
_SCOPES = {
    "config": "by the config",
    "run": "by --allow",
    "conversation": "this conversation",
    "project": "this project",
}


class SlashCommand(Struct, frozen=True):
    name: str
    arguments: str  # as shown in /help, a word for each; one in brackets is optional
    summary: str
    run: Callable[..., Awaitable[str]]
    during_a_turn: bool  # otherwise it waits for the turn to end

    @property
    def first_words(self) -> list[str]:
        """What its first argument can be, if the usage spells that out."""
        return re.findall(r"\b[a-z]+\b", self.arguments.partition(" ")[0])


COMMANDS: dict[str, SlashCommand] = {}


def _command(usage: str, summary: str, *, during_a_turn: bool = True) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        name, _, arguments = usage.partition(" ")
        COMMANDS[name] = SlashCommand(name, arguments, summary, handler, during_a_turn)
        return handler

    return register


def runs_during_a_turn(line: str) -> bool:
    command = COMMANDS.get(line.split()[0][1:].lower())
    return not command or command.during_a_turn


async def run(session: "Session", line: str) -> str:
    name = line.split()[0][1:].lower()
    if not (command := COMMANDS.get(name)):
        from difflib import get_close_matches

        guess = "".join(f" Did you mean /{alike}?" for alike in get_close_matches(name, COMMANDS, 1))
        raise UsageError(f"There is no /{name}.{guess} /help lists the commands.")
    try:
        words = shlex.split(line)[1:]
    except ValueError as error:
        raise UsageError(f"{error} in {line.strip()}") from None
    wanted = command.arguments.split()
    most = len(words) if "..." in command.arguments else len(wanted)
    if not sum(not word.startswith("[") for word in wanted) <= len(words) <= most:
        raise UsageError(f"Usage: /{name} {command.arguments}".strip())
    return await command.run(session, *words)


@_command("help", "List the commands")
async def _help(session: "Session") -> str:
    return columns([(f"/{one.name} {one.arguments}", one.summary) for one in session.commands])


@_command("model [ADAPTER:MODEL]", "Show or change the model", during_a_turn=False)
async def _model(session: "Session", name: str = "") -> str:
    if name:
        await session.set_model(name)
    info = session.engine.provider.info
    return f"{info.label}{f' at {info.endpoint}' if info.endpoint else ''}, with a window of {info.window:,} tokens"


@_command("models", "List the models that are at hand")
async def _models(session: "Session") -> str:
    from omni.session.pickers import models

    return columns([(one.label, one.detail) for one in await models(session)])


@_command(f"theme [{'|'.join(THEMES)}]", "Choose the full screen's colours")
async def _theme(session: "Session", name: str = "") -> str:
    if not name:
        return f"The themes are {', '.join(THEMES)}."
    if (name := name.lower()) not in THEMES:
        raise UsageError(f"There is no theme {name!r}. Use one of: {', '.join(THEMES)}.")
    session.emit(ThemeChosen(name))
    if session.attended:
        session.setup.choices.keep("theme", name)
    return f"The theme is {name}."


@_command("profile", "Explain how this model is driven")
async def _profile(session: "Session") -> str:
    return session.adapter.explain(session.engine.provider.info, session.engine.driver)


@_command("probe", "Measure the model again", during_a_turn=False)
async def _probe(session: "Session") -> str:
    await session.adapter.probe(session.between_turns())
    return await _profile(session)


@_command("mode [plan|build|auto]", "Show or change the mode")
async def _mode(session: "Session", name: str = "") -> str:
    if name:
        if not (mode := next((one for one in MODES if one == name.lower()), None)):
            raise UsageError(f"There is no mode {name!r}. Use plan, build or auto.")
        session.set_mode(mode)
    return f"In {session.state.mode} mode, Omni {MODES[session.state.mode]}."


def _add_mode_shortcut(mode: Mode) -> None:
    _command(mode, f"Switch to {mode} mode: {MODES[mode]}")(lambda session: _mode(session, mode))


for _one in get_args(Mode):
    _add_mode_shortcut(_one)


@_command("permissions [revoke] [N]", "List what is approved, or revoke an approval")
async def _permissions(session: "Session", verb: str = "", which: str = "") -> str:
    gate = session.engine.executor.gate
    listed = gate.approvals.listed()
    if verb:
        numbered = {str(number): rule for number, rule in enumerate(listed, 1)}
        if verb != "revoke" or (rule := numbered.get(which, which)) not in listed:
            raise UsageError("Usage: /permissions revoke N, with a number that /permissions lists")
        gate.approvals.revoke(rule)
        return f"Revoked {rule}." + " It is still in your config, for the next run." * (listed[rule] == "config")
    rows: list[tuple[str, ...]] = [(str(n), rule, _SCOPES[scope]) for n, (rule, scope) in enumerate(listed.items(), 1)]
    return (
        f"Mode: {gate.mode}\nSandbox: {gate.sandbox.describe()}\n{columns(rows) or 'Nothing is approved in advance.'}"
    )


@_command("mcp [SERVER] [PROMPT] [ARGUMENT...]", "Show the MCP servers, or send one's prompt")
async def _mcp(session: "Session", server: str = "", name: str = "", *arguments: str) -> str:
    if not session.mcp:
        return "No MCP server is set up. `omni mcp add` adds one."
    if not name:
        return session.mcp.status()
    session.send(Submit(await session.mcp.prompt(server, name, arguments), literal=True))
    return ""


@_command("undo", "Take back what the last turn changed", during_a_turn=False)
async def _undo(session: "Session") -> str:
    return await session.undoer.undo()


@_command("redo", "Bring back what /undo took", during_a_turn=False)
async def _redo(session: "Session") -> str:
    return await session.undoer.redo()


@_command("rewind [N]", "List the prompts, or take files and conversation back to one", during_a_turn=False)
async def _rewind(session: "Session", number: str = "") -> str:
    return await session.undoer.rewind(number)


@_command("diff", "Show what this conversation has changed")
async def _diff(session: "Session") -> str:
    return session.undoer.diff()


@_command("usage", "Show this conversation's tokens and cost")
async def _usage(session: "Session") -> str:
    return describe_usage(session.engine.history)


@_command("context", "Show what fills the model's window")
async def _context(session: "Session") -> str:
    return session.window.describe(session.between_turns())


@_command("compact", "Replace the conversation so far with a summary", during_a_turn=False)
async def _compact(session: "Session") -> str:
    return await session.window.compact(session.between_turns())


@_command("clear", "Start a new conversation", during_a_turn=False)
async def _clear(session: "Session") -> str:
    left = session.id if session.can_resume else ""
    await session.clear()
    return "A new conversation." + f" /continue {left} goes back." * bool(left)


@_command("history", "Show this conversation in brief")
async def _history(session: "Session") -> str:
    rows: list[tuple[str, ...]] = []
    for message in session.engine.history.messages:
        if isinstance(message, AssistantMessage):
            calls = ", ".join(call.name for call in message.calls)
            rows.append(("omni", one_line(f"{message.text} [{calls}]" if calls else message.text, 110)))
        elif not isinstance(message, ToolMessage):
            rows.append(("you", one_line(message.text, 110)))
    return columns(rows) or "Nothing has been said yet."


@_command("session", "Show this conversation's id and settings")
async def _session(session: "Session") -> str:
    state, turns = session.state, len(session.engine.history.prompts)
    rows = {"Id": session.id, "Model": state.model, "Mode": state.mode, "Strategy": state.strategy}
    return columns([*rows.items(), ("Length", count(turns, "turn"))])


@_command("sessions [WORD...]", "List or search this project's conversations")
async def _sessions(session: "Session", *words: str) -> str:
    return await list_sessions(session.setup, " ".join(words))


@_command("continue [ID]", "Go back to a conversation; by default, the latest", during_a_turn=False)
async def _continue(session: "Session", fragment: str | None = None) -> str:
    await session.switch_to(fragment)
    return f"Continuing {session.id}, after {count(len(session.engine.history.prompts), 'turn')}."


@_command("fork [ID]", "Go on in a copy of this conversation, or of another", during_a_turn=False)
async def _fork(session: "Session", fragment: str | None = None) -> str:
    await session.fork(fragment)
    return f"Forked as {session.id}. The original stays as it was; the project's files are shared."


@_command("paths", "Show where Omni keeps things")
async def _paths(session: "Session") -> str:
    paths = session.setup.paths
    places = {
        "Project": paths.project,
        "Home": paths.home,
        "Config": paths.config,
        "Keys": paths.dot_env,
        "Index": paths.database,
        "Traces": paths.traces,
    }
    return columns([(name, str(path)) for name, path in places.items()])


@_command("exit", "Leave")
@_command("quit", "Leave")
async def _quit(session: "Session") -> str:
    session.emit(SessionQuit())
    return ""
