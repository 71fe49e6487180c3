"""The plugins of the packages that are installed beside Omni."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress

from omni.core.plugins import Plugin

GROUP = "omni.plugins"


def installed_plugins(disabled: Collection[str]) -> tuple[list[Plugin], list[str]]:
    """Those that load, and a warning for each that does not."""
    if not any(map(_names_the_group, sys.path)):
        return [], []
    from importlib.metadata import entry_points

    plugins, warnings = [], []
    for point in sorted(entry_points(group=GROUP), key=lambda one: one.name):
        if point.name in disabled:
            continue
        try:
            if not isinstance(plugin := point.load(), Plugin):
                raise TypeError(f"{point.value} is not an omni.api.Plugin")
            plugins.append(plugin)
        except (Exception, SystemExit) as error:  # somebody else's bug must not keep Omni from starting
            warnings.append(f"Ignoring the plugin {point.name}: {error!r}. Fix it, or add it to plugins.disabled.")
    return plugins, warnings


def _names_the_group(folder: str) -> bool:
    """A quick look first, because `importlib.metadata` is slow to import, and this is part of every start."""
    with suppress(OSError):
        for name in os.listdir(folder or "."):
            if name.endswith("-info") and os.access(points := f"{folder or '.'}/{name}/entry_points.txt", os.R_OK):
                with open(points, "rb", 0) as file:
                    if GROUP.encode() in file.read():
                        return True
    return False
