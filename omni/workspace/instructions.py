"""The AGENTS.md files of a project, or its CLAUDE.md files where it has none."""

import os
from contextlib import suppress
from pathlib import Path

from omni.config.bundled import prompt
from omni.core.errors import ToolError
from omni.core.text import clip, encodable
from omni.workspace.listing import ALWAYS_SKIPPED
from omni.workspace.project import Workspace

MAX_INSTRUCTION_BYTES = 32_000


def instruction_file(folder: Path) -> Path | None:
    with suppress(OSError):
        names = {name.lower(): name for name in sorted(os.listdir(folder), reverse=True)}
        return next((folder / names[one] for one in ("agents.md", "claude.md") if one in names), None)
    return None


def read_instructions(workspace: Workspace, file: Path) -> str:
    """Raises `ToolError` or `OSError`."""
    path = workspace.resolve(str(file))
    # A link could lead to any file of the user's, and this one is sent without asking.
    if not path.is_relative_to(workspace.root) or path.suffix.lower() != ".md":
        raise ToolError("it links to something other than a Markdown file of this project.")
    return workspace.read(path).plain.strip()


def nested_instructions(workspace: Workspace, folder: Path) -> list[str]:
    """What the files from below the project's top down to this folder say, as a model is told it."""
    if not folder.is_relative_to(workspace.root) or ALWAYS_SKIPPED.intersection(
        folder.relative_to(workspace.root).parts
    ):
        return []
    found = []
    for one in reversed([folder, *folder.parents][: len(folder.parts) - len(workspace.root.parts)]):
        with suppress(ToolError, OSError):
            if (file := instruction_file(one)) and (text := read_instructions(workspace, file)):
                text = clip(text, MAX_INSTRUCTION_BYTES)
                found.append(encodable(prompt("system/folder-instructions", folder=workspace.name(one), text=text)))
    return found
