"""Filling `${VAR}` and `${VAR:-default}` into a server's settings."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from omni.config.environment import VARIABLE, fill_in
from omni.config.settings import McpServerSettings
from omni.core.errors import ConfigError
from omni.tools.mcp.faults import Fault

_SHORTEST_SECRET = 8


def expand(settings: McpServerSettings, variables: Mapping[str, str]) -> McpServerSettings:
    def fill(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: fill(item) for key, item in data.items()}
        if isinstance(data, list | tuple):
            return [fill(item) for item in data]
        return fill_in(data, variables) if isinstance(data, str) else data

    try:
        filled = msgspec.convert(fill(msgspec.to_builtins(settings)), McpServerSettings)
    except ConfigError as error:
        raise Fault(str(error)) from None
    if bool(filled.command) == bool(filled.url):
        raise Fault("It needs either a `command` or a `url`. Correct its entry under mcpServers.")
    return filled


def conceal(text: str, settings: McpServerSettings, variables: Mapping[str, str]) -> str:
    """Puts the names back for their values: a server that fails often quotes the key that it was given."""
    for name, _ in re.findall(VARIABLE, repr(settings)):
        if len(value := variables.get(name, "")) >= _SHORTEST_SECRET:
            text = text.replace(value, f"${{{name}}}")
    return text
