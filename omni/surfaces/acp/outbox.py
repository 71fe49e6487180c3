"""One conversation's updates, sent in order."""

import asyncio
import logging
from collections import deque

from acp import schema
from acp.core import AgentSideConnection

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
    | schema.CurrentModeUpdate
    | schema.ConfigOptionUpdate
    | schema.UsageUpdate
)
PROGRESS_SECONDS = 0.05  # between updates of a command's output, each of which repeats all that is shown


class Outbox:
    def __init__(self, editor: AgentSideConnection, session_id: str) -> None:
        self._editor, self._session_id = editor, session_id
        self._waiting: deque[Update] = deque()
        self._writer: asyncio.Task[None] | None = None

    def put(self, update: Update) -> None:
        if self._waiting and (call := _progress_of(update)) and call == _progress_of(self._waiting[-1]):
            self._waiting.pop()
        self._waiting.append(update)
        self._writer = self._writer or asyncio.create_task(self._write())

    async def sent(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer])

    async def _write(self) -> None:
        while self._waiting:
            update = self._waiting.popleft()
            try:
                await self._editor.session_update(self._session_id, update)
            except ConnectionError:
                self._waiting.clear()
            except ValueError:  # text that cannot be encoded costs this update, and not those after it
                logging.exception("Omni could not send an update")
            if _progress_of(update):
                await asyncio.sleep(PROGRESS_SECONDS)
        self._writer = None


def _progress_of(update: Update) -> str:
    """The call's id, if the update only replaces its content."""
    return update.tool_call_id if isinstance(update, schema.ToolCallProgress) and not update.status else ""
