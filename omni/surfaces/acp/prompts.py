"""From the blocks of an editor's prompt to one `Submit`."""

import re
from base64 import b64decode
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from acp import schema

from omni.config.bundled import prompt
from omni.core.commands import Submit
from omni.core.messages import Image
from omni.core.system import joined
from omni.core.text import fenced
from omni.surfaces.acp import errors

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_FILE_URI = re.compile(r"file://(?:localhost)?(/[^?#]*)[^#]*(?:#L(\d+)(?:[:-]L?(\d+))?)?")


def submission(blocks: Sequence[Block], project: Path) -> Submit:
    """A resource is named where the user put it. Text that came with it follows the prompt."""
    text, attached, images = "", [], []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                words = block.text
            case schema.ResourceContentBlock():
                words = _mention(block.uri, project)
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as resource):
                words = _file_name(resource.uri, project) or resource.uri
                attached.append(prompt("system/attached-file", name=words, text=fenced(resource.text)))
            case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as blob):
                words = _file_name(blob.uri, project) or blob.uri
                images.append(_image(blob.mime_type, blob.blob))
            case schema.ImageContentBlock():
                words = ""
                images.append(_image(block.mime_type, block.data))
            case _:
                raise errors.invalid("Omni takes no audio. Send text, files or images.")
        text += " " * bool(text[-1:].strip() and words[:1].strip()) + words
    # After a !, an attached file's text would run as part of the command.
    is_literal = bool(attached or images) and not text.lstrip().startswith("/")
    return Submit("\n\n".join([text.strip(), *attached]), is_literal, images=tuple(images))


def _file_name(uri: str, project: Path) -> str:
    """With its lines, if it has any. Empty unless it is a file of this machine."""
    if not (found := _FILE_URI.match(uri)):
        return ""
    path, lines = Path(joined("/", unquote(found[1]))), "-".join(filter(None, found.groups()[1:]))
    return (path.relative_to(project) if project in path.parents else path).as_posix() + f":{lines}" * bool(lines)


def _mention(uri: str, project: Path) -> str:
    """The session attaches a file that is named after an @, with the approvals that reading it needs."""
    if not (name := _file_name(uri, project)):
        return uri
    quote = "'" if '"' in name else '"' * bool(re.search(r"[\s']", name))
    return f"@{quote}{name}{quote}"


def _image(media_type: str | None, data: str) -> Image:
    if media_type not in IMAGE_TYPES:
        raise errors.invalid(f"Omni cannot read {media_type or 'binary'} data. Send text, or a PNG, JPEG, GIF or WebP.")
    try:
        return Image(media_type, b64decode("".join(data.split()), validate=True))
    except ValueError:
        raise errors.invalid("The image is not valid base64. Attach it again.") from None
