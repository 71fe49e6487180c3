"""Asking to leave plan mode."""

from msgspec import Struct

from omni.config.bundled import prompt
from omni.core.tool import Effect
from omni.tools.base import ToolContext, tool


class BuildModeArgs(Struct, frozen=True):
    reason: str


@tool(Effect.SWITCH_MODE)
async def request_build_mode(args: BuildModeArgs, ctx: ToolContext) -> str:
    ctx.set_mode("build")
    return prompt("results/build-mode")
