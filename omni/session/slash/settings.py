"""The commands that show or change how Omni works: the model, the mode, approvals and the like."""

from typing import TYPE_CHECKING, get_args

from omni.config.settings import THEMES
from omni.core.commands import Submit
from omni.core.errors import UsageError
from omni.core.events import Mode, ThemeChosen
from omni.core.text import columns
from omni.session.slash.table import command
from omni.steering.check import Check

if TYPE_CHECKING:
    from omni.session.session import Session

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


@command("model [ADAPTER:MODEL]", "Show or change the model", during_a_turn=False)
async def _model(session: "Session", name: str = "") -> str:
    if name:
        await session.set_model(name)
    info = session.engine.provider.info
    return f"{info.label}{f' at {info.endpoint}' if info.endpoint else ''}, with a window of {info.window:,} tokens"


@command("models", "List the models that are at hand")
async def _models(session: "Session") -> str:
    from omni.session.pickers import models

    return columns([(one.label, one.detail) for one in await models(session)])


@command(f"theme [{'|'.join(THEMES)}]", "Choose the full screen's colours")
async def _theme(session: "Session", name: str = "") -> str:
    if not name:
        return f"The themes are {', '.join(THEMES)}."
    if (name := name.lower()) not in THEMES:
        raise UsageError(f"There is no theme {name!r}. Use one of: {', '.join(THEMES)}.")
    session.emit(ThemeChosen(name))
    if session.keeps_choices:
        session.setup.choices.keep("theme", name)
    return f"The theme is {name}."


@command("profile", "Explain how this model is driven")
async def _profile(session: "Session") -> str:
    return session.parts.adapter.explain(session.engine.provider.info, session.engine.driver)


@command("probe", "Measure the model again", during_a_turn=False)
async def _probe(session: "Session") -> str:
    await session.parts.adapter.probe(session.between_turns())
    return await _profile(session)


@command("mode [plan|build|auto]", "Show or change the mode")
async def _mode(session: "Session", name: str = "") -> str:
    if name:
        if not (mode := next((one for one in MODES if one == name.lower()), None)):
            raise UsageError(f"There is no mode {name!r}. Use plan, build or auto.")
        session.set_mode(mode)
    return f"In {session.state.mode} mode, Omni {MODES[session.state.mode]}."


def _add_mode_shortcut(mode: Mode) -> None:
    command(mode, f"Switch to {mode} mode: {MODES[mode]}")(lambda session: _mode(session, mode))


for _one in get_args(Mode):
    _add_mode_shortcut(_one)


@command("check [TEXT]", "Show or change the command that tests each change", during_a_turn=False)
async def _check(session: "Session", line: str = "") -> str:
    check = session.parts.check
    if line and (check.given or not session.attended):
        raise UsageError("--check is in force." if check.given else "Piped input approves nothing. Use --check.")
    if line:
        check.usual = line
        return f"In this conversation, `{line}` runs after each change. `check` in .omni/config.json keeps it."
    found = Check(check.given, usual=check.usual).command(session.between_turns())
    return f"The check is `{found}`." if found else "No tests were found. /check COMMAND names them."


@command("permissions [revoke] [N]", "List what is approved, or revoke an approval")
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


@command("mcp [SERVER] [PROMPT] [ARGUMENT...]", "Show the MCP servers, or send one's prompt")
async def _mcp(session: "Session", server: str = "", name: str = "", *arguments: str) -> str:
    if not session.mcp:
        return "No MCP server is set up. `omni mcp add` adds one."
    if not name:
        return session.mcp.status()
    session.send(Submit(await session.mcp.prompt(server, name, arguments), literal=True))
    return ""
