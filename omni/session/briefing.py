"""What the model is told about its surroundings."""

import sys
from collections.abc import Callable
from pathlib import Path

from omni.config.bundled import prompt
from omni.core.errors import ToolError
from omni.core.events import Event, Notice, ToolResult
from omni.core.messages import ToolCall
from omni.core.system import SHELL
from omni.core.text import clip, encodable
from omni.engine import Hook, Turn
from omni.safety.gate import Gate
from omni.workspace import Workspace
from omni.workspace.instructions import MAX_INSTRUCTION_BYTES, instruction_file, nested_instructions, read_instructions


def standing_instructions(workspace: Workspace, own: str, emit: Callable[[Event], object]) -> str:
    """The user's `systemPrompt`, then the project's AGENTS.md."""
    if not (file := instruction_file(workspace.root)):
        return own.strip()
    try:
        text = read_instructions(workspace, file)
    except (ToolError, OSError) as error:
        emit(Notice(encodable(f"Ignoring {file.name}: {error}"), "warning"))
        return own.strip()
    if len(text.encode(errors="replace")) > MAX_INSTRUCTION_BYTES:
        emit(Notice(f"{file.name} is over {MAX_INSTRUCTION_BYTES:,} bytes, so its middle is left out.", "warning"))
    name = f"{file.stem.upper()}.md"
    projects = text and prompt("system/instructions", name=name, text=clip(text, MAX_INSTRUCTION_BYTES))
    return f"{own.strip()}\n\n{projects}".strip()


def system_prompt(workspace: Workspace, instructions: str) -> str:
    base = prompt("system/full", project=workspace.root.as_posix(), platform=sys.platform, shell=SHELL)
    return encodable(f"{base}\n\n{instructions}".strip())


class ModeNotes(Hook):
    """Tells the model when plan mode starts or ends. A note, unlike a new system prompt, keeps the server's cache."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def before_request(self, turn: Turn) -> None:
        if turn.history.is_planning != (self._gate.mode == "plan"):
            turn.note(prompt("system/plan-mode" if self._gate.mode == "plan" else "system/acting-mode"))


class FolderInstructions(Hook):
    """A folder's own AGENTS.md, from when the model first reads or writes a file under it."""

    def __init__(self) -> None:
        self._found: dict[Path, list[str]] = {}
        self._touched: list[Path] = []

    async def before_turn(self, turn: Turn) -> None:
        self._found, self._touched = {}, []

    async def after_call(self, turn: Turn, call: ToolCall, result: ToolResult) -> ToolResult:
        if result.ok and call.name in ("read_file", "write_file", "edit", "multi_edit"):
            self._touched.append(turn.engine.executor.context.workspace.resolve(call.arguments["path"]).parent)
        return result

    async def before_request(self, turn: Turn) -> None:
        workspace, touched, self._touched = turn.engine.executor.context.workspace, self._touched, []
        for folder in dict.fromkeys(touched):
            if folder not in self._found:
                self._found[folder] = nested_instructions(workspace, folder)
            for text in self._found[folder]:
                turn.remind(text)
