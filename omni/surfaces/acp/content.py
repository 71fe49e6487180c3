"""The protocol's pieces of content."""

import re
from base64 import b64encode
from pathlib import Path

from acp import schema

from omni.core.messages import Image
from omni.core.text import fenced, printable

Content = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)
_HEADER = re.compile(r"--- (.*?)\n\+\+\+ (.*?)(?=\n@@ |\Z)", re.DOTALL)
_HUNK = re.compile(r"\n@@ -\d+,\d+ \+(\d+),\d+ @@")
_NO_NEWLINE = "\n\\ No newline at end of file"


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=printable(text))


def image_block(image: Image) -> schema.ImageContentBlock:
    return schema.ImageContentBlock(mime_type=image.media_type, data=b64encode(image.data).decode())


def prose(text: str) -> Content:
    return schema.ContentToolCallContent(content=text_block(text))


def verbatim(text: str, language: str = "") -> Content:
    return prose(fenced(printable(text).rstrip(), language))


def picture(image: Image) -> Content:
    return schema.ContentToolCallContent(content=image_block(image))


def changes(diff: str, project: Path) -> tuple[list[Content], list[schema.ToolCallLocation]]:
    """The old and new text of each hunk, and where it is.

    The file itself is not read: the diff has had its secrets redacted, and is still true when it is replayed.
    """
    if not (header := _HEADER.match(diff)):
        return [], []
    path, is_new = str(project / header[2]), header[1] == "/dev/null"
    _, *parts = _HUNK.split(diff[header.end() :])
    hunks: list[Content] = []
    locations = []
    for start, body in list(zip(parts[::2], parts[1::2], strict=True)) or [("1", "")]:
        lines = re.findall(rf"\n(.)(.*)({re.escape(_NO_NEWLINE)})?", body)
        if any(mark not in " +-" for mark, _, _ in lines):  # it was clipped, so neither side is whole
            return [verbatim(diff, "diff")], [schema.ToolCallLocation(path=path)]
        old, new = (
            "".join(text + "\n" * (not unended) for mark, text, unended in lines if mark != other) for other in "+-"
        )
        hunks.append(schema.FileEditToolCallContent(path=path, old_text=None if is_new else old, new_text=new))
        lead = next((number for number, (mark, _, _) in enumerate(lines) if mark != " "), 0)
        locations.append(schema.ToolCallLocation(path=path, line=max(int(start) + lead, 1)))
    return hunks, locations
