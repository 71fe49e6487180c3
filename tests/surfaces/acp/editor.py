"""An editor: the SDK's own client, on a real `omni acp`."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

from acp import schema, spawn_agent_process
from acp.connection import StreamDirection

from tests.support import PATIENCE


class Editor:
    """`wire` is every message from Omni. Each of `answers` is an option's id, a response, an error or a future."""

    def __init__(self):
        self.wire, self.answers = [], []

    def observe(self, event):
        if event.direction is StreamDirection.INCOMING:
            self.wire.append(event.message)

    async def session_update(self, **_):
        pass

    async def request_permission(self, **_):
        answer = await self._next_answer()
        outcome = schema.AllowedOutcome(option_id=answer) if isinstance(answer, str) else answer
        return schema.RequestPermissionResponse(outcome=outcome)

    async def create_elicitation(self, **_):
        return await self._next_answer()

    async def _next_answer(self):
        answer = self.answers.pop(0)
        if isinstance(answer, Exception):
            raise answer
        return await answer if asyncio.isfuture(answer) else answer

    async def initialize(self, **capabilities):
        return await self.agent.initialize(1, schema.ClientCapabilities(**capabilities))

    async def open(self, project, *servers, mode=None):
        opened = await self.agent.new_session(cwd=str(project), mcp_servers=list(servers))
        if mode:
            await self.agent.set_session_mode(session_id=opened.session_id, mode_id=mode)
        return Thread(self, opened.session_id)

    async def load(self, project, session_id):
        thread = Thread(self, session_id, len(self.wire))
        await self.agent.load_session(cwd=str(project), session_id=session_id, mcp_servers=[])
        return thread


class Thread:
    """What the editor has been sent about one conversation, since its last prompt."""

    def __init__(self, editor, session_id, start=0):
        self.editor, self.id, self._start = editor, session_id, start

    async def say(self, *blocks, answers=()):
        self._start = len(self.editor.wire)
        self.editor.answers = list(answers)
        prompt = [schema.TextContentBlock(text=one) if isinstance(one, str) else one for one in blocks]
        async with asyncio.timeout(PATIENCE):
            return (await self.editor.agent.prompt(session_id=self.id, prompt=prompt)).stop_reason

    def sent(self, method):
        sent = (one["params"] for one in self.editor.wire[self._start :] if one.get("method") == method)
        return [params for params in sent if params["sessionId"] == self.id]

    def updates(self, *kinds):
        return [one["update"] for one in self.sent("session/update") if one["update"]["sessionUpdate"] in kinds]

    def chunks(self, kind):
        return "".join(one["content"].get("text", "<image>") for one in self.updates(f"{kind}_chunk"))

    @property
    def text(self):
        return self.chunks("agent_message")

    @property
    def asked(self):
        return self.sent("session/request_permission")

    @property
    def calls(self):
        """Each as it now stands. None may be announced twice, or updated before it is announced."""
        calls = {}
        for update in self.updates("tool_call", "tool_call_update"):
            assert (update["toolCallId"] in calls) == (update["sessionUpdate"] == "tool_call_update")
            calls.setdefault(update["toolCallId"], {}).update(update)
        return list(calls.values())


def shown(call):
    return "\n".join(one["content"]["text"] for one in call.get("content", ()) if one["type"] == "content")


@asynccontextmanager
async def started(*flags, **variables):
    editor = Editor()
    command = (sys.executable, "-P", "-m", "omni", "acp", "--no-probe", *flags)
    keys = {"env": os.environ | variables, "observers": [editor.observe], "use_unstable_protocol": True}
    async with spawn_agent_process(editor, *command, **keys) as (editor.agent, editor.process):
        yield editor
