"""Gives the model a tool of your own, and keeps it out of a folder with a hook.

python add_a_tool.py "What is ticket 7 about?"
"""

import asyncio
import sys
from pathlib import Path

from omni import api

TICKETS = {7: "The total ignores the discount."}


@api.tool(read_only=True)
def read_ticket(number: int) -> str:
    """The text of a ticket in the tracker."""
    if number not in TICKETS:
        raise api.ToolError(f"There is no ticket {number}. There are: {list(TICKETS)}.")
    return TICKETS[number]


class KeepVendorAsItIs(api.Hook):
    async def before_call(self, call: api.ToolCall) -> None:
        is_edit = call.name in ("write_file", "edit", "multi_edit")
        if is_edit and Path(call.arguments["path"]).resolve().is_relative_to(Path("vendor").resolve()):
            raise api.ToolError("vendor/ is not ours to change.")


plugin = api.Plugin(tools=[read_ticket], hooks=[KeepVendorAsItIs()])


async def main(task: str) -> None:
    async with api.open(mode="auto", plugins=[plugin]) as conversation:
        print((await conversation.run(task)).answer)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
