"""Find the text that an edit names, and replace it."""

from omni.core.errors import ToolError


def replace(text: str, old: str, new: str, *, every: bool = False) -> str:
    """Return `text` with `old` replaced by `new`, or raise `ToolError`."""
    if not old and text:
        raise ToolError("old_text is empty. Copy the lines to change from the file.")
    count = text.count(old)
    if not count:
        raise ToolError("old_text is not in the file. Read the file and copy the lines exactly.")
    if count > 1 and not every:
        raise ToolError(f"old_text matches {count} places. Add context, or set replace_all.")
    return text.replace(old, new)
