"""The images that a prompt names."""

import re
from collections.abc import Callable

from omni.core.errors import ToolError
from omni.core.events import Event, Notice
from omni.core.messages import Image
from omni.core.provider import ModelInfo
from omni.tools.images import ENDINGS, is_image, read_image
from omni.workspace import Workspace

MAX_IMAGES = 8
_ENDING = f"(?i:{'|'.join(map(re.escape, ENDINGS))})"
_MENTION = rf"""(?<!\S)@(?:["']([^"'\n]{{1,300}}{_ENDING})["']|((?:\\ |\S){{1,300}}{_ENDING}))(?![\w/])"""


def images_in(
    text: str, workspace: Workspace, model: ModelInfo, emit: Callable[[Event], object], *, attended: bool
) -> tuple[Image, ...]:
    """Only what is marked with @. One outside the project needs a person there, since piped text can name anything."""
    images: list[Image] = []
    for quoted, bare in re.findall(_MENTION, text) if "@" in text else ():
        name = quoted or bare.replace("\\ ", " ")
        try:
            if not is_image(path := workspace.resolve(name)):
                continue
            if not (attended or path.is_relative_to(workspace.root)):
                raise ToolError("it is outside the project. Copy it in.")
            if model.images is False:
                raise ToolError(f"{model.name} does not take images. Use /model to pick one that does.")
            if len(images) == MAX_IMAGES:
                raise ToolError(f"a prompt takes {MAX_IMAGES} images at most.")
            images.append(read_image(path))
        except (ToolError, OSError) as error:
            emit(Notice(f"{name} is not attached: {error}", "warning"))
    return tuple(images)
