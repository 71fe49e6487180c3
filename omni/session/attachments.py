"""The files, folders and images that the user names with @."""

import re
from collections.abc import Iterator
from pathlib import Path

from omni.config.bundled import prompt
from omni.core.errors import ToolError
from omni.core.events import Note, Notice
from omni.core.messages import Image
from omni.core.text import encodable
from omni.engine import Hook, Turn
from omni.steering.window import Window
from omni.tools.images import is_image, read_image
from omni.workspace import Workspace

MAX_ATTACHMENTS = 20
MAX_IMAGES = 8
SHARE_OF_WINDOW = 0.5
MAX_MENTIONS = 1000  # that are looked up: pasted code is full of decorators
_MENTION = r"""(?<![^\s(\[])@(?:"([^"\n]{1,300})"|'([^'\n]{1,300})'|((?:\\ |\S){1,300}))"""
_LINES = r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9}))?"


def mentions(text: str, workspace: Workspace) -> Iterator[tuple[str, Path, dict[str, int]]]:
    """Each name that exists, where it leads, and the lines that are wanted. Any other @word is only a word."""
    written = ("".join(parts).replace("\\ ", " ") for parts in re.findall(_MENTION, text)[:MAX_MENTIONS])
    for word in dict.fromkeys(written):
        bare = re.sub(r"(?:['’]s)?[.,;:!?)\]`'\"]*\Z|[，。、；：！？）].*", "", word, count=1)
        readings: list[tuple[str, dict[str, int]]] = [(word, {}), (bare, {})]
        if part := re.fullmatch(_LINES, bare):
            first, last = int(part[2]), int(part[3] or 0)
            readings.append((part[1], {"offset": first, "limit": last - first + 1} if last >= first else {}))
        for name, lines in readings:
            try:
                if name.strip(".") and (path := workspace.resolve(name)).exists():
                    yield name, path, lines
                    break
            except (ToolError, OSError):
                continue


class Attachments(Hook):
    """Text is read as any call would read it, so a secret or a file outside the project still needs approval."""

    def __init__(self, window: Window, *, attended: bool) -> None:
        self._window, self._attended, self._heard = window, attended, 0

    async def before_turn(self, turn: Turn) -> None:
        self._heard = 0

    async def before_request(self, turn: Turn) -> None:
        said, self._heard = turn.request[self._heard :], len(turn.request)
        if "@" not in said:
            return
        found = mentions(said, turn.engine.executor.context.workspace)
        named = list({(path, *lines.values()): (name, path, lines) for name, path, lines in found}.values())
        room = int(self._window.room(turn) * SHARE_OF_WINDOW) // max(min(len(named), MAX_ATTACHMENTS), 1)
        images = 0
        for name, path, lines in named[:MAX_ATTACHMENTS]:
            try:
                if is_image(path):
                    images += 1
                    note = Note(prompt("system/attached-image", name=name), (self._image(turn, path, images),))
                else:
                    note = Note(await _text(turn, name, path, lines, room))
                turn.emit(note)
                turn.emit(Notice(f"Attached {name}"))
            except (ToolError, OSError) as error:
                turn.emit(Notice(encodable(f"{name} is not attached: {error}"), "warning"))
        if len(named) > MAX_ATTACHMENTS:
            turn.emit(Notice(f"Only the first {MAX_ATTACHMENTS} are attached. Name their folder instead.", "warning"))

    def _image(self, turn: Turn, path: Path, number: int) -> Image:
        model = turn.engine.provider.info
        # Piped text can name anything.
        if not (self._attended or path.is_relative_to(turn.engine.executor.context.workspace.root)):
            raise ToolError("it is outside the project. Copy it in.")
        if model.images is False:
            raise ToolError(f"{model.name} does not take images. Use /model to pick one that does.")
        if number > MAX_IMAGES:
            raise ToolError(f"a prompt takes {MAX_IMAGES} images at most.")
        return read_image(path)


async def _text(turn: Turn, name: str, path: Path, lines: dict[str, int], room: int) -> str:
    if is_folder := path.is_dir():
        result = await turn.call_tool("glob", {"pattern": "**/*", "path": name}, room=room)
    else:
        result = await turn.call_tool("read_file", {"path": name, **lines}, room=room)
    if not (result and result.ok):
        raise ToolError(result.output if result else "reading it was not approved.")
    return prompt(f"system/attached-{'folder' if is_folder else 'file'}", name=name, text=result.output)
