"""A conversation's setup, from the folder and the MCP servers that the editor names."""

import os
from collections.abc import Sequence
from pathlib import Path

from acp import schema
from msgspec.structs import replace

from omni.config.options import Options
from omni.config.settings import McpServerSettings
from omni.session.setup import Setup, load_setup
from omni.surfaces.acp import errors

McpServer = schema.McpServerStdio | schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer


def setup_for(options: Options, cwd: str, servers: Sequence[McpServer] = ()) -> Setup:
    """A server of the editor's replaces a configured one of the same name."""
    if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
        raise errors.invalid(f"{cwd!r} is not the absolute path of a folder. Open the project's folder in the editor.")
    setup = load_setup(options, Path(cwd))
    merged = setup.settings.mcp_servers | {server.name: _settings(server) for server in servers}
    return replace(setup, settings=replace(setup.settings, mcp_servers=merged))


def _settings(server: McpServer) -> McpServerSettings:
    if isinstance(server, schema.AcpMcpServer):
        raise errors.invalid(f"Omni cannot reach the MCP server {server.name!r} over ACP. Use stdio, HTTP or SSE.")
    if isinstance(server, schema.McpServerStdio):
        return McpServerSettings(
            type="stdio",
            command=_literal(server.command),
            args=tuple(map(_literal, server.args)),
            env={one.name: _literal(one.value) for one in server.env},
        )
    headers = {one.name: _literal(one.value) for one in server.headers}
    return McpServerSettings(type=server.type, url=_literal(server.url), headers=headers)


def _literal(value: str) -> str:
    """Settings have `${VAR}` filled in, once. That turns this back into the value, and lends it none of Omni's keys."""
    return value.replace("${", "${OMNI_NEVER_SET:-$}{")
