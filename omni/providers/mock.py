"""A scripted model, for demos and tests: `mock:echo`, or `mock:FILE` with a JSON list of replies."""

import asyncio
import json
import re
from collections import deque
from collections.abc import AsyncGenerator
from pathlib import Path

import msgspec
from msgspec import Struct

from omni.core.errors import ConfigError
from omni.core.messages import Json, UserMessage
from omni.core.provider import Chunk, Finish, ModelInfo, Price, RawCall, Reasoning, Request, Text
from omni.providers.rows import Target


class _Call(Struct, forbid_unknown_fields=True):
    name: str
    arguments: Json = {}


class _Reply(Struct, forbid_unknown_fields=True):
    text: str = ""
    reasoning: str = ""
    calls: list[_Call] = []
    pause: float = 0  # seconds before each word


class MockModel:
    """Plays its replies in order. After the last, it repeats what the user said."""

    def __init__(self, target: Target, replies: list[_Reply]) -> None:
        self._replies = deque(replies)
        self.info = ModelInfo("mock", target.model, "", target.window or target.row.window, price=Price(0, 0))

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        said = next((one.text for one in reversed(request.messages) if isinstance(one, UserMessage)), "")
        if request.brief and not request.tools and self._replies and self._replies[0].calls:
            reply = _Reply("A scripted model keeps no notes.")  # a summary must not use up a step of the script
        else:
            reply = self._replies.popleft() if self._replies else _Reply(f"You said: {said}")
        for kind, text in ((Reasoning, reply.reasoning), (Text, reply.text)):
            for word in re.findall(r"\S+\s*|\s+", text):
                await asyncio.sleep(reply.pause)
                yield kind(word)
        for call in reply.calls:
            yield RawCall(call.name, json.dumps(call.arguments))
        yield Finish()

    async def is_loading(self) -> bool:
        return False

    async def check(self) -> None:
        """There is no server that could be down."""

    def close(self) -> None:
        self._replies.clear()


async def connect(target: Target) -> MockModel:
    if target.model == target.row.default_model:
        return MockModel(target, [])
    try:
        return MockModel(target, msgspec.convert(json.loads(Path(target.model).read_bytes()), list[_Reply]))
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise ConfigError(f"Cannot read the script {target.model}: {error}. Use mock:echo, or a JSON list.") from error
