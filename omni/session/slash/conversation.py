"""The commands for this conversation and earlier ones."""

from typing import TYPE_CHECKING

from omni.core.events import SessionQuit
from omni.core.messages import AssistantMessage, ToolMessage
from omni.core.text import columns, count, one_line
from omni.session.queries import describe_usage, list_sessions
from omni.session.slash.table import command

if TYPE_CHECKING:
    from omni.session.session import Session


@command("undo", "Take back what the last turn changed", during_a_turn=False)
async def _undo(session: "Session") -> str:
    return await session.undoer.undo()


@command("redo", "Bring back what /undo took", during_a_turn=False)
async def _redo(session: "Session") -> str:
    return await session.undoer.redo()


@command("rewind [N]", "List the prompts, or take files and conversation back to one", during_a_turn=False)
async def _rewind(session: "Session", number: str = "") -> str:
    return await session.undoer.rewind(number)


@command("diff", "Show what this conversation has changed")
async def _diff(session: "Session") -> str:
    return session.undoer.diff()


@command("usage", "Show this conversation's tokens and cost")
async def _usage(session: "Session") -> str:
    return describe_usage(session.engine.history)


@command("context", "Show what fills the model's window")
async def _context(session: "Session") -> str:
    return session.parts.window.describe(session.between_turns())


@command("compact", "Replace the conversation so far with a summary", during_a_turn=False)
async def _compact(session: "Session") -> str:
    return await session.parts.window.compact(session.between_turns())


@command("clear", "Start a new conversation", during_a_turn=False)
async def _clear(session: "Session") -> str:
    left = session.id if session.can_resume else ""
    await session.clear()
    return "A new conversation." + f" /continue {left} goes back." * bool(left)


@command("history", "Show this conversation in brief")
async def _history(session: "Session") -> str:
    rows: list[tuple[str, ...]] = []
    for message in session.engine.history.messages:
        if isinstance(message, AssistantMessage):
            calls = ", ".join(call.name for call in message.calls)
            rows.append(("omni", one_line(f"{message.text} [{calls}]" if calls else message.text, 110)))
        elif not isinstance(message, ToolMessage):
            rows.append(("you", one_line(message.text, 110)))
    return columns(rows) or "Nothing has been said yet."


@command("session", "Show this conversation's id and settings")
async def _session(session: "Session") -> str:
    state, turns = session.state, len(session.engine.history.prompts)
    rows = {"Id": session.id, "Model": state.model, "Mode": state.mode, "Strategy": state.strategy}
    return columns([*rows.items(), ("Length", count(turns, "turn"))])


@command("sessions [WORD...]", "List or search this project's conversations")
async def _sessions(session: "Session", *words: str) -> str:
    return await list_sessions(session.setup, " ".join(words))


@command("continue [ID]", "Go back to a conversation; by default, the latest", during_a_turn=False)
async def _continue(session: "Session", fragment: str | None = None) -> str:
    await session.switch_to(fragment)
    return f"Continuing {session.id}, after {count(len(session.engine.history.prompts), 'turn')}."


@command("fork [ID]", "Go on in a copy of this conversation, or of another", during_a_turn=False)
async def _fork(session: "Session", fragment: str | None = None) -> str:
    await session.fork(fragment)
    return f"Forked as {session.id}. The original stays as it was; the project's files are shared."


@command("paths", "Show where Omni keeps things")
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


@command("exit", "Leave")
@command("quit", "Leave")
async def _quit(session: "Session") -> str:
    session.emit(SessionQuit())
    return ""
