"""Images, as a model can be sent them."""

import re
from pathlib import Path

from omni.core.errors import ToolError
from omni.core.messages import Image

MAX_IMAGE_BYTES = 3_500_000  # under 5 MB as base64, the least that a provider takes
ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp")
SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in ENDINGS and path.is_file()


def read_image(path: Path) -> Image:
    with path.open("rb") as file:
        return as_image(file.read(MAX_IMAGE_BYTES + 1))


def as_image(data: bytes) -> Image:
    """Typed by its signature: a provider rejects every later request of a session that holds a mislabelled image."""
    if len(data) > MAX_IMAGE_BYTES:
        raise ToolError(f"The image is over {MAX_IMAGE_BYTES:,} bytes. Use a smaller version.")
    for media_type, signature in SIGNATURES.items():
        if re.match(signature, data):
            return Image(media_type, data)
    raise ToolError("This is binary, but it is not a PNG, JPEG, GIF or WebP image.")
