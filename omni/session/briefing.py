"""What the model is told about its surroundings."""

import sys
from collections.abc import Callable
from pathlib import Path

from omni.config.bundled import prompt
from omni.core.errors import ToolError
from omni.core.events import Event, Notice
from omni.core.text import clip, encodable
from omni.engine import Hook, Turn
from omni.safety.gate import Gate
from omni.workspace import Workspace

MAX_INSTRUCTION_BYTES = 32_000


def standing_instructions(workspace: Workspace, own: str, emit: Callable[[Event], object]) -> str:
    """The user's `systemPrompt`, then the project's AGENTS.md."""
    parts = [own.strip()]
    for path in sorted(workspace.root.glob("[Aa][Gg][Ee][Nn][Tt][Ss].[Mm][Dd]"))[:1]:
        try:
            text = _instructions_in(workspace, workspace.resolve(path.name))
        except (ToolError, OSError) as error:
            emit(Notice(encodable(f"Ignoring {path.name}: {error}"), "warning"))
            continue
        if len(text.encode(errors="replace")) > MAX_INSTRUCTION_BYTES:
            emit(Notice(f"{path.name} is over {MAX_INSTRUCTION_BYTES:,} bytes, so its middle is left out.", "warning"))
        parts.append(text and prompt("system/instructions", name="AGENTS.md", text=clip(text, MAX_INSTRUCTION_BYTES)))
    return "\n\n".join(filter(None, parts))


def _instructions_in(workspace: Workspace, path: Path) -> str:
    # A link could lead to any file of the user's, and this one is sent without asking.
    if not path.is_relative_to(workspace.root) or path.suffix.lower() != ".md":
        raise ToolError("it links to something other than a Markdown file of this project.")
    return workspace.read(path).plain.strip()


def system_prompt(workspace: Workspace, instructions: str) -> str:
    base = prompt("system/full", project=workspace.root, platform=sys.platform)
    return encodable(f"{base}\n\n{instructions}".strip())


class ModeNotes(Hook):
    """Tells the model when plan mode starts or ends. A note, unlike a new system prompt, keeps the server's cache."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def before_request(self, turn: Turn) -> None:
        if turn.history.is_planning != (self._gate.mode == "plan"):
            turn.note(prompt("system/plan-mode" if self._gate.mode == "plan" else "system/acting-mode"))
