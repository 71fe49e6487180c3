"""The `web_fetch` tool."""

from msgspec import Struct

from omni.core.tool import Effect
from omni.tools.base import ToolContext, tool


class FetchArgs(Struct, frozen=True):
    url: str
    offset: int = 0


@tool(Effect.FETCH)
async def web_fetch(args: FetchArgs, ctx: ToolContext) -> str:
    from omni.tools.web.pages import read

    return await read(args.url.strip(), max(args.offset, 0), ctx)
