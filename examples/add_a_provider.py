"""Uses any program that completes text as a model: it is given the prompt, and what it prints is the reply.

python add_a_provider.py "llm -m my-model" "What does main.py do?"
"""

import asyncio
import shlex
import sys
from collections.abc import AsyncIterator

from omni import api


class Program(api.Model):
    window = 8192
    native_tools = False  # so Omni puts the tools in the prompt, and there are no tool messages to convert

    async def stream(self, request: api.Request) -> AsyncIterator[api.Chunk]:
        lines = [request.system]
        for message in request.messages:
            if not isinstance(message, api.ToolMessage):
                lines.append(f"{'User' if isinstance(message, api.UserMessage) else 'Assistant'}: {message.text}")
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*shlex.split(self.name), stdin=pipe, stdout=pipe)
        try:
            reply, _ = await process.communicate("\n\n".join([*lines, "Assistant:"]).encode())
        finally:
            if process.returncode is None:  # the turn was interrupted
                process.kill()
        if process.returncode:
            raise api.ProviderError(f"{self.name} ended with code {process.returncode}.")
        yield api.Text(reply.decode(errors="replace"))


plugin = api.Plugin(providers={"program": Program})


async def main(command: str, task: str) -> None:
    async with api.open(model=f"program:{command}", strategy="text", plugins=[plugin]) as conversation:
        end = await conversation.run(task)
        print(end.answer or end.reason)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:3]))
