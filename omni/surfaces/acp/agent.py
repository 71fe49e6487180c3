"""The protocol's methods, which the SDK calls by name. `**_` takes the fields that Omni has no use for."""

import asyncio

from acp import PROTOCOL_VERSION, schema
from acp.connection import StreamDirection, StreamEvent
from acp.core import AgentSideConnection
from msgspec.structs import replace

from omni import __version__
from omni.config.options import Options
from omni.core.commands import SetMode
from omni.session.session import Session
from omni.session.setup import Setup
from omni.surfaces.acp import errors, modes
from omni.surfaces.acp.opening import McpServer, setup_for
from omni.surfaces.acp.prompts import Block, submission
from omni.surfaces.acp.stored import list_page, require_stored
from omni.surfaces.acp.thread import Thread

_CAPABILITIES = schema.AgentCapabilities(
    load_session=True,
    prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
    mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
    session_capabilities=schema.SessionCapabilities(
        list=schema.SessionListCapabilities(), close=schema.SessionCloseCapabilities()
    ),
)


class OmniAgent:
    _editor: AgentSideConnection

    def __init__(self, options: Options) -> None:
        self._options = options
        self._threads: dict[str, Thread] = {}
        self._has_forms = False

    def on_connect(self, editor: AgentSideConnection) -> None:
        self._editor = editor

    def observe(self, event: StreamEvent) -> None:
        """An editor drops updates for an id that it has not been given, so a new thread waits for the response."""
        result = event.message.get("result") if event.direction is StreamDirection.OUTGOING else None
        if result and (thread := self._threads.get(result.get("sessionId"))):
            thread.announce_commands()

    async def close(self) -> None:
        await asyncio.gather(*(thread.close() for thread in self._threads.values()))

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: object
    ) -> schema.InitializeResponse:
        elicitation = client_capabilities.elicitation if client_capabilities else None
        self._has_forms = bool(elicitation and elicitation.form)
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=_CAPABILITIES,
            auth_methods=[],
            agent_info=schema.Implementation(name="omni", title="Omni", version=__version__),
        )

    async def new_session(self, cwd: str, mcp_servers: list[McpServer], **_: object) -> schema.NewSessionResponse:
        with errors.reported():
            session = (await self._open(setup_for(self._options, cwd, mcp_servers))).session
        mode = session.state.mode
        return schema.NewSessionResponse(
            session_id=session.id, modes=modes.as_state(mode), config_options=[modes.as_option(mode)]
        )

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[McpServer], **_: object
    ) -> schema.LoadSessionResponse:
        with errors.reported():
            setup = setup_for(replace(self._options, resume=session_id), cwd, mcp_servers)
            require_stored(setup, session_id)
            if session_id in self._threads:  # it holds the lock on its trace, and may have other servers
                await self.close_session(session_id)
            thread = await self._open(setup)
        await thread.replay()
        mode = thread.session.state.mode
        return schema.LoadSessionResponse(modes=modes.as_state(mode), config_options=[modes.as_option(mode)])

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: object
    ) -> schema.ListSessionsResponse:
        with errors.reported():
            return await list_page(self._options, cwd, cursor)

    async def close_session(self, session_id: str, **_: object) -> None:
        thread = self._thread(session_id)
        await thread.close()
        if self._threads.get(session_id) is thread:
            del self._threads[session_id]

    async def prompt(self, session_id: str, prompt: list[Block], **_: object) -> schema.PromptResponse:
        thread = self._thread(session_id)
        return schema.PromptResponse(stop_reason=await thread.prompt(submission(prompt, thread.project)))

    async def cancel(self, session_id: str, **_: object) -> None:
        if thread := self._threads.get(session_id):
            thread.cancel()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: object) -> None:
        self._thread(session_id).session.send(SetMode(modes.named(mode_id)))

    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: object
    ) -> schema.SetSessionConfigOptionResponse:
        if config_id != modes.OPTION_ID:
            raise errors.invalid(f"There is no option {config_id!r}. The only one is {modes.OPTION_ID!r}.")
        await self.set_session_mode(session_id, str(value))
        return schema.SetSessionConfigOptionResponse(config_options=[modes.as_option(modes.named(str(value)))])

    async def _open(self, setup: Setup) -> Thread:
        session = await Session.open(setup, attended=True)
        thread = self._threads[session.id] = Thread(session, self._editor, has_forms=self._has_forms)
        return thread

    def _thread(self, session_id: str) -> Thread:
        if session_id not in self._threads:
            raise errors.not_found(f"No conversation {session_id!r} is open. Load it, or start a new one.")
        return self._threads[session_id]
