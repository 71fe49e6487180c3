"""Filling `${VAR}` and `${VAR:-default}` into a server's settings."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from omni.config.settings import McpServerSettings
from omni.tools.mcp.faults import Fault

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_SHORTEST_SECRET = 8


def expand(settings: McpServerSettings, variables: Mapping[str, str]) -> McpServerSettings:
    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if default is None and name not in variables:
            raise Fault(f"${{{name}}} is not set. Export it, or put it in ~/.omni/.env, and start Omni again.")
        return variables.get(name) or default or ""

    def fill(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: fill(item) for key, item in data.items()}
        if isinstance(data, list | tuple):
            return [fill(item) for item in data]
        return _VARIABLE.sub(value, data) if isinstance(data, str) else data

    filled = msgspec.convert(fill(msgspec.to_builtins(settings)), McpServerSettings)
    if bool(filled.command) == bool(filled.url):
        raise Fault("It needs either a `command` or a `url`. Correct its entry under mcpServers.")
    return filled


def conceal(text: str, settings: McpServerSettings, variables: Mapping[str, str]) -> str:
    """Puts the names back for their values: a server that fails often quotes the key that it was given."""
    for name, _ in _VARIABLE.findall(repr(settings)):
        if len(value := variables.get(name, "")) >= _SHORTEST_SECRET:
            text = text.replace(value, f"${{{name}}}")
    return text
