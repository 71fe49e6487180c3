"""Prints a turn as it happens, and puts each question to you.

python follow_events.py "Run the tests"
"""

import asyncio
import sys

from omni import api
from omni.api import events


async def main(task: str) -> None:
    async with api.open() as conversation:
        async for event in conversation.send(task):
            match event:
                case events.ModelReply() if event.text:
                    print(event.text)
                case events.ToolStart():
                    print("→", event.name, event.arguments)
                case events.Question() if not event.takes_text:
                    said = await asyncio.to_thread(input, f"{event.title} {event.command!r} [y/n] ")
                    conversation.answer(event, "y" if said == "y" else "n")
                case events.TurnEnd():
                    print(f"[{event.status}]")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
