"""Spot comments that a model wrote in place of code it was meant to keep."""


def find_placeholder(before: str, after: str) -> str | None:
    """Return a line of `after` that stands in for real code and is not in `before`."""
    for line in after.split("\n"):
        if "... rest of" in line and line.strip() not in before:
            return line.strip()
    return None
